/* Naming a stored snapshot's frames and holders, from debug files that are found by build id. */
#pragma once

#include "base/error.h"
#include "snapshot/snapshot.h"

struct nmt_debug_sources {
    GStrv directories; /* or NULL */
    char *urls;        /* of debuginfod servers, or NULL for no use of the network */
    uint64_t patience; /* for them */
};

/* These take what the user typed. */
bool nmt_debug_sources_add_directory(struct nmt_debug_sources *sources, const char *path,
                                     GError **error);
bool nmt_debug_sources_add_urls(struct nmt_debug_sources *sources, const char *text,
                                GError **error);
void nmt_debug_sources_clear(struct nmt_debug_sources *sources);

/* Gets a sentence on each binary, and on what went wrong. */
typedef void nmt_teller(const char *text, bool is_warning);

/* Nothing else may have the snapshot or its processes yet. Without sources it does nothing. */
void nmt_afterwards_name(struct nmt_snapshot *snapshot, const struct nmt_debug_sources *sources,
                         nmt_teller *teller);
