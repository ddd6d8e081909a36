/* Choosing processes by name, cgroup and user. */
#pragma once

#include "base/error.h"

/* A process must match one value of each list that is not NULL. Zeroed, it takes all. */
struct nmt_filter {
    GPtrArray *comms;   /* globs */
    GPtrArray *cgroups; /* paths; each stands for the groups below it too */
    GArray *uids;       /* uid_t; real or effective */
};

/* Each takes one value, or several with commas between them. */
bool nmt_filter_add_comms(struct nmt_filter *filter, const char *text, GError **error);
bool nmt_filter_add_cgroups(struct nmt_filter *filter, const char *text, GError **error);
bool nmt_filter_add_users(struct nmt_filter *filter, const char *text, GError **error);
void nmt_filter_clear(struct nmt_filter *filter);

static inline bool nmt_filter_is_empty(const struct nmt_filter *filter)
{
    return !filter->comms && !filter->cgroups && !filter->uids;
}

bool nmt_filter_takes_name(const struct nmt_filter *filter, const char *comm);

/* `directory` is /proc/PID. */
bool nmt_filter_matches(const struct nmt_filter *filter, int directory);
