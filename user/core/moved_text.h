/*
 * Huge page loaders copy a program's code to other memory, and put that where the code was. The
 * mapping then names no file, but the file's other segments still lie around it.
 */
#pragma once

#include "core/mapped_files.h"
#include "core/process.h"

/* Whether it is the sort of memory that code is copied to: anonymous, hugetlb or a memory file. */
bool nmt_moved_text_can_be_in(const struct nmt_vma *mapping);

/* The part of the mapping that lies where the module's program headers put code. May be empty. */
struct nmt_span nmt_moved_text_span(const struct nmt_module *module, const struct nmt_vma *mapping);

/* The module, of those seen so far, that is still loaded and had its code there; or NULL. */
const struct nmt_module *nmt_moved_text_recall(const struct nmt_process *process,
                                               const struct nmt_vma *mapping);

/* The same for a move that nobody saw, from the neighbours of mapping `index` of `vmas`. */
const struct nmt_module *nmt_moved_text_infer(const struct nmt_process *process, const GArray *vmas,
                                              guint index, const GArray *files);
/* Adds those neighbours to `files`. */
void nmt_moved_text_list_neighbours(const GArray *vmas, guint index, GArray *files);
