/* Copying a resolver's modules and frames into a snapshot, for core/naming.h to finish. */
#pragma once

#include "core/naming.h"
#include "core/resolver.h"

struct nmt_symboliser {
    struct nmt_resolver *resolver;
    struct nmt_process_info *info;
    GArray *unnamed; /* struct nmt_unnamed_frame */
    GArray *copied;  /* uint32_t by frame id: its index in those plus one, or 0 */
};

/* Copies the modules, so that a module's ref is its index plus one. */
struct nmt_symboliser nmt_symboliser_begin(struct nmt_resolver *resolver,
                                           struct nmt_process_info *info);
struct nmt_unnamed nmt_symboliser_end(struct nmt_symboliser *symboliser);

/* Fills in the site's frames, end and owner. */
void nmt_symbolise_site(struct nmt_symboliser *symboliser, uint32_t stack_id,
                        struct nmt_site_info *site);

/* The same for a stack from nmt_resolver_whole_function, with the line at which `exact_id` begins;
 * that may be 0. */
void nmt_symbolise_touch(struct nmt_symboliser *symboliser, uint32_t stack_id, uint32_t exact_id,
                         struct nmt_site_info *site);
