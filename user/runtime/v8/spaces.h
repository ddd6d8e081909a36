/* Putting V8's mappings in its two categories: by their stacks when they are made, or by shape. */
#pragma once

#include "core/process.h"

struct nmt_v8_spaces {
    uint16_t heap;
    uint16_t code;
    bool has_found_heap;
    uint64_t next_full_search;
};

struct nmt_v8_spaces nmt_v8_spaces_of(const struct nmt_process *process);

bool nmt_v8_spaces_own(const struct nmt_v8_spaces *spaces, const struct nmt_process *process,
                       uint32_t site);

/* The site for a mapping call that would otherwise get `site`. */
uint32_t nmt_v8_spaces_place(struct nmt_v8_spaces *spaces, struct nmt_process *process,
                             uint32_t site);

/* Claims the regions that are older than the trace, or whose stacks did not tell. */
void nmt_v8_spaces_find(struct nmt_v8_spaces *spaces, struct nmt_process *process,
                        const struct nmt_reading *reading);
