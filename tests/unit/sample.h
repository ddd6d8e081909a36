/* A small snapshot with a row in every table, and the reports of any snapshot as strings. */
#pragma once

#include <jansson.h>

#include "export/report.h"
#include "unit.h"

#define KB(count) ((count)*NMT_KIB)

/* Each category has one site, with the same index and usage. */
enum sample_row {
    SAMPLE_SQLITE,
    SAMPLE_THREAD,
    SAMPLE_CACHE,
    SAMPLE_BURST, /* all freed, after a peak of 3 MiB */
    SAMPLE_TINY,  /* 100 bytes */
    SAMPLE_ROW_COUNT
};

/* Where a text comes from the target or a file, it is `name` unless that is NULL. */
struct nmt_snapshot *sample_snapshot(const char *name);

static inline struct nmt_process_info *sample_process(const struct nmt_snapshot *snapshot)
{
    return snapshot->processes->pdata[0];
}

static inline struct nmt_site_info *sample_site(const struct nmt_snapshot *snapshot,
                                                enum sample_row row)
{
    return &g_array_index(sample_process(snapshot)->sites, struct nmt_site_info, row);
}

/* Also sets the figures that the level measures. The sample starts at level detail. */
void sample_set_level(struct nmt_snapshot *snapshot, enum nmt_level level);

/* The sample some time later: SQLite has 11 KiB more in 2 blocks, and Cache's site is gone. */
struct nmt_snapshot *later_sample_snapshot(void);

enum report_format {
    AS_TEXT,
    AS_JSON
};

/* The report of `snapshot`, or its changes since `old` unless that is NULL. A new string. */
char *render(enum report_format format, const struct nmt_snapshot *old,
             const struct nmt_snapshot *snapshot, struct nmt_report_options options);

#define DETAIL_AT(unit)                                                                            \
    ((struct nmt_report_options){.scale = (unit), .detail = true, .grouping = NMT_BY_NOTHING})

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)
#define AUTO_SNAPSHOT __attribute__((cleanup(sample_clear))) struct nmt_snapshot
void sample_clear(struct nmt_snapshot **snapshot);
