/* A process over time. Times are nanoseconds since the trace began. */
#pragma once

#include <glib.h>

#include "base/usage.h"

/* A named row: of --by, or a category in an interval. */
struct nmt_group_info {
    const char *name;
    struct nmt_usage usage;
};

/*
 * Usage is that at `end`, but its peaks are the highest within the interval. Where one interval
 * starts later than the last ended, nothing changed between them, or no tracer was running.
 * The total's resident is RSS at `end`; that of the rows is from the last reading before it.
 */
struct nmt_interval_info {
    uint64_t start;
    uint64_t end;
    struct nmt_usage total;
    struct nmt_activity activity;
    uint32_t first_row; /* its categories, in `rows` */
    uint32_t row_count;
};

struct nmt_timed_info {
    uint8_t kind;
    uint8_t end; /* of its stack */
    uint32_t tid;
    uint64_t start;
    uint64_t duration;
    uint64_t address;
    uint64_t bytes;
    const char *call; /* "malloc" for any new block, "realloc", or a system call's name */
    const char *thread;
    const char *category;
    uint32_t first_frame; /* into the process's `stack_frames`, as for a site */
    uint32_t frame_count;
};

/* Its strings belong to whoever holds it. */
struct nmt_timeline {
    GArray *intervals; /* struct nmt_interval_info, in order */
    GArray *rows;      /* struct nmt_group_info */
    GArray *events;    /* struct nmt_timed_info, in the order they ended */
};

struct nmt_timeline nmt_timeline_new(void);
void nmt_timeline_clear(struct nmt_timeline *timeline);

static inline const struct nmt_interval_info *
nmt_timeline_interval(const struct nmt_timeline *timeline, guint index)
{
    return &g_array_index(timeline->intervals, struct nmt_interval_info, index);
}

static inline const struct nmt_group_info *
nmt_interval_row(const struct nmt_timeline *timeline, const struct nmt_interval_info *interval,
                 uint32_t index)
{
    return &g_array_index(timeline->rows, struct nmt_group_info, interval->first_row + index);
}

/* Appends an interval with `interval->row_count` rows. */
void nmt_timeline_add(struct nmt_timeline *timeline, const struct nmt_interval_info *interval,
                      const struct nmt_group_info *rows);

/* Appends an interval of another timeline, with its rows' names copied into `strings`. */
void nmt_timeline_copy(struct nmt_timeline *timeline, GStringChunk *strings,
                       const struct nmt_timeline *source, guint index);

/* Merges neighbours, so that at most `most` are left. Peaks and activity survive. */
void nmt_timeline_thin(struct nmt_timeline *timeline, guint most);

/* The sum over the size bands. */
struct nmt_traffic nmt_activity_traffic(const struct nmt_activity *activity);

/* Raises the peaks of `usage` to those of an earlier stretch of time. */
void nmt_usage_keep_peaks(struct nmt_usage *usage, const struct nmt_usage *earlier);
