#include "runtime/go/module.h"

#include "base/arithmetic.h"

#define MAX_SEARCHED_BYTES (512 * NMT_MIB)
#define MAX_CANDIDATES 16

/* The words of the record that are the same in every release. */
enum {
    WORD_NAMES = 1,
    WORD_TEXT = 22,
    WORD_DATA = 26,
    WORD_BSS = 28
};

static struct nmt_span section_span(const struct nmt_elf_file *file, const char *name)
{
    GElf_Shdr header;

    if (!gelf_getshdr(nmt_elf_file_section(file, name), &header) ||
        header.sh_size > MIN(MAX_SEARCHED_BYTES, (uint64_t)file->status.st_size))
        return (struct nmt_span){0};
    return (struct nmt_span){.start = header.sh_addr, .end = header.sh_addr + header.sh_size};
}

/* Adds the addresses in a section of the words that equal `wanted` in the bits of `mask`. */
static void find_words(const struct nmt_elf_file *file, struct nmt_span section, uint64_t wanted,
                       uint64_t mask, GArray *found)
{
    uint64_t words[2048];

    for (uint64_t at = section.start; at < section.end; at += sizeof(words)) {
        size_t size = nmt_elf_file_read(file, at, words, MIN(sizeof(words), section.end - at));

        for (size_t i = 0; i < size / sizeof(*words) && found->len < MAX_CANDIDATES; i++)
            if ((words[i] & mask) == wanted)
                g_array_append_vals(found, &(uint64_t){at + i * sizeof(*words)}, 1);
    }
}

/* Some linkers leave a pointer's value only in its relocation. */
static void find_relocations(const struct nmt_elf_file *file, uint64_t pointer, GArray *found)
{
    Elf_Scn *section = nmt_elf_file_section(file, ".rela.dyn");
    Elf_Data *data = nmt_elf_section_is_sane(section) ? elf_getdata(section, NULL) : NULL;
    GElf_Rela entry;

    for (int i = 0; data && found->len < MAX_CANDIDATES && gelf_getrela(data, i, &entry); i++)
        if ((uint64_t)entry.r_addend == pointer)
            g_array_append_val(found, entry.r_offset);
}

static uint64_t word_of(const struct nmt_elf_file *file, uint64_t record, unsigned index)
{
    return nmt_elf_file_read_pointer(file, record + index * sizeof(uint64_t));
}

static struct nmt_span span_of(const struct nmt_elf_file *file, uint64_t record, unsigned index)
{
    return (struct nmt_span){.start = word_of(file, record, index),
                             .end = word_of(file, record, index + 1)};
}

/* It begins with pointers to the table and to the table's names. Returns 0 if there is none. */
static uint64_t find_record(const struct nmt_elf_file *file, uint64_t table)
{
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct nmt_go_table_header header = {0};

    nmt_elf_file_read(file, table, &header, sizeof(header));
    find_words(file, section_span(file, ".go.module"), table, UINT64_MAX, found);
    if (!found->len)
        find_words(file, section_span(file, ".noptrdata"), table, UINT64_MAX, found);
    if (!found->len)
        find_relocations(file, table, found);
    for (guint i = 0; i < found->len; i++)
        if (word_of(file, g_array_index(found, uint64_t, i), WORD_NAMES) == table + header.names)
            return g_array_index(found, uint64_t, i);
    return 0;
}

/* For position-independent code, the system's linker puts the table amid other data. */
bool nmt_go_module_find(const struct nmt_elf_file *file, const struct nmt_go_layout *layout,
                        struct nmt_go_module *module)
{
    static const char *const sections[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    /* Either magic number, and then the sizes of an instruction's unit and of a pointer. */
    const uint64_t start = UINT64_C(0x0801) << 48 | NMT_GO_TABLE_1_18;

    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        g_autoptr(GArray) tables = g_array_new(FALSE, FALSE, sizeof(uint64_t));
        struct nmt_span section = section_span(file, sections[i]);
        struct nmt_span searched = section;

        if (g_str_has_suffix(sections[i], "gopclntab"))
            searched.end = MIN(section.end, section.start + sizeof(start));
        find_words(file, searched, start, ~UINT64_C(1), tables);
        for (guint k = 0; k < tables->len; k++) {
            uint64_t table = g_array_index(tables, uint64_t, k);
            uint64_t record = find_record(file, table);

            if (!record)
                continue;
            *module = (struct nmt_go_module){
                {.start = table, .end = section.end},
                word_of(file, record, WORD_TEXT),
                span_of(file, record, WORD_DATA),
                span_of(file, record, WORD_BSS),
                layout ? nmt_elf_file_read_pointer(file, record + layout->module_function_data)
                       : 0};
            return true;
        }
    }
    return false;
}
