#include "base/units.h"

#include "base/clock.h"
#include "unit.h"

#define REFUSED UINT64_MAX

typedef bool parser(const char *text, uint64_t *value, GError **error);

static bool parse_depth(const char *text, uint64_t *value, GError **error)
{
    return nmt_parse_count(text, 1, 256, value, error);
}

static bool parse_blocks(const char *text, uint64_t *value, GError **error)
{
    return nmt_parse_amount(text, 1, UINT32_MAX, value, error);
}

static bool parse_permille(const char *text, uint64_t *value, GError **error)
{
    double percent;

    if (!nmt_parse_percent(text, &percent, error))
        return false;
    *value = (uint64_t)(percent * 10);
    return true;
}

static void values_are_read_as_people_type_them_or_refused_by_name(void)
{
    static const struct {
        parser *parse;
        const char *text;
        uint64_t value;
    } cases[] = {
        {nmt_parse_duration, "30", 30 * NMT_SECOND},
        {nmt_parse_duration, " 250 MS ", 250 * NMT_MILLISECOND},
        {nmt_parse_duration, "1.001s", 1001 * NMT_MILLISECOND},
        {nmt_parse_duration, ".5m", 30 * NMT_SECOND},
        {nmt_parse_duration, "2h", 7200 * NMT_SECOND},
        {nmt_parse_duration, "0", REFUSED},
        {nmt_parse_duration, "-1", REFUSED},
        {nmt_parse_duration, "", REFUSED},
        {nmt_parse_duration, "s", REFUSED},
        {nmt_parse_duration, "nan", REFUSED},
        {nmt_parse_duration, "1e3", REFUSED},
        {nmt_parse_duration, "1,5", REFUSED},
        {nmt_parse_duration, "1m30s", 90 * NMT_SECOND},
        {nmt_parse_duration, "1h30m", 5400 * NMT_SECOND},
        {nmt_parse_duration, " 1 Hour 30 mins\r\n", 5400 * NMT_SECOND},
        {nmt_parse_duration, "1d", 86400 * NMT_SECOND},
        {nmt_parse_duration, "5 min", 300 * NMT_SECOND},
        {nmt_parse_duration, "0m1s500ms", 1500 * NMT_MILLISECOND},
        {nmt_parse_duration, "100us", 100000},
        {nmt_parse_duration, "1h30", REFUSED},
        {nmt_parse_duration, "1 30s", REFUSED},
        {nmt_parse_duration, "1m1m", REFUSED},
        {nmt_parse_duration, "1h-5m", REFUSED},
        {nmt_parse_duration, "1 month", REFUSED},
        {nmt_parse_duration, "14:03", REFUSED},
        {parse_blocks, "10M", 10000000},
        {parse_blocks, " 1.1 m ", 1100000},
        {parse_blocks, "250k", 250000},
        {parse_blocks, "1Mi", NMT_MIB},
        {parse_blocks, "1,000,000", 1000000},
        {parse_blocks, "50_000", 50000},
        {parse_blocks, "4294967295", UINT32_MAX},
        {parse_blocks, "5G", REFUSED},
        {parse_blocks, "0k", REFUSED},
        {parse_blocks, "1,5M", REFUSED},
        {parse_blocks, "1,00", REFUSED},
        {parse_blocks, "10.000", REFUSED},
        {parse_blocks, "1.0005k", REFUSED},
        {parse_blocks, "10MB", REFUSED},
        {parse_depth, "0.1k", REFUSED},
        {nmt_parse_duration, "99999999999h", REFUSED},
        {nmt_parse_size, "0", 0},
        {nmt_parse_size, "64k", 64 * NMT_KIB},
        {nmt_parse_size, "1.5 MiB", 1536 * NMT_KIB},
        {nmt_parse_size, "0x10", REFUSED},
        {nmt_parse_size, "1.2.3", REFUSED},
        {nmt_parse_size, "18446744073709551616", REFUSED},
        {nmt_parse_scale, "b", 1},
        {nmt_parse_scale, "1", 1},
        {nmt_parse_scale, "kB", NMT_KIB},
        {nmt_parse_scale, " m ", NMT_MIB},
        {nmt_parse_scale, "GB", NMT_GIB},
        {nmt_parse_scale, "", REFUSED},
        {nmt_parse_scale, "1024", REFUSED},
        {parse_depth, " 256 ", 256},
        {parse_depth, "257", REFUSED},
        {parse_depth, "0", REFUSED},
        {parse_depth, "6.4", REFUSED},
        {parse_permille, "2.5%", 25},
        {parse_permille, "0%", REFUSED},
    };

    FOR_EACH (row, cases) {
        g_autoptr(GError) error = NULL;
        uint64_t value = REFUSED;

        assert_int_equal(row->parse(row->text, &value, &error), row->value != REFUSED);
        assert_int_equal(value, row->value);
        if (row->value == REFUSED)
            assert_contains(error->message, formatted("'%s'", row->text));
    }
}

static void amounts_are_rounded_to_the_nearest(void)
{
    static const struct {
        uint64_t bytes, scale;
        const char *label;
    } cases[] = {{511, NMT_KIB, "0KB"},
                 {512, NMT_KIB, "1KB"},
                 {3 * NMT_MIB / 2 - 1, NMT_MIB, "1MB"},
                 {UINT64_MAX, NMT_GIB, "17179869184GB"},
                 {UINT64_MAX, 1, "18446744073709551615"}};

    FOR_EACH (row, cases)
        assert_string_equal(nmt_scaled_label(row->bytes, row->scale).text, row->label);
    assert_string_equal(nmt_size_label(3 * NMT_MIB / 2).text, "1.5 MiB");
}

int main(void)
{
    return RUN_TESTS(values_are_read_as_people_type_them_or_refused_by_name,
                     amounts_are_rounded_to_the_nearest);
}
