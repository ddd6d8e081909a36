#include "export/html.h"

#include "base/clock.h"
#include "base/text.h"
#include "export/html_table.h"
#include "sample.h"

#define DATA_START "<script id=\"data\" type=\"application/json\">"

/* The page of `snapshot`, or of its changes since `old` unless that is NULL. */
static const char *page_of(const struct nmt_snapshot *old, const struct nmt_snapshot *snapshot)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);

    if (old) {
        struct nmt_diff *diff = nmt_diff_new(old, snapshot);

        nmt_html_diff(stream, diff, &DETAIL_AT(1));
        nmt_diff_free(diff);
    } else {
        nmt_html_report(stream, snapshot, &DETAIL_AT(1));
    }
    assert_int_equal(fclose(stream), 0);
    return freed_later(text);
}

/* The data must reach its end tag without a '<', or a browser could see markup in it. */
static json_t *data_of(const char *page)
{
    const char *start = strstr(page, DATA_START) + strlen(DATA_START);
    const char *end = strchr(start, '<');
    json_t *data = json_loadb(start, (size_t)(end - start), 0, NULL);

    assert_true(g_str_has_prefix(end, "</script>"));
    assert_non_null(data);
    for (const char *next = start; next < end; next++)
        assert_in_range((uint8_t)*next, 1, INT8_MAX);
    return data;
}

static size_t row_count(const json_t *table)
{
    return (size_t)json_integer_value(json_object_get(table, "rows"));
}

static json_t *cell(const json_t *table, size_t row, const char *column)
{
    const json_t *columns = json_object_get(table, "columns");
    const json_t *cells = json_object_get(columns, column);

    if (json_is_string(cells))
        cells = json_object_get(columns, json_string_value(cells));
    assert_true(row < row_count(table));
    assert_true(json_array_size(cells) == 1 || json_array_size(cells) == row_count(table));
    return json_array_get(cells, row % json_array_size(cells));
}

static json_t *process_table(const json_t *data, const char *column)
{
    return cell(cell(json_object_get(data, "root"), 0, "processes:table"), 0, column);
}

/* With so few values, many columns are constant or equal, and many only nearly so. */
static void every_cell_arrives_however_its_column_is_shortened(void)
{
    static const uint64_t values[] = {1, 11, 111};
    static const char *const names[] = {"a", "b", "c", "d"};

    FOR_ROUNDS (2000) {
        uint64_t cells[4][G_N_ELEMENTS(names)];
        size_t rows = random_below(G_N_ELEMENTS(cells) + 1);
        g_autofree char *text = NULL;
        size_t size;
        FILE *stream = open_memstream(&text, &size);
        struct nmt_html_document document;
        struct nmt_html_table root = nmt_html_begin(&document, stream);
        struct nmt_html_table table = nmt_html_open(&root, "inner");

        for (size_t row = 0; row < rows; row++) {
            nmt_html_row(&table);
            for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
                nmt_html_number(&table, names[i], cells[row][i] = RANDOM_ELEMENT(values));
        }
        nmt_html_close(&table);
        nmt_html_end(&root);
        assert_int_equal(fclose(stream), 0);
        g_autoptr(json_t) data = json_loads(text, 0, NULL);
        const json_t *inner = cell(json_object_get(data, "root"), 0, "inner:table");
        assert_int_equal(row_count(inner), rows);
        for (size_t row = 0; row < rows; row++)
            for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
                assert_int_equal(
                    json_integer_value(cell(inner, row, formatted("%s:plain", names[i]))),
                    cells[row][i]);
    }
}

static void any_name_arrives_as_its_printable_text(void)
{
    static const char *const pieces[] = {"</script>",
                                         "<!--",
                                         "<script>",
                                         "\"",
                                         "\\",
                                         "\n",
                                         "\x1b",
                                         "\xff",
                                         "&lt;",
                                         "\xe2\x80\xa8",
                                         "\xc3\xa9",
                                         ";",
                                         "\xf0\x9f\x90\x8d",
                                         "a"};

    FOR_ROUNDS (100) {
        const char *name = formatted("%s%s%s", RANDOM_ELEMENT(pieces), RANDOM_ELEMENT(pieces),
                                     RANDOM_ELEMENT(pieces));
        AUTO_SNAPSHOT *snapshot = sample_snapshot(name);
        g_autoptr(json_t) data = data_of(page_of(random_below(2) ? snapshot : NULL, snapshot));
        json_int_t index =
            json_integer_value(cell(process_table(data, "frames:table"), 0, "function:text"));

        assert_string_equal(
            json_string_value(json_array_get(json_object_get(data, "strings"), (size_t)index)),
            freed_later(nmt_text_printable(name)));
    }
}

