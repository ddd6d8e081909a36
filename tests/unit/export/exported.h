/* Samples with timelines and several processes, and their exports as files. */
#pragma once

#include "base/clock.h"
#include "sample.h"

#define HOSTILE "#</script>\"';\\ {a=\"b\"}\n\x1b[2J\xe2\x80\xae\xe2\x80\xac\xf0\x9f\x90\x98 12"
#define HOSTILE_SHOWN "#</script>\"';\\ {a=\"b\"}\\x0a\\x1b[2J\\u202e\\u202c\xf0\x9f\x90\x98 12"
#define SAMPLE_MALLOC (KB(5140) + KB(1028) + 100)

/* The path of a file with `snapshot`, or with its changes since `old` unless that is NULL. */
static inline const char *export_weighed(const char *name, const struct nmt_snapshot *old,
                                         const struct nmt_snapshot *snapshot,
                                         enum nmt_weight weight)
{
    const struct nmt_format *format = nmt_format_find(name, NULL);
    struct nmt_report_options options = {.scale = NMT_GIB, .weight = weight};
    const char *path = scratch_path(formatted("export.%s", name));
    FILE *stream = fopen(path, "w");

    if (old) {
        struct nmt_diff *diff = nmt_diff_new(old, snapshot);

        format->write_diff(stream, diff, &options);
        nmt_diff_free(diff);
    } else {
        format->write_report(stream, snapshot, &options);
    }
    assert_int_equal(fclose(stream), 0);
    return path;
}

static inline const char *export(const char *name, const struct nmt_snapshot *snapshot)
{
    return export_weighed(name, NULL, snapshot, NMT_WEIGHT_USUAL);
}

static inline const char *export_text(const char *name, const struct nmt_snapshot *snapshot)
{
    return file_contents(export(name, snapshot), NULL);
}

/* Adds another of the sample's process. */
static inline struct nmt_process_info *add_sample_process(struct nmt_snapshot *snapshot,
                                                          uint32_t pid, const char *comm)
{
    AUTO_SNAPSHOT *other = sample_snapshot(NULL);
    struct nmt_process_info *process = nmt_process_info_ref(sample_process(other));

    process->pid = pid;
    process->comm = comm;
    g_ptr_array_add(snapshot->processes, process);
    return process;
}

/*
 * Intervals of a second. In the Nth, the category `name` holds N KiB of malloc blocks, and only
 * the first has Burst, with 1 MiB reserved and 4 KiB committed. Each counts two timed events.
 */
static inline void add_intervals(struct nmt_process_info *process, unsigned count, const char *name)
{
    for (uint64_t n = 1; n <= count; n++) {
        const struct nmt_group_info rows[] = {
            {name, {.resident = KB(2 * n), {.bytes = KB(n), .count = n}, {0}}},
            {"Burst", {.resident = 0, {0}, {KB(1024), KB(4), KB(4)}}}};
        struct nmt_interval_info interval = {
            .start = (n - 1) * NMT_SECOND,
            .end = n * NMT_SECOND,
            .total.malloc.peak_bytes = KB(10 * n),
            .activity.bands = {{2, 100, 0, 0}, {0}, {1, KB(200), 0, 0}},
            .activity.counts[NMT_TIMED_COMMIT] = 2,
            .row_count = n == 1 ? 2 : 1};

        for (uint32_t row = 0; row < interval.row_count; row++)
            nmt_usage_add(&interval.total, &rows[row].usage, +1);
        nmt_timeline_add(&process->timeline, &interval, rows);
    }
}

/* One of each kind, 2.5 ms long, at 1.000000001 s, 2.000000001 s... The last has lost its stack. */
static inline void add_timed_events(struct nmt_process_info *process, const char *name)
{
    for (unsigned kind = 0; kind < NMT_TIMED_KIND_COUNT; kind++) {
        const struct nmt_site_info *site = nmt_process_site(
            process, 1 + (kind == NMT_TIMED_STALL ? SAMPLE_SQLITE : SAMPLE_THREAD));
        bool is_lost = kind == NMT_TIMED_RELEASE;
        struct nmt_timed_info event = {.kind = kind,
                                       .end = is_lost ? NMT_END_LOST : NMT_END_ENTRY,
                                       .tid = 4243,
                                       .start = (kind + 1) * NMT_SECOND + 1,
                                       .duration = 2500000,
                                       .address = 0x7f0000001000,
                                       .bytes = KB(1024) << kind,
                                       .call = kind == NMT_TIMED_STALL ? "malloc" : "mmap",
                                       .thread = name,
                                       .category = name,
                                       .first_frame = site->first_frame,
                                       .frame_count = is_lost ? 0 : site->frame_count};

        g_array_append_val(process->timeline.events, event);
    }
}

/* The member at a path of keys and indices, joined by slashes. NULL if there is none. */
static inline json_t *json_at(json_t *value, const char *path)
{
    g_auto(GStrv) steps = g_strsplit(path, "/", -1);

    for (char **step = steps; *step; step++)
        value = json_is_array(value) ? json_array_get(value, g_ascii_strtoull(*step, NULL, 10))
                                     : json_object_get(value, *step);
    return value;
}

/* That member of each element whose member `key` is the text `wanted`, as compact JSON. */
static inline const char *json_column(json_t *array, const char *key, const char *wanted,
                                      const char *path)
{
    g_autoptr(json_t) column = json_array();

    for (size_t i = 0; i < json_array_size(array); i++) {
        json_t *element = json_array_get(array, i);
        json_t *member = json_at(element, path);

        if (g_strcmp0(json_string_value(json_at(element, key)), wanted) == 0)
            json_array_append(column, member ? member : json_null());
    }
    return freed_later(json_dumps(column, JSON_COMPACT | JSON_SORT_KEYS | JSON_REAL_PRECISION(15)));
}
