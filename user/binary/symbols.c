#include "binary/symbols.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#include "base/arithmetic.h"
#include "binary/elf_file.h"
#include "binary/parts.h"

/* Back-references let a short mangled name expand without bound. */
#define MAX_NAME_BYTES 4096

GArray *nmt_symbols_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct nmt_symbol));
}

/* Clang gives parts no type. Other untyped symbols are mere labels. */
static bool is_wanted(const GElf_Sym *entry, const char *name, int type)
{
    return name && *name &&
           (GELF_ST_TYPE(entry->st_info) == type ||
            (type == STT_FUNC && entry->st_size && nmt_parts_function_length(name)));
}

static void add_table(GArray *symbols, Elf *elf, Elf_Data *table, size_t names, int type)
{
    g_autoptr(GArray) file_starts = g_array_new(FALSE, FALSE, sizeof(guint));
    GElf_Sym entry;

    g_array_append_val(file_starts, symbols->len);
    for (int i = 0; gelf_getsym(table, i, &entry); i++) {
        int found = GELF_ST_TYPE(entry.st_info);

        if (found == STT_FILE)
            g_array_append_val(file_starts, symbols->len);
        if ((found != type && found != STT_NOTYPE) || entry.st_shndx == SHN_UNDEF)
            continue;
        struct nmt_symbol symbol = {.address = entry.st_value,
                                    .name = elf_strptr(elf, names, entry.st_name),
                                    .size = (uint32_t)MIN(entry.st_size, UINT32_MAX),
                                    .global = GELF_ST_BIND(entry.st_info) != STB_LOCAL,
                                    .hidden = GELF_ST_VISIBILITY(entry.st_other) == STV_HIDDEN};
        if (is_wanted(&entry, symbol.name, type))
            g_array_append_val(symbols, symbol);
    }
    if (type == STT_FUNC)
        nmt_parts_link(symbols, file_starts);
}

static void add_tables(GArray *symbols, Elf *elf, int type)
{
    uint32_t types_seen = 0;
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) ||
            types_seen & 1U << header.sh_type || !nmt_elf_section_is_sane(section) ||
            !nmt_elf_section_is_sane(elf_getscn(elf, header.sh_link)))
            continue;
        types_seen |= 1U << header.sh_type;
        Elf_Data *table = elf_getdata(section, NULL);
        if (table)
            add_table(symbols, elf, table, header.sh_link, type);
    }
}

void nmt_symbols_add(GArray *symbols, Elf *elf)
{
    add_tables(symbols, elf, STT_FUNC);
}

void nmt_symbols_add_objects(GArray *symbols, Elf *elf)
{
    add_tables(symbols, elf, STT_OBJECT);
}

/* Among aliases the best name sorts last, where a search for the address ends. */
static int compare_symbols(const void *one, const void *other)
{
    const struct nmt_symbol *a = one;
    const struct nmt_symbol *b = other;

    if (a->address != b->address)
        return NMT_COMPARE(a->address, b->address);
    if (a->size != b->size)
        return NMT_COMPARE(a->size, b->size);
    if (a->global != b->global)
        return NMT_COMPARE(a->global, b->global);
    int by_underscores = NMT_COMPARE(strspn(b->name, "_"), strspn(a->name, "_"));
    int by_length = NMT_COMPARE(strcspn(b->name, "@"), strcspn(a->name, "@"));
    if (by_underscores)
        return by_underscores;
    return by_length ? by_length : strcmp(b->name, a->name);
}

void nmt_symbols_seal(GArray *symbols)
{
    g_array_sort(symbols, compare_symbols);
}

