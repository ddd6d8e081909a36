/* What the exports with stacks share: printable frames, and sites that add up to the total. */
#pragma once

#include "snapshot/snapshot.h"

/*
 * A new GArray of struct nmt_site_info: the process's sites, and for each category one with no
 * frames that holds what they do not, such as memory from before the attach.
 */
GArray *nmt_stacks_sites(const struct nmt_process_info *process);

/* The text of a made-up outermost frame that says why there are no more; NULL for a whole stack. */
const char *nmt_stacks_ending(const struct nmt_site_info *site);

/* A new printable string: its function, or else its module and offset, or else its address. */
char *nmt_stacks_frame_name(const struct nmt_process_info *process,
                            const struct nmt_frame_info *frame);

/* A new printable string: the site's category in brackets, to stand as a frame. */
char *nmt_stacks_category_name(const struct nmt_process_info *process,
                               const struct nmt_site_info *site);
