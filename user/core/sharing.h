/* The pages that a process shares with others, and those that it has copied by writing to them. */
#pragma once

#include "core/freeze_heap.h"

/* Before the reading becomes the process's own. */
void nmt_sharing_note_reading(struct nmt_process *process, const struct nmt_reading *reading);
void nmt_sharing_note_fault(struct nmt_process *process, const struct nmt_event *event,
                            size_t size);

/* Once `info` has its regions. */
void nmt_sharing_freeze(const struct nmt_process *process, const struct nmt_site_copier *copier,
                        struct nmt_process_info *info);
