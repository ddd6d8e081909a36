/* What nmtrace says on standard error. */
#pragma once

#include "base/error.h"

/* One line that starts "nmtrace: ". Whatever is formatted into it stays plain text. */
void nmt_say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Says the error, and returns `status`. */
int nmt_say_error(const GError *error, int status);

/* Shows a line that the next message or status replaces. NULL removes it. */
void nmt_say_status(const char *text);

/* From now on a thread does the writing, so a stopped terminal or a full pipe holds up nothing. */
void nmt_say_without_blocking(void);

/* Waits, for that long at most, until what was said has been written. */
void nmt_say_flush(int milliseconds);
