#include "session/defaults.h"

/* Without allocator probes there are far fewer events. */
#define SYSTEM_RING_BYTES (16 * NMT_MIB)
#define BURSTS_PERCENT 1

struct nmt_trace_options nmt_defaults_begin(void)
{
    struct nmt_trace_options options = NMT_DEFAULT_TRACE_OPTIONS;

    options.level = NMT_LEVEL_COUNT;
    options.ring_bytes = 0;
    return options;
}

void nmt_defaults_complete(struct nmt_trace_options *options, bool is_system)
{
    if (options->level == NMT_LEVEL_COUNT)
        options->level = is_system ? NMT_LEVEL_PAGES : NMT_DEFAULT_TRACE_OPTIONS.level;
    if (nmt_meters[options->level]->figures & NMT_FIGURE_SAMPLES) {
        options->max_overhead = options->max_overhead > 0 ? options->max_overhead : BURSTS_PERCENT;
        options->census.is_wanted |= !is_system;
    }
    if (!options->ring_bytes)
        options->ring_bytes =
            is_system && !(nmt_meters[options->level]->figures & NMT_FIGURE_BLOCKS)
                ? SYSTEM_RING_BYTES
                : NMT_DEFAULT_TRACE_OPTIONS.ring_bytes;
}

bool nmt_level_is_traced(unsigned level)
{
    return level < NMT_LEVEL_COUNT && nmt_meters[level]->figures & NMT_FIGURE_HISTORY;
}
