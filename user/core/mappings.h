/* What mapping calls and page faults do to a process's regions. */
#pragma once

#include "core/process.h"

/* For mmap, mremap, mprotect, brk and faults. */
void nmt_mappings_acquire(struct nmt_process *process, const struct nmt_event *event,
                          struct nmt_thread *thread, uint32_t stack);

/* Finishes the mmap that left the process an unopened file. */
void nmt_mappings_add_opened(struct nmt_process *process, const GArray *files);

/* For munmap and madvise. */
void nmt_mappings_release(struct nmt_process *process, const struct nmt_event *event);

/* The site of a mapping that `stack` made, which may be NMT_NO_STACK. */
uint32_t nmt_mappings_site(struct nmt_process *process, enum nmt_mapping_kind kind,
                           const char *path, uint32_t stack, struct nmt_matches thread);
