/* Finding the debug information that was split off a binary. Nothing is fetched from a network. */
#pragma once

#include <elfutils/libdw.h>

#include "binary/elf_file.h"

/* `root` is the target's root directory, or -1; the tracer's own is searched after it. */

/* By build id, then by .gnu_debuglink beside `path`. The id or checksum must match. */
struct nmt_elf_file *nmt_debug_file_find(const struct nmt_elf_file *binary, const char *path,
                                         int root);

/* The shared file that dwz left for `dwarf`. Sets *needed to whether it refers to one. */
struct nmt_elf_file *nmt_debug_file_find_shared(Dwarf *dwarf, int root, bool *needed);

/* The ELF file inside .gnu_debugdata (MiniDebugInfo), or NULL. */
GBytes *nmt_debug_file_unpack_mini(const struct nmt_elf_file *binary);
