#include "base/error.h"

#include <errno.h>

bool nmt_fail(GError **error, int code, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(NMT_ERROR, code, format, arguments));
    va_end(arguments);
    return false;
}

bool nmt_fail_errno(GError **error, const char *format, ...)
{
    int code = errno;
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return nmt_fail(error, code, "%s: %s", what, g_strerror(code));
}
