/* What each allocator or mapping call adds to the journal of its process. */
#pragma once

#include "core/process.h"

/* Before the account hears of it, while the block that it replaces is still known. */
void nmt_timing_note_allocation(struct nmt_process *process, const struct nmt_event *event,
                                const struct nmt_allocation *allocation);

/* What a mapping call is compared with afterwards. */
struct nmt_timing_before {
    uint64_t committed;
    uint16_t category; /* of what lay at its address */
};

struct nmt_timing_before nmt_timing_before_mapping(const struct nmt_process *process,
                                                   const struct nmt_event *event);
void nmt_timing_note_mapping(struct nmt_process *process, const struct nmt_event *event,
                             const struct nmt_thread *thread, uint32_t stack,
                             struct nmt_timing_before before);
