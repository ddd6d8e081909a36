#include "runtime/hotspot/binary.h"

#include <string.h>

#include "arch/probe_spot.h"
#include "base/spans.h"

#define MAX_TEXT_BYTES 256
#define MAX_TAGS 128
#define MAX_TAG_NAME_BYTES 64
#define MAX_HOOKS 64

struct family {
    const char *prefix; /* of the symbols of all its overloads */
    uint8_t action;
    uint8_t size_argument;
    bool takes_tag;
    bool on_object; /* it has a `this`, which the probe reports */
};

/* os::malloc is inlined into the others that allocate, so each needs a probe of its own. */
static const struct family families[] = {
    {"_ZN2os6mallocE", NMT_PROBE_TAG_BLOCK, 1, true, false},
    {"_ZN2os7reallocE", NMT_PROBE_TAG_BLOCK, 2, true, false},
    {"_ZN2os6strdupE", NMT_PROBE_TAG_BLOCK, 0, true, false},
    {"_ZN2os16strdup_check_oomE", NMT_PROBE_TAG_BLOCK, 0, true, false},
    {"_ZN2os14reserve_memoryE", NMT_PROBE_TAG_MAPPING, 0, true, false},
    {"_ZN2os22reserve_memory_alignedE", NMT_PROBE_TAG_MAPPING, 0, true, false},
    {"_ZN2os25attempt_reserve_memory_atE", NMT_PROBE_TAG_MAPPING, 0, true, false},
    {"_ZN2os10map_memoryE", NMT_PROBE_TAG_MAPPING, 0, true, false},
    {"_ZN5ArenaC2E", NMT_PROBE_ARENA, 0, true, true},
    {"_ZN5Arena4growE", NMT_PROBE_ARENA, 0, false, true},
    {"_ZN5ArenaD2Ev", NMT_PROBE_ARENA_END, 0, false, true},
    {"_ZN7nmethod5flushE", NMT_PROBE_CODE_FREED, 0, false, true},
    {"_ZN7nmethod5purgeE", NMT_PROBE_CODE_FREED, 0, false, true},
    {"_ZN15ClassLoaderDataD2Ev", NMT_PROBE_CODE_FREED, 0, false, false},
    {"_ZN6Method19deallocate_contentsE", NMT_PROBE_CODE_FREED, 0, false, false}};

static const char *const tag_types[] = {"MemTag", "MEMFLAGS", "MemoryType", NULL};

static enum nmt_jvm_kind find_kind(const struct nmt_image *image)
{
    if (!nmt_symbols_named(image->symbols, "JNI_CreateJavaVM"))
        return NMT_JVM_NONE;
    g_autoptr(GArray) objects = nmt_image_objects(image);
    if (nmt_symbols_named(objects, "gHotSpotVMStructs"))
        return NMT_JVM_HOTSPOT;
    /* The launcher's library has a JNI_CreateJavaVM on some systems, which only loads the JVM. */
    return g_str_has_prefix(image->name, "libjli") ? NMT_JVM_NONE : NMT_JVM_OTHER;
}

static void *new_kind(struct nmt_image *image, G_GNUC_UNUSED const void *data)
{
    return g_memdup2(&(enum nmt_jvm_kind){find_kind(image)}, sizeof(enum nmt_jvm_kind));
}

enum nmt_jvm_kind nmt_hotspot_recognise(struct nmt_image *image)
{
    return *(const enum nmt_jvm_kind *)nmt_image_derive(image, "jvm kind", new_kind, NULL, g_free);
}

/* Releases move the tag from one parameter to another; the mangled name says where it is. */
static uint8_t tag_position(const struct nmt_symbol *symbol, bool on_object)
{
    g_autofree char *name = nmt_symbol_demangle(symbol->name, true);
    g_auto(GStrv) pieces = g_strsplit_set(name, "(,)", -1);

    for (guint i = 1; pieces[0] && pieces[i] && i + on_object <= NMT_ARGUMENT_COUNT; i++)
        if (g_strv_contains(tag_types, g_strstrip(pieces[i])))
            return (uint8_t)(i + on_object);
    return 0;
}

static void add_hook(struct nmt_hotspot_binary *binary, const struct nmt_symbol *symbol,
                     const struct family *family)
{
    const struct nmt_entry_point *hooks = (const void *)binary->hooks->data;
    guint count = binary->hooks->len;
    struct nmt_entry_point hook = {
        symbol,
        {.action = family->action,
         .size_argument = family->size_argument,
         .tag_argument = family->takes_tag ? tag_position(symbol, family->on_object) : 0,
         .block_argument = family->on_object}};

    if (count == MAX_HOOKS || (family->takes_tag && !hook.meaning.tag_argument))
        return;
    if (family->action == NMT_PROBE_TAG_BLOCK)
        nmt_spans_add(binary->allocating, symbol->address, symbol->address + symbol->size);
    /* A piece that the compiler split off, such as f.cold, is entered with other arguments. */
    if (!strchr(symbol->name, '.') &&
        !(count && hooks[count - 1].symbol->address == symbol->address))
        g_array_append_val(binary->hooks, hook);
}

