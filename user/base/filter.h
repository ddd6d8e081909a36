/* Which processes a trace of the system takes. proc/filter.h builds and applies one. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* A process must match one value of each list that is not NULL. Zeroed, it takes all. */
struct nmt_filter {
    GPtrArray *comms;   /* globs */
    GPtrArray *cgroups; /* paths; each stands for the groups below it too */
    GArray *uids;       /* uid_t; real or effective */
};

static inline bool nmt_filter_is_empty(const struct nmt_filter *filter)
{
    return !filter->comms && !filter->cgroups && !filter->uids;
}

bool nmt_filter_takes_name(const struct nmt_filter *filter, const char *comm);

/* Shares its lists. */
struct nmt_filter nmt_filter_copy(const struct nmt_filter *filter);
void nmt_filter_clear(struct nmt_filter *filter);
