/* Naming a stored process from debug files that were not at hand when it was traced. */
#pragma once

#include "binary/image.h"
#include "snapshot/snapshot.h"

/* What one of the process's modules lacks. */
struct nmt_lack {
    uint32_t functions; /* these two count frames */
    uint32_t lines;
    uint32_t holders; /* census groups */
};

/* A new array, by module. */
struct nmt_lack *nmt_renaming_lacks(const struct nmt_process_info *process);

/* `images` is by module, with NULL for those that stay as they are. The process must not be shared.
 */
void nmt_renaming_apply(struct nmt_process_info *process, struct nmt_image *const *images);
