#include "sample.h"

#include "base/clock.h"
#include "snapshot/version_1.h"

#define STACK_START 0x7f1000000000
#define OWN(text) (name ? name : (text))

static const struct nmt_category_info rows[SAMPLE_ROW_COUNT] = {
    {"SQLite", {.resident = KB(5096), {KB(5140), 4936, KB(6200), 5011, 9000, KB(9999)}, {0}}, 0},
    {"Thread", {.resident = KB(132), {0}, {KB(8196), KB(8192), KB(8192)}}, 0},
    {"Cache", {.resident = KB(100), {KB(1028), 19184, KB(1028), 19184, 19184, KB(1028)}, {0}}, 0},
    {"Burst", {.resident = 0, {0, 0, KB(3072), 3, 3, KB(3072)}, {0}}, 0},
    {"Tiny", {.resident = 100, {100, 1, 300, 3, 3, 300}, {0}}, 0}};

static void add_code(struct nmt_process_info *process, const char *name)
{
    const struct nmt_module_info modules[] = {
        {OWN("/lib/libsqlite3.so.0"), OWN("libsqlite3.so.0"), OWN("c0ffee"), 0x7fac3e400000},
        {"/bin/server", "server", NULL, 0x550000000000}};
    const struct nmt_frame_info frames[] = {
        {0x7fac3e443ce2, OWN("sqlite3Malloc"), NULL, 0x42, 1, 0, false, false, 0},
        {0x550000001100, "spawn", OWN("pool.c"), 0, 2, 7, true, false, 0},
        {0x550000001200, "cache_put", NULL, 0x10, 2, 0, false, false, 0},
        {0x550000001300, NULL, NULL, 0, 2, 0, false, false, 0},
        {0x1400, NULL, NULL, 0, 0, 0, false, false, 0},
        {0x550000001100, "main", "main.c", 0x20, 2, 30, false, false, 0}};

    g_array_append_vals(process->modules, modules, G_N_ELEMENTS(modules));
    g_array_append_vals(process->frames, frames, G_N_ELEMENTS(frames));
}

static void add_row(struct nmt_process_info *process, uint32_t row, const char *name)
{
    const uint32_t stack[] = {row, SAMPLE_ROW_COUNT};
    struct nmt_category_info category = rows[row];
    struct nmt_site_info site = {.kind = row == SAMPLE_THREAD ? NMT_SITE_MMAP : NMT_SITE_MALLOC,
                                 .origin = NMT_ORIGIN_BUILTIN,
                                 .end = row == SAMPLE_TINY ? NMT_END_DEPTH : NMT_END_ENTRY,
                                 .trend =
                                     row == SAMPLE_CACHE ? NMT_TREND_GROWING : NMT_TREND_FILLED,
                                 .category = row,
                                 .owner_ref = row == SAMPLE_SQLITE ? 1 : 2,
                                 .first_frame = process->stack_frames->len,
                                 .frame_count = G_N_ELEMENTS(stack),
                                 .usage = category.usage,
                                 .growth = row == SAMPLE_CACHE ? 2048 : -1};

    category.name = OWN(category.name);
    g_array_append_vals(process->stack_frames, stack, G_N_ELEMENTS(stack));
    g_array_append_val(process->categories, category);
    g_array_append_val(process->sites, site);
    nmt_usage_add(&process->total, &category.usage, +1);
}

void sample_set_level(struct nmt_snapshot *snapshot, enum nmt_level level)
{
    snapshot->level = level;
    snapshot->figures = nmt_version_1_figures(level);
}

struct nmt_snapshot *sample_snapshot(const char *name)
{
    struct nmt_snapshot *snapshot = nmt_snapshot_new();
    struct nmt_process_info *process = nmt_process_info_new();
    const char *texts[] = {OWN("attached late"), "glibc"};
    struct nmt_part_info part = {STACK_START + KB(4), STACK_START + KB(8196), SAMPLE_THREAD + 1};
    struct nmt_region_info region = {.start = STACK_START,
                                     .end = part.end,
                                     .committed = KB(8192),
                                     .resident = KB(132),
                                     .path = name,
                                     .kind = NMT_MAPPING_STACK,
                                     .category = SAMPLE_THREAD,
                                     .site_ref = part.site_ref,
                                     .part_count = 1};
    struct nmt_group_info group = {OWN("worker (4243)"), rows[SAMPLE_CACHE].usage};

    sample_set_level(snapshot, NMT_LEVEL_DETAIL);
    snapshot->time = INT64_C(1700000000) * G_USEC_PER_SEC;
    snapshot->duration = 30 * NMT_SECOND;
    snapshot->host = OWN("example");
    snapshot->kernel = "6.1.0";
    g_ptr_array_add(snapshot->processes, process);
    process->pid = 4242;
    process->comm = process->cmdline = OWN("server");
    process->exact = true;
    process->lost_stacks = 5;
    process->kernel = (struct nmt_kernel_info){.known = true, .threads = 2, .cgroup = OWN("/app")};
    struct nmt_heap_info *heap = nmt_schema_append(&nmt_heap_schema, process->heaps);
    *heap = (struct nmt_heap_info){NMT_HEAP_READ, 1, KB(6200), KB(300),
                                   KB(200),       0, "glibc",  .classes = heap->classes};
    process->total.malloc.peak_bytes = KB(9120);
    process->total.malloc.peak_count = 80112;
    process->total.mmap.peak_committed = KB(8192);
    add_code(process, name);
    for (uint32_t row = 0; row < SAMPLE_ROW_COUNT; row++)
        add_row(process, row, name);
    g_array_append_val(process->warnings, texts[0]);
    g_array_append_val(process->allocators, texts[1]);
    g_array_append_val(process->parts, part);
    g_array_append_val(process->regions, region);
    g_array_append_val(process->threads, group);
    group.name = "up to 64 bytes";
    g_array_append_val(process->sizes, group);
    return snapshot;
}

static void change_row(struct nmt_snapshot *snapshot, enum sample_row row,
                       const struct nmt_usage *change, int sign)
{
    struct nmt_process_info *process = sample_process(snapshot);

    nmt_usage_add(&sample_site(snapshot, row)->usage, change, sign);
    nmt_usage_add(&g_array_index(process->categories, struct nmt_category_info, row).usage, change,
                  sign);
    nmt_usage_add(&process->total, change, sign);
}

struct nmt_snapshot *later_sample_snapshot(void)
{
    struct nmt_snapshot *snapshot = sample_snapshot(NULL);

    change_row(snapshot, SAMPLE_SQLITE, &(struct nmt_usage){.malloc = {KB(11), 2}}, +1);
    change_row(snapshot, SAMPLE_CACHE, &rows[SAMPLE_CACHE].usage, -1);
    g_array_remove_index(sample_process(snapshot)->sites, SAMPLE_CACHE);
    return snapshot;
}

void sample_clear(struct nmt_snapshot **snapshot)
{
    nmt_snapshot_free(*snapshot);
}

char *render(enum report_format format, const struct nmt_snapshot *old,
             const struct nmt_snapshot *snapshot, struct nmt_report_options options)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);

    if (old) {
        struct nmt_diff *diff = nmt_diff_new(old, snapshot);

        (format == AS_TEXT ? nmt_text_diff : nmt_json_diff)(stream, diff, &options);
        nmt_diff_free(diff);
    } else {
        (format == AS_TEXT ? nmt_text_report : nmt_json_report)(stream, snapshot, &options);
    }
    assert_int_equal(fclose(stream), 0);
    assert_int_equal(strlen(text), size);
    return text;
}
