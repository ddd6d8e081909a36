#include "runtime/v8/positions.h"

#include "unit.h"

#define MOST 4

/* What node 20 and node 26 made of both() in tests/workloads/scripts.js. */
static const char old_table[] = "\x03\x94\x20\x4f\xe0\xf0\xff\xff\x3f\xcf\x01\x7b\x43\x14";
static const char new_table[] =
    "\x32\xf4\x90\x80\x80\x40\xca\x04\xdf\xf0\xff\xff\x3f\x3a\xe4\xef\xff\xff\x3f";
static const uint64_t inlinings[] = {0x846, 0, 0x88e, 1, 0x100000722, 2, 0x8000066c, 2};

static const char *inlined_at(const void *table, size_t size, const void *calls, uint64_t offset)
{
    g_autoptr(GBytes) positions = g_bytes_new(table, size);
    g_autoptr(GBytes) bytes = g_bytes_new(calls, sizeof(inlinings));
    uint32_t literals[MOST];
    int count = nmt_v8_inlined_at(positions, bytes, offset, literals, MOST);
    GString *text = g_string_new(count < 0 ? "unknown" : "");

    for (int i = 0; i < count; i++)
        g_string_append_printf(text, "%u ", literals[i]);
    return freed_later(g_string_free(text, FALSE));
}

static void both_encodings_give_the_chain_of_calls(void)
{
    static const struct {
        const char *table;
        uint64_t offset;
        const char *literals;
    } rows[] = {{"", 5, "unknown"},
                {old_table, 39, ""},
                {old_table, 40, "2 0 "},
                {old_table, 500, "2 0 "},
                {new_table, 11, ""},
                {new_table, 12, "2 0 "},
                {new_table, 157, "2 0 "},
                {new_table, 158, ""},
                {new_table, 172, "2 0 "},
                {"\x03\x94", 5, "unknown"},
                {"\x03\x02\x02\x02", 5, "unknown"}};

    FOR_EACH (row, rows)
        assert_string_equal(inlined_at(row->table, strlen(row->table), inlinings, row->offset),
                            row->literals);
}

static void calls_that_go_in_a_circle_give_nothing(void)
{
    static const uint64_t circle[] = {0, 0, 0, 1, 0, 2, UINT64_C(4) << 31, 2};

    assert_string_equal(inlined_at(old_table, strlen(old_table), circle, 40), "unknown");
}

static void damaged_tables_stay_in_bounds(void)
{
    FOR_ROUNDS (3000) {
        g_autoptr(GByteArray) table = mutated_copy(new_table, strlen(new_table));
        uint64_t calls[G_N_ELEMENTS(inlinings)];

        memcpy(calls, inlinings, sizeof(calls));
        mutate_bytes((uint8_t *)calls, sizeof(calls));
        assert_in_range(strlen(inlined_at(table->data, table->len, calls, random_below(300))), 0,
                        MOST * strlen("4294967295 "));
    }
}

int main(void)
{
    return RUN_TESTS(both_encodings_give_the_chain_of_calls, calls_that_go_in_a_circle_give_nothing,
                     damaged_tables_stay_in_bounds);
}
