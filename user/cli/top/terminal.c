#include "cli/top/terminal.h"

#include <curses.h>
#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <term.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/linkage.h"
#include "cli/top/keys.h"

#define ESCAPE_MILLISECONDS 50
/* Events wait while the tracer answers, so a slow refresh is followed by a long pause. */
#define PAUSE_FACTOR 5

static void do_without_host_files(const char *terminal)
{
    /* GLib cannot word a system error in a character set that it has no converter for. */
    if (!g_str_equal(nl_langinfo(CODESET), "UTF-8"))
        setlocale(LC_CTYPE, "C");

    g_autofree char *key = g_strdup_printf("\n%s ", terminal);
    const char *line = strstr(nmt_linkage.terminals, key);
    if (line) {
        const char *start = line + strlen(key);
        g_autofree char *description = g_strndup(start, strcspn(start, "\n"));

        g_setenv("TERMINFO_DIRS", description, FALSE);
    }
}

bool nmt_top_terminal_check(GError **error)
{
    const char *name = g_getenv("TERM");
    int status;

    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return nmt_fail(
            error, ENOTTY,
            "top needs a terminal; 'nmtrace attach' and 'nmtrace system' print reports");
    setlocale(LC_CTYPE, "");
    if (nmt_linkage.is_static)
        do_without_host_files(name ? name : "");
    bool usable = setupterm(NULL, STDOUT_FILENO, &status) == OK && cursor_address;
    del_curterm(cur_term);
    return usable ||
           nmt_fail(error, ENOTSUP, "top cannot draw on TERM=%s; try TERM=xterm", name ? name : "");
}

/* Returns false for a signal that ends `top`. */
static bool take_signals(int signals)
{
    struct signalfd_siginfo signal;
    struct winsize size;

    while (read(signals, &signal, sizeof(signal)) == sizeof(signal)) {
        if (signal.ssi_signo == SIGINT || signal.ssi_signo == SIGTERM ||
            signal.ssi_signo == SIGHUP || signal.ssi_signo == SIGQUIT)
            return false;
        if (signal.ssi_signo == SIGWINCH && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
            resizeterm(size.ws_row, size.ws_col);
    }
    return true;
}

/* Returns false if the terminal is gone. */
static bool await_input(int signals, uint64_t deadline)
{
    struct pollfd sources[] = {{.fd = STDIN_FILENO, .events = POLLIN},
                               {.fd = signals, .events = POLLIN}};
    uint64_t milliseconds = nmt_excess(deadline, nmt_clock_now()) / NMT_MILLISECOND + 1;

    poll(sources, G_N_ELEMENTS(sources), (int)MIN(milliseconds, INT32_MAX));
    return !(sources[0].revents & (POLLHUP | POLLERR | POLLNVAL));
}

void nmt_top_terminal_run(struct nmt_top_table *table, int signals, uint64_t duration)
{
    struct nmt_top_display display = {.typed = g_string_new(NULL)};
    uint64_t end = duration ? nmt_clock_now() + duration : UINT64_MAX;
    uint64_t next_refresh = 0;

    initscr();
    cbreak();
    noecho();
    nodelay(stdscr, TRUE);
    keypad(stdscr, TRUE);
    set_escdelay(ESCAPE_MILLISECONDS);
    nmt_top_draw_init();
    do {
        uint64_t now = nmt_clock_now();

        if (now >= next_refresh) {
            nmt_top_table_refresh(table);
            next_refresh = now + MAX(NMT_SECOND, PAUSE_FACTOR * (nmt_clock_now() - now));
        }
        nmt_top_draw(table, &display);
    } while (await_input(signals, MIN(next_refresh, end)) && take_signals(signals) &&
             nmt_top_take_keys(table, &display) && nmt_clock_now() < end);
    endwin();
    g_string_free(display.typed, TRUE);
    g_free(display.message);
}
