/* The notes of a core file: its process, threads and mapped files. */
#pragma once

#include "source/corefile/contents.h"

/* Adds to `files`, which are struct nmt_vma. Returns an address on the first stack, or 0. */
uint64_t nmt_core_notes_read(struct nmt_core_file *core, const GElf_Phdr *segment, GArray *files);
