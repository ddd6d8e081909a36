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

/* Returns whether the hold still stands with its thread stopped, and fills in its present state. */
bool nmt_holds_await(struct nmt_holds holds, struct nmt_open_hold *open);

/* For a process that someone else has continued, and may have stopped again for another reason. */
void nmt_holds_forget(struct nmt_holds holds, uint64_t since);

/* The process goes on unless it has another hold. Returns false if it had gone on already. */
bool nmt_holds_end(struct nmt_holds holds, uint64_t since);
