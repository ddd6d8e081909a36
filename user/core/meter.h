/* The meter seam: how one level turns events into figures, and which figures those are. */
#pragma once

#include <stddef.h>

#include "base/usage.h"
#include "records.h"

struct nmt_process;
struct nmt_process_info;

struct nmt_meter {
    /* enum nmt_figure. The source probes allocators for BLOCKS, and samples faults for TOUCHES. */
    uint32_t figures;
    /* The cheaper meter that takes over past --max-overhead, or NULL if this one has no budget. */
    const struct nmt_meter *fallback;
    /* The rest are optional. Returns false for an event that is not of this meter. */
    bool (*take_event)(struct nmt_process *process, const struct nmt_event *event, size_t size);
    /* Warns of what its figures cannot show for this process. */
    void (*add_caveats)(const struct nmt_process *process, struct nmt_process_info *info);
};

/* Those of base/levels.h. */
extern const struct nmt_meter *const nmt_meters[NMT_LEVEL_COUNT];

enum nmt_level nmt_meter_level(const struct nmt_meter *meter);
