#include "cli/limits.h"

#include <errno.h>

#include "base/units.h"
#include "cli/options.h"

static bool parse_growth(const char *text, double *percent, GError **error)
{
    *percent = 0;
    return g_regex_match_simple("^\\s*0+(\\.0*)?\\s*%?\\s*$", text, 0, 0) ||
           nmt_parse_percent(text, percent, error);
}

static bool add_glob(struct nmt_limits *limits, const char *text, GError **error)
{
    g_autofree char *glob = g_strstrip(g_utf8_make_valid(text, -1));

    if (!*glob)
        return nmt_fail(error, EINVAL, "the value is empty");
    if (!limits->ignored)
        limits->ignored = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(limits->ignored, g_steal_pointer(&glob));
    return true;
}

bool nmt_limits_apply(struct nmt_limits *limits, int key, const char *text, GError **error)
{
    switch (key) {
    case KEY_MAX_LOST:
        return limits->has_lost = nmt_parse_size(text, &limits->lost, error);
    case KEY_MAX_PEAK:
        return limits->has_peak = nmt_parse_size(text, &limits->peak, error);
    case KEY_MAX_GROWTH:
        return limits->has_growth = parse_growth(text, &limits->growth, error);
    default:
        return add_glob(limits, text, error);
    }
}
