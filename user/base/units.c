#include "base/units.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/arithmetic.h"
#include "base/clock.h"

/* Well inside both a double's and a signed 64-bit integer's range: 31 years, or 888 PiB. */
#define MAX_QUANTITY 1e18

struct unit {
    const char *name;
    uint64_t factor;
};

#define MINUTE (60 * NMT_SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define DIGITS "0123456789"

static const struct unit time_units[] = {{"ns", 1},
                                         {"us", 1000},
                                         {"\xc2\xb5s", 1000},
                                         {"ms", NMT_MILLISECOND},
                                         {"msec", NMT_MILLISECOND},
                                         {"s", NMT_SECOND},
                                         {"sec", NMT_SECOND},
                                         {"secs", NMT_SECOND},
                                         {"second", NMT_SECOND},
                                         {"seconds", NMT_SECOND},
                                         {"m", MINUTE},
                                         {"min", MINUTE},
                                         {"mins", MINUTE},
                                         {"minute", MINUTE},
                                         {"minutes", MINUTE},
                                         {"h", HOUR},
                                         {"hr", HOUR},
                                         {"hrs", HOUR},
                                         {"hour", HOUR},
                                         {"hours", HOUR},
                                         {"d", DAY},
                                         {"day", DAY},
                                         {"days", DAY},
                                         {"w", 7 * DAY},
                                         {"week", 7 * DAY},
                                         {"weeks", 7 * DAY},
                                         {"usec", 1000},
                                         {"millisecond", NMT_MILLISECOND},
                                         {"milliseconds", NMT_MILLISECOND},
                                         {NULL, 0}};
static const struct unit plain_seconds[] = {{"", NMT_SECOND}, {NULL, 0}};
static const struct unit count_units[] = {{"", 1},           {"k", 1000},     {"M", 1000000},
                                          {"G", 1000000000}, {"Ki", NMT_KIB}, {"Mi", NMT_MIB},
                                          {"Gi", NMT_GIB},   {NULL, 0}};
static const struct unit size_units[] = {
    {"B", 1},        {"KB", NMT_KIB}, {"MB", NMT_MIB},  {"GB", NMT_GIB},  {"K", NMT_KIB},
    {"M", NMT_MIB},  {"G", NMT_GIB},  {"KiB", NMT_KIB}, {"MiB", NMT_MIB}, {"GiB", NMT_GIB},
    {"Ki", NMT_KIB}, {"Mi", NMT_MIB}, {"Gi", NMT_GIB},  {"", 1},          {NULL, 0}};
static const struct unit percent_units[] = {{"", 1}, {"%", 1}, {NULL, 0}};

static uint64_t unit_factor(const struct unit *units, const char *name)
{
    while (units->name && g_ascii_strcasecmp(units->name, name) != 0)
        units++;
    return units->factor;
}

/* A plain decimal number times its unit, or a negative number if the text is anything else. */
static double parse_quantity(const char *text, const struct unit *units)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(text));
    char *unit;
    double number = g_ascii_strtod(trimmed, &unit);

    if (unit == trimmed || unit != trimmed + strspn(trimmed, DIGITS "."))
        return -1;
    uint64_t factor = unit_factor(units, g_strchug(unit));
    number *= (double)factor;
    return factor && number <= MAX_QUANTITY ? number : -1;
}

/* Terms such as "1h" and "30 min", each with a smaller unit than the one before. Else negative. */
static double sum_time_terms(const char *text)
{
    uint64_t larger = UINT64_MAX;
    double sum = 0;

    for (text += strspn(text, " \t"); *text;) {
        size_t digits = strspn(text, DIGITS ".");
        size_t length = digits + strcspn(text + digits, DIGITS ".");
        g_autofree char *term = g_strstrip(g_strndup(text, length));
        double value = parse_quantity(term, time_units);
        uint64_t factor = unit_factor(time_units, g_strchug(term + digits));

        if (value < 0 || factor >= larger)
            return -1;
        sum += value;
        larger = factor;
        text += length;
    }
    return sum <= MAX_QUANTITY ? sum : -1;
}

bool nmt_parse_duration(const char *text, uint64_t *nanoseconds, GError **error)
{
    double value = MAX(parse_quantity(text, plain_seconds), sum_time_terms(text));

    if (value < 1)
        return nmt_fail(error, EINVAL,
                        "'%s' is not a positive duration such as 30, 500ms, 5m or 1h30m", text);
    *nanoseconds = (uint64_t)llround(value);
    return true;
}

