/* Keeping a process's code map in step with its executable mappings. */
#pragma once

#include "base/spans.h"
#include "tracer/process.h"

/* Opens the file at once, while it is still there. Returns the module now at the mapping. */
const struct nmt_module *nmt_modules_add(struct nmt_process *process,
                                         const struct nmt_vma *mapping);

/* Adds the mapping, if it is executable, unless the code map has the same file there already. */
void nmt_modules_add_if_missing(struct nmt_process *process, const struct nmt_vma *mapping);

/* The same for all that /proc lists now; for code that no event has described. */
void nmt_modules_rescan(struct nmt_process *process);

/* The addresses of all the module's segments, .bss included. Empty without an image. */
struct nmt_span nmt_module_extent(const struct nmt_module *module);
