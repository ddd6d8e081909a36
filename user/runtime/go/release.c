#include "runtime/go/release.h"

#include <string.h>

#define BUILD_INFO_MAGIC "\xff Go buildinf:"
#define BUILD_INFO_FLAGS 15
#define BUILD_INFO_HAS_TEXTS 2
#define BUILD_INFO_VERSION 32
#define MAX_VERSION_BYTES 127

/* As each release's DWARF has them. `make runtimes` tests them all. */
static const struct nmt_go_layout layouts[NMT_GO_NEWEST_RELEASE + 1] = {
    [19] = {304, 104, 144, 296, 192, 56, 72, 88, 147},
    [20] = {320, 104, 144, 296, 192, 56, 72, 88, 147},
    [21] = {320, 104, 144, 280, 192, 56, 72, 96, 147},
    [22] = {320, 104, 144, 280, 192, 50, 64, 88, 147},
    [23] = {320, 104, 152, 288, 192, 50, 64, 88, 147},
    [24] = {320, 104, 152, 288, 192, 50, 64, 88, 147},
    [25] = {320, 96, 144, 280, 184, 50, 64, 88, 146},
    [26] = {320, 96, 144, 288, 184, 50, 64, 88, 146}};

char *nmt_go_version_of(const struct nmt_elf_file *file)
{
    uint8_t info[BUILD_INFO_VERSION + 1 + MAX_VERSION_BYTES] = {0};
    GElf_Shdr header;

    if (gelf_getshdr(nmt_elf_file_section(file, ".go.buildinfo"), &header))
        nmt_elf_file_read(file, header.sh_addr, info, sizeof(info));
    if (memcmp(info, BUILD_INFO_MAGIC, strlen(BUILD_INFO_MAGIC)) != 0 ||
        !(info[BUILD_INFO_FLAGS] & BUILD_INFO_HAS_TEXTS) ||
        info[BUILD_INFO_VERSION] > MAX_VERSION_BYTES)
        return g_strdup("");
    return g_strcanon(g_strndup((char *)&info[BUILD_INFO_VERSION + 1], info[BUILD_INFO_VERSION]),
                      G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS " .,:+-_()", '?');
}

const struct nmt_go_layout *nmt_go_layout_of(const char *version)
{
    uint64_t release = g_str_has_prefix(version, "go1.")
                           ? g_ascii_strtoull(version + strlen("go1."), NULL, 10)
                           : 0;

    return release >= NMT_GO_OLDEST_RELEASE && release <= NMT_GO_NEWEST_RELEASE &&
                   !strstr(version, "devel")
               ? &layouts[release]
               : NULL;
}