static void find_hooks(struct nmt_hotspot_binary *binary)
{
    const GArray *symbols = binary->image->symbols;
    bool frees[2] = {false, false};

    for (guint i = 0; i < symbols->len; i++) {
        const struct nmt_symbol *symbol = &g_array_index(symbols, struct nmt_symbol, i);

        for (size_t family = 0; family < G_N_ELEMENTS(families); family++)
            if (g_str_has_prefix(symbol->name, families[family].prefix))
                add_hook(binary, symbol, &families[family]);
    }
    nmt_spans_seal(binary->allocating);
    for (guint i = 0; i < binary->hooks->len; i++) {
        union nmt_probe_cookie meaning =
            g_array_index(binary->hooks, struct nmt_entry_point, i).meaning;

        frees[meaning.block_argument] |= meaning.action == NMT_PROBE_CODE_FREED;
    }
    binary->reports_frees = frees[0] && frees[1];
}

/* The table has `columns` pointers for each tag, and the last is the name that NMT prints. */
static void read_tag_names(struct nmt_hotspot_binary *binary, const char *symbol, uint64_t columns)
{
    const struct nmt_symbol *table = g_hash_table_lookup(binary->objects_by_name, symbol);
    uint64_t count = table ? table->size / (columns * sizeof(uint64_t)) : 0;

    for (uint64_t tag = 0; tag < count; tag++) {
        uint64_t slot = table->address + ((tag + 1) * columns - 1) * sizeof(uint64_t);
        char *name =
            nmt_hotspot_binary_text(binary, nmt_elf_file_read_pointer(binary->image->file, slot));

        g_ptr_array_add(binary->tag_names, name);
        if (count > MAX_TAGS || !name || !*name || strlen(name) > MAX_TAG_NAME_BYTES) {
            g_ptr_array_set_size(binary->tag_names, 0);
            return;
        }
    }
}

static void *new_binary(struct nmt_image *image, G_GNUC_UNUSED const void *data)
{
    struct nmt_hotspot_binary *binary = g_new(struct nmt_hotspot_binary, 1);

    *binary = (struct nmt_hotspot_binary){
        .image = image,
        .objects = nmt_image_objects(image),
        .objects_by_name = g_hash_table_new(g_str_hash, g_str_equal),
        .hooks = g_array_new(FALSE, FALSE, sizeof(struct nmt_entry_point)),
        .allocating = nmt_spans_new(),
        .tag_names = g_ptr_array_new_with_free_func(g_free)};
    for (guint i = 0; i < binary->objects->len; i++) {
        struct nmt_symbol *object = &g_array_index(binary->objects, struct nmt_symbol, i);

        g_hash_table_insert(binary->objects_by_name, (void *)object->name, object);
    }
    find_hooks(binary);
    read_tag_names(binary, "_ZN7NMTUtil8_stringsE", 2);
    if (!binary->tag_names->len)
        read_tag_names(binary, "_ZN7NMTUtil18_memory_type_namesE", 1);
    return binary;
}

static void free_binary(void *data)
{
    struct nmt_hotspot_binary *binary = data;

    g_ptr_array_unref(binary->tag_names);
    g_array_unref(binary->allocating);
    g_array_unref(binary->hooks);
    g_hash_table_unref(binary->objects_by_name);
    g_array_unref(binary->objects);
    g_free(binary);
}

const struct nmt_hotspot_binary *nmt_hotspot_binary_of(struct nmt_image *image)
{
    return nmt_image_derive(image, "hotspot binary", new_binary, NULL, free_binary);
}

uint64_t nmt_hotspot_binary_object(const struct nmt_hotspot_binary *binary, const char *symbol)
{
    const struct nmt_symbol *object = g_hash_table_lookup(binary->objects_by_name, symbol);

    return object ? object->address : 0;
}

char *nmt_hotspot_binary_text(const struct nmt_hotspot_binary *binary, uint64_t address)
{
    char text[MAX_TEXT_BYTES];
    size_t length =
        address ? nmt_elf_file_read_constant(binary->image->file, address, text, sizeof(text)) : 0;

    return length && memchr(text, '\0', length) ? g_strdup(text) : NULL;
}
