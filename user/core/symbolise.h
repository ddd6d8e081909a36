/* Copying a resolver's modules and frames into a snapshot, with their names, lines and inlines. */
#pragma once

#include "core/resolver.h"
#include "snapshot/snapshot.h"

struct nmt_symboliser {
    struct nmt_resolver *resolver;
    struct nmt_process_info *info;
    GArray *copied; /* by frame id: where its entries are in info->frames, once it has any */
};

/* Copies the modules, so that a module's ref is its index plus one. */
struct nmt_symboliser nmt_symboliser_begin(struct nmt_resolver *resolver,
                                           struct nmt_process_info *info);
void nmt_symboliser_end(struct nmt_symboliser *symboliser);

/* Fills in the site's frames, end and owner. */
void nmt_symbolise_site(struct nmt_symboliser *symboliser, uint32_t stack_id,
                        struct nmt_site_info *site);

/* The same for a stack from nmt_resolver_whole_function, with the line at which `exact_id` begins;
 * that may be 0. */
void nmt_symbolise_touch(struct nmt_symboliser *symboliser, uint32_t stack_id, uint32_t exact_id,
                         struct nmt_site_info *site);
