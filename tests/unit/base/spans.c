#include "base/spans.h"

#include "unit.h"

/* The model of a set is a word, with a bit for each of 63 addresses. */
#define ADDRESS_COUNT 63

static uint64_t bits_between(uint64_t start, uint64_t end)
{
    return start < end ? (UINT64_C(1) << end) - (UINT64_C(1) << start) : 0;
}

static GArray *random_set(uint64_t base, uint64_t *bits)
{
    GArray *spans = nmt_spans_new();

    *bits = 0;
    for (uint64_t count = random_below(12); count; count--) {
        uint64_t start = random_below(ADDRESS_COUNT);
        uint64_t end = start + random_below(MIN(ADDRESS_COUNT - start, 10) + 1);

        nmt_spans_add(spans, base + start, base + end);
        *bits |= bits_between(start, end);
        if (!random_below(8))
            nmt_spans_seal(spans);
    }
    nmt_spans_seal(spans);
    return spans;
}

static void compare(const GArray *spans, uint64_t base, uint64_t bits)
{
    assert_int_equal(spans->len, __builtin_popcountll(bits & ~(bits << 1)));
    assert_int_equal(nmt_spans_measure(spans, 0, UINT64_MAX), __builtin_popcountll(bits));
    for (uint64_t start = 0; start <= ADDRESS_COUNT; start++) {
        uint64_t end = random_below(ADDRESS_COUNT + 1);

        assert_int_equal(nmt_ranges_find(spans, base + start) != NULL, bits >> start & 1);
        assert_int_equal(nmt_spans_measure(spans, base + start, base + end),
                         __builtin_popcountll(bits & bits_between(start, end)));
    }
}

static void sets_agree_with_a_bitmap_at_both_ends_of_the_address_space(void)
{
    FOR_ROUNDS (3000) {
        uint64_t base = random_below(2) ? 0 : UINT64_MAX - ADDRESS_COUNT;
        uint64_t bits[2];
        g_autoptr(GArray) one = random_set(base, &bits[0]);
        g_autoptr(GArray) other = random_set(base, &bits[1]);
        g_autoptr(GArray) shared = nmt_spans_intersect(one, other);

        compare(one, base, bits[0]);
        compare(shared, base, bits[0] & bits[1]);
    }
}

int main(void)
{
    return RUN_TESTS(sets_agree_with_a_bitmap_at_both_ends_of_the_address_space);
}
