#include "snapshot/moment.h"

#include <errno.h>
#include <string.h>

#include "base/units.h"

static GDateTime *parse_date_and_time(const char *text)
{
    g_autoptr(GTimeZone) local = g_time_zone_new_local();
    g_autofree char *with_seconds = g_strconcat(text, ":00", NULL);
    GDateTime *time = g_date_time_new_from_iso8601(text, local);

    return time ? time : g_date_time_new_from_iso8601(with_seconds, local);
}

static GDateTime *parse_time_of_day(const char *text, int64_t last)
{
    g_autoptr(GDateTime) end = g_date_time_new_from_unix_local(last / G_USEC_PER_SEC);
    g_autofree char *date = end ? g_date_time_format(end, "%F") : NULL;
    g_autofree char *whole =
        date ? g_strconcat(date, strcspn(text, ":") == 1 ? "T0" : "T", text, NULL) : NULL;
    g_autoptr(GDateTime) time = whole ? parse_date_and_time(whole) : NULL;

    return time ? g_date_time_add_days(time, g_date_time_compare(time, end) > 0 ? -1 : 0) : NULL;
}

bool nmt_moment_parse(const char *text, int64_t first, int64_t last, int64_t *moment,
                      GError **error)
{
    g_autofree char *clean = g_strstrip(g_ascii_strup(text, -1));
    uint64_t offset;

    if (nmt_parse_duration(text, &offset, NULL)) {
        *moment = first + (int64_t)(offset / 1000);
        return true;
    }
    g_autoptr(GDateTime) time =
        strcspn(clean, ":") <= 2 ? parse_time_of_day(clean, last) : parse_date_and_time(clean);
    if (!time)
        return nmt_fail(error, EINVAL,
                        "'%s' is not a time; give 90s, 14:03:20 or '2026-05-01 14:03'", text);
    *moment = g_date_time_to_unix(time) * G_USEC_PER_SEC + g_date_time_get_microsecond(time);
    return true;
}

char *nmt_moment_label(int64_t moment)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(moment / G_USEC_PER_SEC);

    return time ? g_date_time_format(time, "%F %T %z") : g_strdup("an unknown time");
}
