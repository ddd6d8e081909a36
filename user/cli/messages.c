#include "cli/messages.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"

#define ERASE_LINE "\r\033[K"

static bool status_is_shown;

void nmt_say_status(const char *text)
{
    struct winsize terminal = {0};

    ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal);
    flockfile(stderr);
    /* A line that wrapped could not be erased again. */
    if (text || status_is_shown)
        fprintf(stderr, ERASE_LINE "%.*s", terminal.ws_col ? terminal.ws_col - 1 : 79,
                text ? text : "");
    status_is_shown = text;
    funlockfile(stderr);
}

void nmt_say(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = nmt_text_printable(text);
    flockfile(stderr);
    nmt_say_status(NULL);
    fprintf(stderr, "nmtrace: %s\n", printable);
    funlockfile(stderr);
}

int nmt_say_error(const GError *error, int status)
{
    nmt_say("%s", error->message);
    return status;
}
