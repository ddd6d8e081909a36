/* Keeping a process's code map in step with its executable mappings. */
#pragma once

#include "core/mapped_files.h"
#include "core/process.h"

/* Returns the module now at the mapping. `files` are core/mapped_files.h's, and may be NULL. */
const struct nmt_module *nmt_modules_add(struct nmt_process *process, const struct nmt_vma *mapping,
                                         const GArray *files);

/* Takes whatever code lay in the range out of the code map. */
void nmt_modules_remove(struct nmt_process *process, uint64_t start, uint64_t end);

/* Adds the mapping only if it is a copy of a loaded module's code, put in that code's place. */
bool nmt_modules_add_if_copy(struct nmt_process *process, const struct nmt_vma *mapping);

/* Whether the code at `address` is such a copy. A probe on the module's file cannot fire there. */
bool nmt_modules_is_copy(const struct nmt_process *process, uint64_t address);

/* Adds to `files` what the next two need for the code in `vmas` that the code map lacks. */
void nmt_modules_list_missing(const struct nmt_process *process, const GArray *vmas, GArray *files);

/* Adds that one of `vmas`, if it is executable, unless the code map has the same file there. */
void nmt_modules_add_if_missing(struct nmt_process *process, const GArray *vmas, guint index,
                                const GArray *files);

/* Adds all that are missing, for code that no event has described. */
void nmt_modules_add_missing(struct nmt_process *process, const GArray *vmas, const GArray *files);

/* For what could not be opened for want of descriptors. */
void nmt_modules_note_unread(struct nmt_process *process, const char *what, const GError *shortage);
