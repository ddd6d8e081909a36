/* Finding the debug information that was split off a binary. Nothing is fetched from a network. */
#pragma once

#include "binary/debug_search.h"
#include "binary/elf_file.h"

/*
 * By build id, then by .gnu_debuglink. The id or checksum must match. Notes in `search` where it
 * was. If there is none, *error is set only if a file had to be refused.
 */
struct nmt_elf_file *nmt_debug_file_find(const struct nmt_elf_file *binary,
                                         struct nmt_debug_search *search, GError **error);

/* The build id of the shared file that dwz left for this one, as a new string; or NULL. */
char *nmt_debug_file_shared_id(const struct nmt_elf_file *file);

/* The shared file that dwz left, given the contents of .gnu_debugaltlink. */
struct nmt_elf_file *nmt_debug_file_find_shared(GBytes *link, const struct nmt_debug_search *search,
                                                GError **error);

/* The ELF file inside .gnu_debugdata (MiniDebugInfo). NULL without an error if there is none. */
GBytes *nmt_debug_file_unpack_mini(const struct nmt_elf_file *binary, GError **error);
