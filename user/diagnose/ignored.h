/* The functions, types and modules that a check is to spare. */
#pragma once

#include "diagnose/own_code.h"

typedef struct nmt_ignored nmt_ignored_t;

/* Borrows the globs, of which there may be none. */
nmt_ignored_t *nmt_ignored_new(const GPtrArray *globs);
void nmt_ignored_free(nmt_ignored_t *ignored);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(nmt_ignored_t, nmt_ignored_free)

/* In these two, `ignored` may be NULL. So may `name`. */
bool nmt_ignores_name(nmt_ignored_t *ignored, const char *name);
/*
 * A function counts anywhere in the stack. A module does only from the allocator's caller out to
 * the user's own code, since the C library is at the bottom of every stack.
 */
bool nmt_ignores_site(nmt_ignored_t *ignored, const struct nmt_process_info *process,
                      const struct nmt_site_info *site, uint32_t own_depth);

/* Whether the glob with this index has matched anything so far. */
bool nmt_ignored_has_matched(const nmt_ignored_t *ignored, guint index);
