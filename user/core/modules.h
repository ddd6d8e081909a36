/* Keeping a process's code map in step with its executable mappings. */
#pragma once

#include "base/spans.h"
#include "core/process.h"

/* Opens the file at once, while it is still there. Returns the module now at the mapping. */
const struct nmt_module *nmt_modules_add(struct nmt_process *process,
                                         const struct nmt_vma *mapping);

/* Takes whatever code lay in the range out of the code map. */
void nmt_modules_remove(struct nmt_process *process, uint64_t start, uint64_t end);

/* Adds the mapping, if it is executable, unless the code map has the same file there already. */
void nmt_modules_add_if_missing(struct nmt_process *process, const struct nmt_vma *mapping);

/* Adds the mapping only if it is a copy of a loaded module's code, put in that code's place. */
bool nmt_modules_add_if_copy(struct nmt_process *process, const struct nmt_vma *mapping);

/* Whether the code at `address` is such a copy. A probe on the module's file cannot fire there. */
bool nmt_modules_is_copy(const struct nmt_process *process, uint64_t address);

/* Adds all that is missing of what /proc lists now; for code that no event has described. */
void nmt_modules_rescan(struct nmt_process *process);

/* The addresses of all the module's segments, .bss included. Empty without an image. */
struct nmt_span nmt_module_extent(const struct nmt_module *module);
