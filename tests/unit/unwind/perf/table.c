#include "unwind/perf/table.h"

#include <inttypes.h>

#include "unit.h"

#define ADDRESSES 64
#define MOST_LINES 24

static void feed(struct nmt_perf_table *table, const char *text, uint64_t after, uint64_t by)
{
    nmt_perf_table_feed(table, text, strlen(text), (struct nmt_perf_window){after, by});
}

static const char *name_at(const struct nmt_perf_table *table, uint64_t address, uint64_t time)
{
    const struct nmt_perf_entry *entry = nmt_perf_table_at(table, address, time);

    return or_none(entry ? entry->name : NULL);
}

static void lines_are_read_as_runtimes_write_them(void)
{
    static const struct {
        const char *text;
        const char *name;
        uint64_t malformed;
    } rows[] = {{"1a00 20 f\n", "f", 0},
                {"0x1A00 0X20 void [a] B::c(int32)\n", "void [a] B::c(int32)", 0},
                {"\r\n\n  00001a00\t20   f g \r\n", "f g", 0},
                {"1a00 20 unfinished", "(none)", 0},
                {"1a00 10 ends just before\n", "(none)", 0},
                {"1a00 0 empty\n", "(none)", 0},
                {"1a00 20 f\n1a00 20\n", "(none)", 0},
                {"1a00 20 f\n1a00 8 the start of f is reused\n", "(none)", 0},
                {"1a00 20 f\nits second line\n", "f", 1},
                {"1a00 20x f\n", "(none)", 1},
                {"1a00 -20 f\n", "(none)", 1},
                {"10000000000001a00 20 f\n", "(none)", 1},
                {"0 7fffffffffff everything\n", "(none)", 1},
                {"ffffffffffffffff 2000 wraps\n", "(none)", 1}};

    FOR_EACH (row, rows) {
        struct nmt_perf_table *table = nmt_perf_table_new();

        feed(table, row->text, 0, 1);
        assert_string_equal(name_at(table, 0x1a10, 1), row->name);
        assert_int_equal(table->malformed, row->malformed);
        nmt_perf_table_free(table);
    }
}

static void an_endless_name_is_dropped_and_still_replaces(void)
{
    struct nmt_perf_table *table = nmt_perf_table_new();

    feed(table, formatted("10 10 f\n10 10 %0100000d\n20 10 g\n", 0), 0, 1);
    assert_string_equal(name_at(table, 0x10, 1), "(none)");
    assert_string_equal(name_at(table, 0x20, 1), "g");
    assert_in_range(table->bytes, 1, 1000);
    nmt_perf_table_free(table);
}

static void a_reused_address_has_no_name_while_the_order_is_unknown(void)
{
    struct nmt_perf_table *table = nmt_perf_table_new();

    feed(table, "10 10 old\n", 100, 200);
    assert_string_equal(name_at(table, 0x10, 99), "(none)");
    assert_string_equal(name_at(table, 0x10, 150), "old");
    feed(table, "10 10 old\n", 200, 300);
    assert_string_equal(name_at(table, 0x10, 250), "old");
    feed(table, "10 10 new\n", 300, 400);
    assert_string_equal(name_at(table, 0x10, 350), "(none)");
    assert_string_equal(name_at(table, 0x10, 400), "new");
    nmt_perf_table_free(table);
}

static void feed_in_pieces(struct nmt_perf_table *table, GString *text,
                           struct nmt_perf_window written)
{
    for (size_t done = 0, size; done < text->len; done += size) {
        size = 1 + random_below(text->len - done);
        nmt_perf_table_feed(table, text->str + done, size, written);
    }
    g_string_truncate(text, 0);
}

/* Line N is written at time N. `live` has, for each time and address, the line of its code or 0. */
static void write_line(uint8_t live[][ADDRESSES], uint8_t line, GString *text)
{
    uint64_t start = random_below(ADDRESSES);
    uint64_t end = start + 1 + random_below(MIN(ADDRESSES - start, 12));

    memcpy(live[line], live[line - 1], ADDRESSES);
    for (uint64_t taken = start; taken < end; taken++)
        for (unsigned other = 0; other < ADDRESSES; other++)
            if (live[line - 1][other] == live[line - 1][taken])
                live[line][other] = 0;
    memset(live[line] + start, line, end - start);
    g_string_append_printf(text, "%" PRIx64 " %" PRIx64 " %d\n", start, end - start, line);
}

static void no_code_that_ran_ever_gets_another_name(void)
{
    FOR_ROUNDS (500) {
        struct nmt_perf_table *table = nmt_perf_table_new();
        g_autoptr(GString) text = g_string_new(NULL);
        uint8_t live[MOST_LINES + 1][ADDRESSES] = {0};
        uint64_t looked = 0;

        for (uint8_t line = 1; line <= MOST_LINES; line++) {
            write_line(live, line, text);
            if (line == MOST_LINES || !random_below(4)) {
                feed_in_pieces(table, text, (struct nmt_perf_window){looked, line});
                looked = line;
            }
        }
        for (unsigned time = 1; time <= MOST_LINES; time++) {
            for (unsigned address = 0; address < ADDRESSES; address++) {
                const struct nmt_perf_entry *entry = nmt_perf_table_at(table, address, time);

                if (time == MOST_LINES || (entry && live[time][address]))
                    assert_int_equal(entry ? g_ascii_strtoull(entry->name, NULL, 10) : 0,
                                     live[time][address]);
            }
        }
        nmt_perf_table_free(table);
    }
}

static void damaged_text_leaves_disjoint_entries(void)
{
    static const char sample[] = "7f00 40 JS:~f /a.js:1:2\n0x7f20 0x100 g\nffffffffffffff00 ff h\n";

    FOR_ROUNDS (2000) {
        g_autoptr(GByteArray) text = mutated_copy(sample, strlen(sample));
        struct nmt_perf_table *table = nmt_perf_table_new();
        uint64_t end = 0;
        int count = 0;

        nmt_perf_table_feed(table, (char *)text->data, text->len, (struct nmt_perf_window){0, 1});
        for (const struct nmt_perf_entry *entry; (entry = nmt_perf_table_from(table, end));
             count++) {
            assert_true(entry->start >= end && entry->end > entry->start);
            end = entry->end;
        }
        assert_int_equal(count, g_tree_nnodes(table->entries));
        nmt_perf_table_free(table);
    }
}

int main(void)
{
    return RUN_TESTS(lines_are_read_as_runtimes_write_them,
                     an_endless_name_is_dropped_and_still_replaces,
                     a_reused_address_has_no_name_while_the_order_is_unknown,
                     no_code_that_ran_ever_gets_another_name, damaged_text_leaves_disjoint_entries);
}
