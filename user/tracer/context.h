/* What all the processes of one trace share. */
#pragma once

#include <sys/types.h>

#include "base/arithmetic.h"
#include "classify/classifier.h"
#include "tracer/images.h"
#include "unwind/memo.h"

struct nmt_trace_options {
    enum nmt_level level;
    GArray *rules; /* the user's, or NULL */
    uint64_t depth;
    uint64_t stack_bytes;
    uint64_t ring_bytes;
    uint64_t max_blocks; /* these two for each process */
    uint64_t max_sites;
    double max_overhead; /* percent of one core; 0 only warns */
    bool frame_pointers;
    bool follow;
    bool libc_mappings;
    bool perf_uprobes;
    bool avoid_return_probes;
    bool no_memo;
    /* Optional. Hears each warning as it arises; the snapshot has them all too. */
    void (*warn)(pid_t pid, const char *warning);
};

#define NMT_DEFAULT_TRACE_OPTIONS                                                                  \
    ((struct nmt_trace_options){.level = NMT_LEVEL_DETAIL,                                         \
                                .depth = 64,                                                       \
                                .stack_bytes = 128 * NMT_KIB,                                      \
                                .ring_bytes = 32 * NMT_MIB,                                        \
                                .max_blocks = 50000000,                                            \
                                .max_sites = 250000})

struct nmt_context {
    struct nmt_trace_options options;
    struct nmt_classifier *classifier;
    struct nmt_images *images;
    struct nmt_memo *memo; /* NULL without a kernel to remember for */
    uint64_t started;
};

void nmt_context_init(struct nmt_context *context, const struct nmt_trace_options *options,
                      uint64_t now);
void nmt_context_clear(struct nmt_context *context);

/* Seconds into the trace. */
double nmt_context_elapsed(const struct nmt_context *context, uint64_t time);