static void a_long_timeline_is_thinned_and_keeps_its_end_and_its_peak(void)
{
    AUTO_SNAPSHOT *snapshot = sample_snapshot(NULL);
    json_int_t peak = 0;

    for (uint64_t second = 0; second < 5000; second++) {
        struct nmt_group_info row = {"Cache", {.resident = second}};
        struct nmt_interval_info interval = {.start = second * NMT_SECOND,
                                             .end = (second + 1) * NMT_SECOND,
                                             .total = row.usage,
                                             .row_count = 1};

        interval.total.malloc.peak_bytes = second == 1234 ? 777 : 1;
        nmt_timeline_add(&sample_process(snapshot)->timeline, &interval, &row);
    }
    g_autoptr(json_t) data = data_of(page_of(NULL, snapshot));
    const json_t *intervals = process_table(data, "intervals:table");
    size_t count = row_count(intervals);
    assert_in_range(count, 300, 600);
    assert_int_equal(json_integer_value(cell(intervals, count - 1, "resident:plain")), 4999);
    for (size_t i = 0; i < count; i++)
        peak = MAX(peak, json_integer_value(cell(intervals, i, "peak:plain")));
    assert_int_equal(peak, 777);
}

static void a_vanished_site_names_the_frames_of_the_old_snapshot(void)
{
    AUTO_SNAPSHOT *old = sample_snapshot(NULL);
    AUTO_SNAPSHOT *new = later_sample_snapshot();
    g_autoptr(json_t) data = data_of(page_of(old, new));
    const json_t *sites = process_table(data, "sites:table");
    const json_t *sides = process_table(data, "siteSides:table");

    assert_true(json_is_false(cell(sites, 0, "hasOldFrames:plain")));
    assert_true(json_is_true(cell(sites, 1, "hasOldFrames:plain")));
    assert_int_equal(json_integer_value(cell(sides, 2, "malloc:plain")), KB(1028));
    assert_int_equal(json_integer_value(cell(sides, 3, "malloc:plain")), 0);
}

static void stacks_arrive_whole_with_few_frames_and_with_many(void)
{
    FOR_ROUNDS (6) {
        AUTO_SNAPSHOT *snapshot = sample_snapshot(NULL);
        struct nmt_process_info *process = sample_process(snapshot);
        struct nmt_frame_info frame = {.function = "padding"};
        guint frames = UINT16_MAX - 1 + (guint)random_below(4);
        size_t size;

        while (process->frames->len < frames)
            g_array_append_val(process->frames, frame);
        g_array_index(process->stack_frames, uint32_t, 0) = frames - 1;
        g_autoptr(json_t) data = data_of(page_of(NULL, snapshot));
        const json_t *packed = process_table(data, "stacks:packed");
        size_t width = (size_t)json_integer_value(json_array_get(packed, 0));
        g_autofree uint8_t *bytes =
            g_base64_decode(json_string_value(json_array_get(packed, 1)), &size);

        assert_int_equal(size, width * process->stack_frames->len);
        for (guint i = 0; i < process->stack_frames->len; i++) {
            uint32_t index = 0;

            for (size_t k = 0; k < width; k++)
                index |= (uint32_t)bytes[i * width + k] << (8 * k);
            assert_int_equal(index, g_array_index(process->stack_frames, uint32_t, i));
        }
    }
}

int main(void)
{
    return RUN_TESTS(every_cell_arrives_however_its_column_is_shortened,
                     any_name_arrives_as_its_printable_text,
                     a_long_timeline_is_thinned_and_keeps_its_end_and_its_peak,
                     a_vanished_site_names_the_frames_of_the_old_snapshot,
                     stacks_arrive_whole_with_few_frames_and_with_many);
}
