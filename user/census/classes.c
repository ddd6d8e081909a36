#include "census/classes.h"

#include <string.h>

#define MAX_MANGLED_BYTES 1024
#define MAX_NAME_CHARACTERS 160
#define MAX_WORDS_SEEN 500000
#define SHARED_COUNTS_BYTES 16
#define LIBCXX_SHARED_COUNTS_BYTES 24

struct nmt_classes {
    struct nmt_census_modules *modules;
    GArray *all;         /* struct nmt_class */
    GHashTable *numbers; /* by word; 0 for one that is no vtable */
};

/* What lies before the functions that an object points at. */
struct vtable_head {
    uint64_t offset_to_top, type_info;
};

static void clear_class(void *class)
{
    g_free(((struct nmt_class *)class)->name);
}

struct nmt_classes *nmt_classes_new(struct nmt_census_modules *modules)
{
    struct nmt_classes *classes = g_new(struct nmt_classes, 1);

    *classes = (struct nmt_classes){modules, g_array_new(FALSE, FALSE, sizeof(struct nmt_class)),
                                    g_hash_table_new(NULL, NULL)};
    g_array_set_clear_func(classes->all, clear_class);
    return classes;
}

void nmt_classes_free(struct nmt_classes *classes)
{
    g_array_unref(classes->all);
    g_hash_table_unref(classes->numbers);
    g_free(classes);
}

const struct nmt_class *nmt_classes_get(const struct nmt_classes *classes, uint32_t number)
{
    return &g_array_index(classes->all, struct nmt_class, number - 1);
}

static size_t read_file(const struct nmt_classes *classes, uint64_t address, void *buffer,
                        size_t size)
{
    const struct nmt_census_module *module = nmt_census_module_at(classes->modules, address);

    return module ? nmt_elf_file_read_constant(module->image->file, address - module->bias, buffer,
                                               size)
                  : 0;
}

/* A page that the dynamic linker has relocated is resident. Any other is as it is in the file. */
static bool read_constant(const struct nmt_classes *classes, const struct nmt_target_memory *memory,
                          uint64_t address, void *buffer, size_t size)
{
    const struct nmt_vma *vma = nmt_ranges_find(memory->vmas, address);

    if (!vma || vma->prot & PROT_WRITE || !nmt_census_module_at(classes->modules, address))
        return false;
    return read_file(classes, address, buffer, size) == size ||
           (nmt_spans_measure(memory->resident, address, address + size) == size &&
            memory->read(memory->data, address, buffer, size));
}

static char *demangled_vtable(const char *symbol)
{
    g_autofree char *text = nmt_symbol_demangle(symbol, true);

    return g_str_has_prefix(text, "vtable for ") ? g_strdup(text + strlen("vtable for ")) : NULL;
}

static char *name_in_type_info(const struct nmt_classes *classes,
                               const struct nmt_target_memory *memory, uint64_t type_info)
{
    char mangled[MAX_MANGLED_BYTES] = {0};
    struct {
        uint64_t vtable, name;
    } info;

    if (!read_constant(classes, memory, type_info, &info, sizeof(info)) ||
        !nmt_ranges_find(memory->vmas, info.vtable) ||
        !read_file(classes, info.name, mangled, sizeof(mangled) - 1))
        return NULL;
    /* A star marks a type that is local to its file. */
    const char *name = mangled + (*mangled == '*');
    g_autofree char *symbol = g_strconcat("_ZTV", name, NULL);
    return g_ascii_isdigit(*name) || (*name && strchr("NSZ", *name)) ? demangled_vtable(symbol)
                                                                     : NULL;
}

static char *name_of(const struct nmt_classes *classes, const struct nmt_target_memory *memory,
                     struct nmt_census_module *module, uint64_t word)
{
    struct vtable_head head;

    if (!read_constant(classes, memory, word - sizeof(head), &head, sizeof(head)) ||
        head.offset_to_top)
        return NULL;
    if (head.type_info)
        return name_in_type_info(classes, memory, head.type_info);

    /* It was built without RTTI. */
    const struct nmt_symbol *symbol = nmt_census_module_variable(module, word);
    return symbol && g_str_has_prefix(symbol->name, "_ZTV") ? demangled_vtable(symbol->name) : NULL;
}

/* The block of make_shared has the counts' vtable, whose first template argument is the object. */
static void unwrap_shared(struct nmt_class *class)
{
    const char *start = NULL;
    int depth = 0;

    if (g_str_has_prefix(class->name, "std::_Sp_counted_ptr_inplace<"))
        class->offset = SHARED_COUNTS_BYTES;
    else if (g_str_has_prefix(class->name, "std::__1::__shared_ptr_emplace<"))
        class->offset = LIBCXX_SHARED_COUNTS_BYTES;
    else
        return;
    const char *end = start = strchr(class->name, '<') + 1;
    for (; *end && (depth || *end != ','); end++)
        depth += (*end == '<' || *end == '(') - (*end == '>' || *end == ')');
    g_autofree char *whole = class->name;
    class->name = g_strndup(start, (size_t)(end - start));
}

uint32_t nmt_classes_find(struct nmt_classes *classes, const struct nmt_target_memory *memory,
                          uint64_t word, uint32_t limit)
{
    struct nmt_class class = {.module = nmt_census_module_at(classes->modules, word)};
    void *number = NULL;

    if (!class.module ||
        g_hash_table_lookup_extended(classes->numbers, GSIZE_TO_POINTER(word), NULL, &number) ||
        classes->all->len + 1 >= limit || g_hash_table_size(classes->numbers) == MAX_WORDS_SEEN)
        return GPOINTER_TO_UINT(number);
    class.name = name_of(classes, memory, class.module, word);
    if (class.name) {
        unwrap_shared(&class);
        number = GUINT_TO_POINTER(g_array_append_val(classes->all, class)->len);
    }
    g_hash_table_insert(classes->numbers, GSIZE_TO_POINTER(word), number);
    return GPOINTER_TO_UINT(number);
}

uint32_t nmt_classes_add(struct nmt_classes *classes, const struct nmt_object_kind *kind,
                         uint32_t limit)
{
    struct nmt_class class = {.kind = kind};

    return classes->all->len + 1 < limit ? g_array_append_val(classes->all, class)->len : 0;
}

char *nmt_class_name_shorten(char *name)
{
    static const char *const replacements[][2] = {
        {"__cxx11::", ""},
        {"[abi:cxx11]", ""},
        {"basic_string<char, std::char_traits<char>, std::allocator<char> >", "string"},
        {"(anonymous namespace)::", ""}};
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    GString *text = g_string_new(valid);

    g_free(name);
    for (size_t i = 0; i < G_N_ELEMENTS(replacements); i++)
        g_string_replace(text, replacements[i][0], replacements[i][1], 0);
    if (g_utf8_strlen(text->str, -1) > MAX_NAME_CHARACTERS) {
        g_string_truncate(
            text, (gsize)(g_utf8_offset_to_pointer(text->str, MAX_NAME_CHARACTERS) - text->str));
        g_string_append(text, "...");
    }
    return g_string_free(text, FALSE);
}
