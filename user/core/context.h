/* What all the processes of one trace share. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/filter.h"
#include "census/census.h"
#include "classify/classifier.h"
#include "core/meter.h"
#include "unwind/memo.h"

struct nmt_trace_options {
    enum nmt_level level;
    GArray *rules;                        /* the user's, or NULL */
    const char *const *debug_directories; /* NULL-terminated; borrowed, or NULL */
    uint64_t depth;
    uint64_t stack_bytes;
    uint64_t ring_bytes;
    uint64_t max_blocks; /* these two for each process */
    uint64_t max_sites;
    double max_overhead; /* percent of one core; 0 only warns, or is the level's default */
    bool is_hurried;     /* level sampled has only seconds, so it takes more censuses */
    uint64_t interval;   /* of the timeline */
    uint64_t stall_threshold;
    uint64_t rss_alarm;       /* 0 for none */
    struct nmt_filter filter; /* for a trace of the system; borrowed */
    const GArray *more_pids;  /* pid_t: to take with the first; borrowed, or NULL */
    bool is_service;          /* all processes are one target */
    /* The probes go at these, whatever the tracer is doing; 0 and NULL for none. */
    uint64_t duration;
    const sigset_t *ending_signals; /* blocked in every thread, and left pending for the caller */
    bool may_fork_guard;            /* only a program that has no threads yet should allow it */
    bool hands_out_ticks;           /* see nmt_tracer_take_tick */
    struct nmt_census_options census;
    bool frame_pointers;
    bool follow;
    bool libc_mappings;
    bool perf_uprobes;
    bool avoid_return_probes;
    bool no_memo;
    /* Optional. Hears each warning as it arises, with pid 0 for the whole trace. Snapshots have
     * them too. */
    void (*warn)(pid_t pid, const char *warning);
};

#define NMT_DEFAULT_TRACE_OPTIONS                                                                  \
    ((struct nmt_trace_options){.level = NMT_LEVEL_DETAIL,                                         \
                                .depth = 64,                                                       \
                                .interval = NMT_SECOND,                                            \
                                .stall_threshold = NMT_MILLISECOND,                                \
                                .stack_bytes = 128 * NMT_KIB,                                      \
                                .ring_bytes = 32 * NMT_MIB,                                        \
                                .max_blocks = 50000000,                                            \
                                .max_sites = 250000})

struct nmt_context {
    struct nmt_trace_options options;
    const struct nmt_meter *first_meter; /* that of options.level */
    const struct nmt_meter *meter;       /* the same, or its fallback */
    struct nmt_rulebook *rulebook;
    struct nmt_memo *memo; /* NULL if no BPF is loaded, as in tests */
    uint64_t started;
    int64_t started_wall; /* microseconds since the epoch */
    char *host;           /* these two are NULL in tests */
    char *kernel;
    uint64_t programs; /* how many sets of tables there have been */
    bool is_system;
    bool inexact;        /* for every process */
    GPtrArray *warnings; /* that hold for every process */
    uint64_t forgotten;  /* exited children whose tables there was no room to keep */
};

void nmt_context_init(struct nmt_context *context, const struct nmt_trace_options *options,
                      uint64_t now);
void nmt_context_clear(struct nmt_context *context);

void nmt_context_warn(struct nmt_context *context, const char *format, ...) G_GNUC_PRINTF(2, 3);

static inline bool nmt_context_measures(const struct nmt_context *context, enum nmt_figure figure)
{
    return context->meter->figures & figure;
}

/* Level sampled with nobody waiting for it: the tracer leaves its time to the censuses. */
static inline bool nmt_context_is_frugal(const struct nmt_context *context)
{
    return nmt_context_measures(context, NMT_FIGURE_SAMPLES) && !context->options.is_hurried;
}

/* Blocks that a trace has seen give the groups their sites. */
static inline struct nmt_census_options
nmt_context_census_options(const struct nmt_context *context)
{
    struct nmt_census_options options = context->options.census;

    options.keeps_blocks = nmt_context_measures(context, NMT_FIGURE_BLOCKS | NMT_FIGURE_SAMPLES);
    return options;
}

/* Whether every process on the host is traced, and probes are placed in files for them all. */
static inline bool nmt_context_traces_all(const struct nmt_context *context)
{
    return context->is_system && nmt_filter_is_empty(&context->options.filter);
}

/* Seconds into the trace. */
double nmt_context_elapsed(const struct nmt_context *context, uint64_t time);
