/*
 * A file's debug sections, read and unpacked here because libelf knows zstd only in some builds.
 * Once they are listed, libelf is no longer used, so reading them needs no lock of the image's.
 */
#pragma once

#include "binary/elf_file.h"

struct nmt_sections;

/*
 * `file` must outlive them. Whatever is read is charged to *allowance, which starts at
 * NMT_MAX_DWARF_BYTES and is shared by all the files of one binary.
 */
#define NMT_MAX_DWARF_BYTES (UINT64_C(8) << 30)
struct nmt_sections *nmt_sections_new(const struct nmt_elf_file *file, uint64_t *allowance);
void nmt_sections_free(struct nmt_sections *sections);

/* Names are as ".debug_info", which also stands for ".zdebug_info". Unpacked; 0 if it is absent. */
uint64_t nmt_sections_size(const struct nmt_sections *sections, const char *name);

/*
 * All sections of that name, joined as a linker would; empty if there is none. A few zeros follow
 * the bytes, since libdw does not check that a string ends.
 */
#define NMT_SECTION_PADDING 16
GBytes *nmt_sections_read(struct nmt_sections *sections, const char *name, GError **error);

/* For a copy that the caller makes of some of it. */
bool nmt_sections_charge(struct nmt_sections *sections, const char *name, uint64_t size,
                         GError **error);

/* As nmt_sections_read, for a part. The rest is read only if it is compressed, and is then kept. */
GBytes *nmt_sections_read_part(struct nmt_sections *sections, const char *name, uint64_t offset,
                               uint64_t size, GError **error);
