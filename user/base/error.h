/* Errors are GErrors whose message is ready to show. Only cli/ prints them. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define NMT_ERROR g_quark_from_static_string("nmtrace")

/* Sets *error, with an errno value as its code, and returns false. */
bool nmt_fail(GError **error, int code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The same for a failed system call: the code is errno, and its text ends the message. */
bool nmt_fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
