/* What every format must say about figures that are missing or old. */
#include "sample.h"

static const char *report_as(const char *format, const struct nmt_snapshot *snapshot)
{
    struct nmt_report_options options = {.scale = NMT_KIB, .grouping = NMT_BY_NOTHING};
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
        unit_check_text(report_as(row->format, sample), row->part, row->when_probed, __FILE__,
                        __LINE__);
        g_array_set_size(sample_process(sample)->allocators, 0);
        unit_check_text(report_as(row->format, sample), row->part, !row->when_probed, __FILE__,
                        __LINE__);
        assert_contains(freed_later(render(AS_TEXT, measured, sample, DETAIL_AT(1))),
                        "malloc: not measured");
    }
}

int main(void)
{
    return RUN_TESTS(malloc_is_zero_only_where_an_allocator_was_probed);
}
