/* What a view holds on to. */
#pragma once

#include "api/bridge.h"

struct nmtrace_view_storage {
    const struct nmt_process_info *process;
    GPtrArray *categories; /* struct nmtrace_category */
    /* For a snapshot: */
    struct nmtrace_snapshot *snapshot;
    GPtrArray *sites; /* in order */
    /* For a diff: */
    struct nmtrace_diff *diff;
    const GArray *changed_sites;
    const GArray *changed_groups;
    char **warnings;
};
