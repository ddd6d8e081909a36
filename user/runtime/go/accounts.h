/* The runtime's own totals, as runtime.ReadMemStats would give them. */
#pragma once

#include "runtime/go/target.h"

struct nmt_go_accounts {
    uint64_t heap_in_use;
    uint64_t heap_idle;
    uint64_t heap_released;
    uint64_t stacks;
    uint64_t work_buffers; /* the collector's, which lie in the heap's arenas */
    uint64_t tables;       /* all that the runtime keeps for itself outside them */
    uint64_t collections;
    uint64_t collected_at; /* when the last ended, by the process's monotonic clock */
};

/* False if they cannot be read, or make no sense. */
bool nmt_go_accounts_read(const struct nmt_go_target *target, struct nmt_go_accounts *accounts);
