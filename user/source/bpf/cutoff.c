#include "source/bpf/cutoff.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/threads.h"

/* The threads that close links inherit it, and must get a core however busy the target is. */
#define CUTOFF_NICENESS (-20)

struct nmt_cutoff {
    struct nmt_capture *capture;
    struct nmt_cutoff_options options;
    int hurry;
    int timer;
    int signals;
    GThread *thread;
    atomic_bool has_ended;
    atomic_bool was_alarmed;
    _Atomic uint64_t cut_at;
};

static void *cut_on_time(void *data)
{
    struct nmt_cutoff *cutoff = data;
    struct pollfd causes[] = {{.fd = cutoff->hurry, .events = POLLIN},
                              {.fd = cutoff->options.guard_alarm, .events = POLLIN},
                              {.fd = cutoff->timer, .events = POLLIN},
                              {.fd = cutoff->signals, .events = POLLIN}};

    setpriority(PRIO_PROCESS, 0, CUTOFF_NICENESS);
    while (poll(causes, G_N_ELEMENTS(causes), -1) <= 0)
        ;
    cutoff->was_alarmed = causes[1].revents;
    cutoff->has_ended = true;
    poll(causes, 2, (int)(cutoff->options.grace / NMT_MILLISECOND));
    cutoff->cut_at = nmt_clock_now();
    nmt_capture_cut(cutoff->capture);
    return NULL;
}

struct nmt_cutoff *nmt_cutoff_start(struct nmt_capture *capture, struct nmt_cutoff_options options,
                                    GError **error)
{
    struct nmt_cutoff *cutoff = g_new0(struct nmt_cutoff, 1);

    cutoff->capture = capture;
    cutoff->options = options;
    cutoff->hurry = eventfd(0, EFD_CLOEXEC);
    cutoff->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    cutoff->signals = options.signals ? signalfd(-1, options.signals, SFD_CLOEXEC) : -1;
    if (cutoff->hurry < 0 || cutoff->timer < 0 || (options.signals && cutoff->signals < 0))
        nmt_fail_errno(error, "cannot make the timer that ends the trace");
    else
        cutoff->thread = nmt_thread_start("cutoff", cut_on_time, cutoff, error);
    if (!cutoff->thread)
        g_clear_pointer(&cutoff, nmt_cutoff_free);
    return cutoff;
}

void nmt_cutoff_free(struct nmt_cutoff *cutoff)
{
    if (!cutoff)
        return;
    nmt_cutoff_finish(cutoff);
    nmt_fd_close(&cutoff->signals);
    nmt_fd_close(&cutoff->timer);
    nmt_fd_close(&cutoff->hurry);
    g_free(cutoff);
}

void nmt_cutoff_set(struct nmt_cutoff *cutoff, uint64_t time)
{
    struct itimerspec at = {.it_value = {(time_t)(time / NMT_SECOND), (long)(time % NMT_SECOND)}};

    timerfd_settime(cutoff->timer, TFD_TIMER_ABSTIME, &at, NULL);
}

bool nmt_cutoff_has_ended(const struct nmt_cutoff *cutoff)
{
    return cutoff->has_ended;
}

bool nmt_cutoff_had_cut(const struct nmt_cutoff *cutoff, uint64_t time)
{
    return cutoff->cut_at && cutoff->cut_at <= time;
}

bool nmt_cutoff_was_alarmed(const struct nmt_cutoff *cutoff)
{
    return cutoff->was_alarmed;
}

uint64_t nmt_cutoff_finish(struct nmt_cutoff *cutoff)
{
    if (cutoff->thread) {
        eventfd_write(cutoff->hurry, 1);
        g_thread_join(g_steal_pointer(&cutoff->thread));
    }
    return cutoff->cut_at;
}
