/* The interpreter's memory and the events about its code may say anything. */
#include "census_child.h"
#include "runtime/cpython/lines.h"
#include "runtime/cpython/str.h"
#include "unit.h"

#define SCRIPT                                                                                     \
    "class Row:\n  def __init__(self): self.cells = [{}]\n"                                        \
    "ROWS = [Row() for _ in range(500)]\n"                                                         \
    "print('ready', flush=True); input(); print('done', flush=True); input()"

static uint64_t rows_in(const struct nmt_census *census)
{
    uint64_t rows = 0;
    uint64_t count = 0;

    for (guint i = 0; i < census->info.groups->len; i++) {
        const struct nmt_census_group *group =
            &g_array_index(census->info.groups, struct nmt_census_group, i);

        assert_true(g_utf8_validate(group->type, -1, NULL));
        assert_true(g_utf8_validate(or_none(group->holder), -1, NULL));
        rows += g_str_equal(group->type, "Row") ? group->count : 0;
        count += group->count;
    }
    assert_int_equal(count, census->info.count);
    return rows;
}

/* The small reads are those of pools, types, names and frames. */
static uint64_t random_word_that_was_read(const GArray *reads)
{
    for (;;) {
        const struct nmt_span *read =
            &g_array_index(reads, struct nmt_span, random_below(reads->len));

        if (read->end - read->start >= sizeof(uint64_t))
            return read->start + random_below(read->end - read->start) / 8 * 8;
    }
}

static void a_damaged_interpreter_gives_a_census_that_adds_up(void)
{
    struct child child;

    child_start(&child, formatted("/usr/bin/python3 -S %s", scratch_file("rows.py", SCRIPT)));
    g_autoptr(GArray) reads = child.reads = nmt_spans_new();
    struct nmt_census *sound = child_census(&child);
    child.reads = NULL;
    assert_int_equal(rows_in(sound), 500);
    FOR_ROUNDS (30) {
        child.flickers = random_below(2);
        for (size_t i = 0; i < MAX_PATCHES; i++) {
            child.patches[i].address = random_word_that_was_read(reads);
            child.patches[i].value =
                random_below(2) ? random_extreme() : random_word_that_was_read(reads);
        }
        struct nmt_census *census = child_census(&child);
        assert_in_range(rows_in(census), 0, 500 + MAX_PATCHES);
        nmt_census_free(census);
    }
    nmt_census_free(sound);
    child_end(&child);
}

static void any_bytes_give_a_line_or_none_and_valid_text_or_none(void)
{
    FOR_ROUNDS (20000) {
        const struct nmt_python_layout *layout =
            nmt_python_layout_of(9 + (unsigned)random_below(6));
        size_t size = random_below(120);
        g_autofree uint8_t *bytes = g_malloc(size + !size);

        for (size_t i = 0; i < size; i++)
            bytes[i] = i > NMT_PY_SIZE && i < NMT_PY_SIZE + 8 && random_below(8)
                           ? 0
                           : (uint8_t)(random_word() >> (random_below(2) ? 0 : 61));
        struct nmt_python_lines lines = {layout->line_table, bytes, size,
                                         (uint32_t)random_extreme()};
        g_autofree char *text = nmt_python_str_text(layout, bytes, size);

        assert_in_range(nmt_python_line_at(&lines, (int32_t)random_extreme()), 0, INT32_MAX);
        assert_true(g_utf8_validate(or_none(text), -1, NULL));
    }
}

int main(void)
{
    return RUN_TESTS(a_damaged_interpreter_gives_a_census_that_adds_up,
                     any_bytes_give_a_line_or_none_and_valid_text_or_none);
}
