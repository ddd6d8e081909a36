#include "binary/dwarf_view.h"

#include "machine.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>

#define NAME_BYTES 20
#define FIRST_SECTION 2 /* after the null section and the names */

/* An ELF file whose sections are one byte each, until they are pointed at their contents. */
struct headers {
    Elf64_Ehdr file;
    Elf64_Shdr sections[FIRST_SECTION + NMT_DWARF_SECTION_COUNT];
    char names[1 + NMT_DWARF_SECTION_COUNT][NAME_BYTES];
};

const char *nmt_dwarf_section_name(enum nmt_dwarf_section section)
{
    static const char *const names[] = {[NMT_DWARF_INFO] = ".debug_info",
                                        [NMT_DWARF_TYPES] = ".debug_types",
                                        [NMT_DWARF_ABBREV] = ".debug_abbrev",
                                        [NMT_DWARF_STR] = ".debug_str",
                                        [NMT_DWARF_STR_OFFSETS] = ".debug_str_offsets",
                                        [NMT_DWARF_RNGLISTS] = ".debug_rnglists",
                                        [NMT_DWARF_ADDR] = ".debug_addr",
                                        [NMT_DWARF_RANGES] = ".debug_ranges",
                                        [NMT_DWARF_LINE] = ".debug_line",
                                        [NMT_DWARF_LINE_STR] = ".debug_line_str",
                                        [NMT_DWARF_FRAME] = ".debug_frame"};

    return names[section];
}

static struct headers *new_headers(void)
{
    struct headers *headers = g_new0(struct headers, 1);

    headers->file = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = NMT_ELF_MACHINE,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct headers, sections),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = G_N_ELEMENTS(headers->sections),
        .e_shstrndx = 1};
    headers->sections[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                        .sh_offset = offsetof(struct headers, names),
                                        .sh_size = sizeof(headers->names)};
    for (unsigned i = 0; i < NMT_DWARF_SECTION_COUNT; i++) {
        g_strlcpy(headers->names[1 + i], nmt_dwarf_section_name(i), NAME_BYTES);
        headers->sections[FIRST_SECTION + i] =
            (Elf64_Shdr){.sh_name = (1 + i) * NAME_BYTES, .sh_type = SHT_PROGBITS, .sh_size = 1};
    }
    return headers;
}

static void point_at(Elf_Data *data, GBytes *bytes)
{
    if (!data)
        return;
    data->d_buf = bytes ? (void *)g_bytes_get_data(bytes, NULL) : NULL;
    data->d_size = bytes ? g_bytes_get_size(bytes) : 0;
}

bool nmt_dwarf_view_open(struct nmt_dwarf_view *view, GError **error)
{
    static const uint8_t no_frames[8];

    /* libdw refuses a file with nothing but strings, which is all that dwz shares at times. */
    if (!view->sections[NMT_DWARF_FRAME])
        view->sections[NMT_DWARF_FRAME] = g_bytes_new_static(no_frames, sizeof(no_frames));
    view->headers = new_headers();
    view->elf = elf_memory(view->headers, sizeof(struct headers));
    /* Nothing is copied, so that thousands of units can share a package's strings. */
    for (unsigned i = 0; i < NMT_DWARF_SECTION_COUNT; i++) {
        Elf_Scn *section = elf_getscn(view->elf, FIRST_SECTION + i);
        Elf_Data *converted = elf_getdata(section, NULL);

        point_at(elf_rawdata(section, NULL), view->sections[i]);
        point_at(converted, view->sections[i]);
    }
    view->dwarf = dwarf_begin_elf(view->elf, DWARF_C_READ, NULL);
    return view->dwarf || nmt_fail(error, EINVAL, "libdw refuses it: %s", dwarf_errmsg(-1));
}

void nmt_dwarf_view_clear(struct nmt_dwarf_view *view)
{
    dwarf_end(view->dwarf);
    elf_end(view->elf);
    g_free(view->headers);
    for (unsigned i = 0; i < NMT_DWARF_SECTION_COUNT; i++)
        g_bytes_unref(view->sections[i]);
    *view = (struct nmt_dwarf_view){0};
}