const struct nmt_symbol *nmt_symbols_at(const GArray *symbols, uint64_t address)
{
    const struct nmt_symbol *all = (const struct nmt_symbol *)symbols->data;
    guint low = 0;
    guint high = symbols->len;

    while (low < high) {
        guint middle = low + (high - low) / 2;

        if (all[middle].address > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low && address - all[low - 1].address < all[low - 1].size ? &all[low - 1] : NULL;
}

const struct nmt_symbol *nmt_symbols_function_at(const GArray *symbols, uint64_t address)
{
    const struct nmt_symbol *symbol = nmt_symbols_at(symbols, address);
    uint64_t entry = symbol ? symbol->address + (uint64_t)symbol->to_function : 0;
    const struct nmt_symbol *whole =
        symbol && symbol->to_function ? nmt_symbols_at(symbols, entry) : NULL;

    return whole && whole->address == entry ? whole : symbol;
}

const struct nmt_symbol *nmt_symbols_named(const GArray *symbols, const char *name)
{
    const struct nmt_symbol *found = NULL;

    for (guint i = 0; i < symbols->len; i++) {
        const struct nmt_symbol *symbol = &g_array_index(symbols, struct nmt_symbol, i);

        if (*symbol->name != *name || strcmp(symbol->name, name) != 0)
            continue;
        if (symbol->global)
            return symbol;
        found = symbol;
    }
    return found;
}

struct demangling {
    GString *text;
    jmp_buf too_long;
};

/* The callback demanglers own no heap memory, so jumping out of them is safe. */
static void append_piece(const char *piece, size_t length, void *data)
{
    struct demangling *demangling = data;

    g_string_append_len(demangling->text, piece, (gssize)length);
    if (demangling->text->len > MAX_NAME_BYTES)
        longjmp(demangling->too_long, 1);
}

static bool demangle_into(GString *text, const char *name, int options)
{
    struct demangling demangling = {.text = text};

    if (setjmp(demangling.too_long)) {
        g_string_append(g_string_truncate(text, MAX_NAME_BYTES), "...");
        return true;
    }
    /* Rust's older scheme is valid C++ mangling too, so it has to be tried first. */
    if (rust_demangle_callback(name, options, append_piece, &demangling))
        return true;
    g_string_truncate(text, 0);
    return cplus_demangle_v3_callback(name, options, append_piece, &demangling);
}

char *nmt_symbol_demangle(const char *name, bool with_parameters)
{
    g_autofree char *plain = g_strndup(name, MIN(strcspn(name, "@"), MAX_NAME_BYTES));
    GString *text = g_string_new(NULL);

    if (!demangle_into(text, plain, DMGL_ANSI | (with_parameters ? DMGL_PARAMS : 0)))
        g_string_assign(text, plain);
    return g_string_free(text, FALSE);
}

void nmt_symbol_cut_clone_mark(char *name)
{
    static const char *const marks[] = {".part.",     ".cold",  ".isra.",   ".constprop.",
                                        ".lto_priv.", ".llvm.", ".__part.", ".__uniq."};

    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
        char *mark = strstr(name, marks[i]);

        /* In a language with dots in its names, main.coldStart is no clone. */
        if (mark && !g_ascii_isalpha(mark[strlen(marks[i])]))
            *mark = '\0';
    }
}

char *nmt_symbol_bare_name(const char *name)
{
    static const char anonymous[] = "(anonymous namespace)";
    const char *start = name;
    const char *at = name;

    for (int depth = 0; *at; at++) {
        if (g_str_has_prefix(at, anonymous)) {
            at += strlen(anonymous) - 1;
        } else if (g_str_has_prefix(at, "operator") && !g_ascii_isalnum(at[8]) && at[8] != '_' &&
                   !depth) {
            at += g_str_has_prefix(at, "operator()") ? strlen("operator()") : strcspn(at, "(");
            break;
        } else if (*at == '(' && !depth && at > start && at[-1] != '.') {
            /* What follows is a lambda or a local class. */
            const char *inner = strstr(at, ")::");

            if (!inner || !strchr(inner, '(') || memchr(at, '<', (size_t)(inner - at)))
                break;
            at = inner;
        } else if (*at == ' ' && !depth && strchr(at, '(')) {
            start = at + 1;
        } else {
            depth += (*at == '<' || *at == '{') - (depth && (*at == '>' || *at == '}'));
        }
    }
    char *bare = g_strndup(start, (size_t)(at - start));
    nmt_symbol_cut_clone_mark(bare);
    return bare;
}
