/* What a view holds on to. */
#pragma once

#include "api/bridge.h"

struct nmtrace_view_storage {
    const struct nmt_process_info *process;
    GPtrArray *categories; /* struct nmtrace_category */
    GMutex lock;           /* guards the next */
    GHashTable *own_codes; /* nmt_own_code_t by process, as a diff's sites are of two */
    /* For a snapshot: */
    struct nmtrace_snapshot *snapshot;
    GPtrArray *sites; /* in order */
    GArray *causes;   /* once they have been asked for */
    /* For a diff: */
    struct nmtrace_diff *diff;
    const GArray *changed_sites;
    const GArray *changed_groups;
    char **warnings;
};