bool nmt_parse_size(const char *text, uint64_t *bytes, GError **error)
{
    double value = parse_quantity(text, size_units);

    if (value < 0)
        return nmt_fail(error, EINVAL, "'%s' is not a size such as 4096, 64K or 32MB", text);
    *bytes = (uint64_t)value;
    return true;
}

bool nmt_parse_scale(const char *text, uint64_t *scale, GError **error)
{
    g_autofree char *name = g_strstrip(g_strdup(text));
    uint64_t factor = g_str_equal(name, "1") ? 1 : unit_factor(size_units, name);

    if (!factor || !*name)
        return nmt_fail(error, EINVAL, "'%s' is not one of B, KB, MB, GB", text);
    *scale = factor;
    return true;
}

bool nmt_parse_percent(const char *text, double *percent, GError **error)
{
    double value = parse_quantity(text, percent_units);

    if (value <= 0)
        return nmt_fail(error, EINVAL, "'%s' is not a positive percentage such as 5 or 2.5%%",
                        text);
    *percent = value;
    return true;
}

bool nmt_parse_count(const char *text, uint64_t minimum, uint64_t maximum, uint64_t *count,
                     GError **error)
{
    g_autofree char *digits = g_strstrip(g_strdup(text));
    guint64 value;

    if (!g_ascii_string_to_unsigned(digits, 10, minimum, maximum, &value, NULL))
        return nmt_fail(error, EINVAL, "'%s' is not a whole number from %" PRIu64 " to %" PRIu64,
                        text, minimum, maximum);
    *count = value;
    return true;
}

bool nmt_parse_amount(const char *text, uint64_t minimum, uint64_t maximum, uint64_t *count,
                      GError **error)
{
    g_autoptr(GString) plain = g_string_new(text);

    /* Only between groups of three is a comma surely no decimal point. */
    if (g_regex_match_simple("^\\s*[1-9]\\d{0,2}([,_]\\d{3})+\\s*$", text, G_REGEX_RAW, 0)) {
        g_string_replace(plain, ",", "", 0);
        g_string_replace(plain, "_", "", 0);
    }
    double value = parse_quantity(plain->str, count_units);
    double whole = round(value);
    /* "10.000" is ten in some countries and ten thousand in others. */
    bool is_ambiguous = g_regex_match_simple("\\.\\d*\\s*$", text, G_REGEX_RAW, 0);

    if (is_ambiguous || fabs(value - whole) > 1e-4 || whole < (double)minimum ||
        whole > (double)maximum)
        return nmt_fail(error, EINVAL, "'%s' is not a whole number from %" PRIu64 " to %" PRIu64,
                        text, minimum, maximum);
    *count = (uint64_t)whole;
    return true;
}

bool nmt_parse_choice(const char *text, const char *const *choices, unsigned *index, GError **error)
{
    g_autofree char *word = g_strstrip(g_strdup(text));

    for (unsigned i = 0; choices[i]; i++) {
        if (g_ascii_strcasecmp(choices[i], word) == 0) {
            *index = i;
            return true;
        }
    }
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    return nmt_fail(error, EINVAL, "'%s' is not one of %s", text, list);
}

const char *nmt_scale_name(uint64_t scale)
{
    const struct unit *unit = size_units;

    while (unit->name && unit->factor != scale)
        unit++;
    return unit->name;
}

struct nmt_label nmt_size_label(uint64_t bytes)
{
    g_autofree char *text = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
    g_autofree char *plain = g_str_to_ascii(text, "C"); /* GLib may use a no-break space */
    struct nmt_label label;

    g_strlcpy(label.text, plain, sizeof(label.text));
    return label;
}

uint64_t nmt_scaled(uint64_t bytes, uint64_t scale)
{
    return bytes / scale + (bytes % scale > (scale - 1) / 2);
}

struct nmt_label nmt_scaled_label(uint64_t bytes, uint64_t scale)
{
    struct nmt_label label;

    g_snprintf(label.text, sizeof(label.text), "%" PRIu64 "%s", nmt_scaled(bytes, scale),
               scale == 1 ? "" : nmt_scale_name(scale));
    return label;
}
