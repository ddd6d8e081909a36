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

static inline bool nmt_holds_any(struct nmt_holds holds)
{
    uint32_t ended = holds.state->holds_ended;

    return holds.state->holds_begun != ended;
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
