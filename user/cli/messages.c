#include "cli/messages.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "base/threads.h"

#define ERASE_LINE "\r\033[K"
#define MAX_WAITING_BYTES ((size_t)1024 * 1024)
#define EXIT_PATIENCE_MILLISECONDS 2000

static GMutex lock; /* guards the rest */
static GCond changed;
static GString *waiting; /* NULL while messages are written at once */
static GThread *writer;
static bool is_writing;
static bool status_is_shown;

static void *write_waiting(G_GNUC_UNUSED void *unused)
{
    g_mutex_lock(&lock);
    for (;;) {
        while (!waiting->len)
            g_cond_wait(&changed, &lock);
        g_autoptr(GString) text = waiting;
        waiting = g_string_new(NULL);
        is_writing = true;
        g_mutex_unlock(&lock);
        dprintf(STDERR_FILENO, "%s", text->str);
        g_mutex_lock(&lock);
        is_writing = false;
        g_cond_broadcast(&changed);
    }
    return NULL;
}

static void emit(const char *text)
{
    if (waiting && !writer)
        writer = nmt_thread_start("say", write_waiting, NULL, NULL);
    if (!writer || !waiting) {
        fputs(text, stderr);
    } else if (waiting->len < MAX_WAITING_BYTES) {
        g_string_append(waiting, text);
        g_cond_broadcast(&changed);
    }
}

void nmt_say_flush(int milliseconds)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lock);
    gint64 deadline = g_get_monotonic_time() + milliseconds * G_TIME_SPAN_MILLISECOND;

    while (writer && (is_writing || waiting->len) && g_cond_wait_until(&changed, &lock, deadline))
        ;
}

static void flush_at_exit(void)
{
    nmt_say_flush(EXIT_PATIENCE_MILLISECONDS);
}

void nmt_say_without_blocking(void)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lock);

    waiting = g_string_new(NULL);
    atexit(flush_at_exit);
}

static void show_status(const char *text)
{
    struct winsize terminal = {0};

    ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal);
    /* A line that wrapped could not be erased again. */
    g_autofree char *line = g_strdup_printf(
        ERASE_LINE "%.*s", terminal.ws_col ? terminal.ws_col - 1 : 79, text ? text : "");
    if (text || status_is_shown)
        emit(line);
    status_is_shown = text;
}

void nmt_say_status(const char *text)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lock);

    if (!text || !is_writing)
        show_status(text);
}

void nmt_say(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = nmt_text_printable(text);
    g_autofree char *line = g_strdup_printf("nmtrace: %s\n", printable);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lock);
    show_status(NULL);
    emit(line);
}

int nmt_say_error(const GError *error, int status)
{
    nmt_say("%s", error->message);
    return status;
}
