/* A process's heaps and its census, into its snapshot. */
#pragma once

#include "core/process.h"

struct nmt_site_copier {
    /* The ref that the site has in the snapshot, or 0 if it is left out. */
    uint32_t (*copy)(void *data, uint32_t id);
    void *data;
};

void nmt_freeze_heap(const struct nmt_process *process, const struct nmt_site_copier *copier,
                     struct nmt_process_info *info);
