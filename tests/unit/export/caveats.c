/* What every format must say about figures that are missing or old. */
#include "base/clock.h"
#include "sample.h"

static const char *report_as(const char *format, const struct nmt_snapshot *snapshot,
                             enum nmt_weight weight)
{
    struct nmt_report_options options = {
        .scale = NMT_KIB, .weight = weight, .grouping = NMT_BY_NOTHING};
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);

    nmt_format_find(format, NULL)->write_report(stream, snapshot, &options);
    assert_int_equal(fclose(stream), 0);
    return freed_later(text);
}

static void malloc_is_zero_only_where_an_allocator_was_probed(void)
{
    static const struct {
        const char *format, *part;
        bool when_probed;
    } cases[] = {{"text", "malloc: 0KB #0", true},
                 {"text", "malloc: not measured", false},
                 {"json", "\"malloc_measured\": true", true},
                 {"json", "\"malloc_measured\": false", false},
                 {"openmetrics", "nmtrace_process_malloc_bytes", true},
                 {"folded", "[Thread]", false}};
    AUTO_SNAPSHOT *measured = sample_snapshot(NULL);

    FOR_EACH (row, cases) {
        AUTO_SNAPSHOT *sample = sample_snapshot(NULL);

        sample_process(sample)->total.malloc = (struct nmt_malloc_usage){0};
        unit_check_text(report_as(row->format, sample, NMT_WEIGHT_USUAL), row->part,
                        row->when_probed, __FILE__, __LINE__);
        g_array_set_size(sample_process(sample)->allocators, 0);
        unit_check_text(report_as(row->format, sample, NMT_WEIGHT_USUAL), row->part,
                        !row->when_probed, __FILE__, __LINE__);
        assert_contains(freed_later(render(AS_TEXT, measured, sample, DETAIL_AT(1))),
                        "malloc: not measured");
    }
}

static void resident_figures_that_are_old_say_so(void)
{
    static const char *const cases[][2] = {
        {"text", "read 9.000 s before it died, and RSS then rose by 1.0 GiB"},
        {"html", "read 9.000 s before it died"},
        {"perfetto", "read 9.000 s before it died"},
        {"json", "\"resident_stale\": true"},
        {"openmetrics", "resident_stale{pid=\"4242\",comm=\"server\"} 1"},
        {"folded", "server (old reading);"}};
    const struct nmt_category_info gap = {.name = nmt_category_names[NMT_CATEGORY_SINCE_READING],
                                          .usage.resident = NMT_GIB};
    AUTO_SNAPSHOT *fresh = sample_snapshot(NULL);
    AUTO_SNAPSHOT *stale = sample_snapshot(NULL);
    struct nmt_process_info *process = sample_process(stale);

    sample_process(fresh)->exited = process->exited = true;
    sample_process(fresh)->kernel.age = process->kernel.age = 9 * NMT_SECOND;
    sample_process(fresh)->kernel.rss = process->total.resident;
    process->kernel.rss = process->total.resident += NMT_GIB;
    g_array_append_val(process->categories, gap);
    FOR_EACH (row, cases) {
        assert_contains(report_as((*row)[0], stale, NMT_WEIGHT_RESIDENT), (*row)[1]);
        assert_lacks(report_as((*row)[0], fresh, NMT_WEIGHT_RESIDENT), (*row)[1]);
    }
    assert_contains(freed_later(render(AS_TEXT, fresh, stale, DETAIL_AT(1))),
                    "new snapshot: the resident figures");
}

int main(void)
{
    return RUN_TESTS(malloc_is_zero_only_where_an_allocator_was_probed,
                     resident_figures_that_are_old_say_so);
}
