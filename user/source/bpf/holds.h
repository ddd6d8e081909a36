/* The processes that BPF has stopped, and letting them go on. Any thread or process may do that. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "records.h"

struct nmt_holds {
    int map;
    volatile struct nmt_guard_state *state;
};

struct nmt_open_hold {
    uint64_t since; /* its key; for NMT_HOLD_PLACING, the time of its event */
    struct nmt_hold hold;
};

/* 0 while a hold is open; otherwise a number that changes with each hold. */
static inline uint32_t nmt_holds_mark(struct nmt_holds holds)
{
    uint32_t ended = __atomic_load_n(&holds.state->holds_ended, __ATOMIC_SEQ_CST);

    return __atomic_load_n(&holds.state->holds_begun, __ATOMIC_SEQ_CST) == ended ? ended + 1 : 0;
}

static inline bool nmt_holds_any(struct nmt_holds holds)
{
    return !nmt_holds_mark(holds);
}

/* A new GArray of struct nmt_open_hold, newest first, so that a child comes before its parent. */
GArray *nmt_holds_list(struct nmt_holds holds);

/* What to do to a process while it is certain to be held. `memory` is its mem file. */
typedef void nmt_hold_work(const struct nmt_hold *hold, int memory);

/*
 * After `work`, which may be NULL, the process goes on unless it has another hold. Returns false,
 * having done neither, if it had gone on already. Work on one that has yet to stop must be tried
 * again.
 */
bool nmt_holds_end(struct nmt_holds holds, uint64_t since, nmt_hold_work *work);
