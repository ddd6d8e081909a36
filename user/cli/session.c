#include "cli/session.h"

#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/threads.h"
#include "cli/deliver.h"
#include "cli/job_control.h"
#include "cli/messages.h"
#include "proc/spare.h"
#include "session/driver.h"

#define STATUS_INTERVAL (250 * NMT_MILLISECOND)
#define TRIM_INTERVAL NMT_SECOND
#define MESSAGES_PATIENCE_MILLISECONDS 200

static void say_warning(pid_t pid, const char *warning)
{
    if (pid)
        nmt_say("warning: process %d: %s", pid, warning);
    else
        nmt_say("warning: %s", warning);
}

static void say_message(const char *message)
{
    nmt_say("%s", message);
}

void nmt_session_begin(struct nmt_session *session, struct nmt_settings *settings,
                       bool passes_signals)
{
    static const int passed_on[] = {SIGQUIT, SIGUSR2, SIGALRM, SIGWINCH, SIGCHLD};
    struct sigaction hangup;
    sigset_t handled;

    *session = (struct nmt_session){.settings = settings};
    settings->is_live = true;
    settings->trace.warn = say_warning;
    settings->service.say = say_message;
    settings->trace.duration = settings->duration;
    settings->trace.ending_signals = &session->ending_signals;
    settings->trace.may_fork_guard = true;
    sigemptyset(&session->ending_signals);
    sigaddset(&session->ending_signals, SIGINT);
    sigaddset(&session->ending_signals, SIGTERM);
    /* Under nohup, a hangup is meant to change nothing. */
    if (sigaction(SIGHUP, NULL, &hangup) != 0 || hangup.sa_handler != SIG_IGN)
        sigaddset(&session->ending_signals, SIGHUP);
    handled = session->ending_signals;
    sigaddset(&handled, SIGUSR1);
    sigaddset(&handled, SIGPIPE);
    sigaddset(&handled, SIGXFSZ);
    for (size_t i = 0; passes_signals && i < G_N_ELEMENTS(passed_on); i++)
        sigaddset(&handled, passed_on[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &handled, &session->original_mask);
    session->signals = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK);

    /* Every binary stays open, and a perf uprobe takes two descriptors. */
    getrlimit(RLIMIT_NOFILE, &session->original_files);
    setrlimit(RLIMIT_NOFILE,
              &(struct rlimit){session->original_files.rlim_max, session->original_files.rlim_max});
    /* A command that writes to the terminal would have its lines overwritten. */
    session->shows_status = isatty(STDERR_FILENO) && !(passes_signals && isatty(STDOUT_FILENO));
}

bool nmt_session_start(struct nmt_session *session, struct nmt_proc *proc, GError **error)
{
    const struct nmt_settings *settings = session->settings;

    nmt_say_without_blocking();
    session->service = nmt_service_open(&settings->service, &settings->trace, !proc, error);
    if (!session->service)
        return false;
    session->tracer = nmt_tracer_start(&settings->trace, proc, session->child, error);
    if (!session->tracer) {
        nmt_session_abandon(session);
        return false;
    }
    /* Only now, or the command and the guard would inherit it. */
    nmt_spare_others();
    nmt_service_start(session->service);
    return true;
}

void nmt_session_abandon(struct nmt_session *session)
{
    g_clear_pointer(&session->tracer, nmt_tracer_free);
    nmt_service_finish(session->service, NULL);
    g_clear_pointer(&session->service, nmt_service_free);
}

void nmt_session_announce(const struct nmt_session *session, pid_t pid, const char *name)
{
    const struct nmt_settings *settings = session->settings;
    uint64_t count = nmt_tracer_status(session->tracer).processes;
    g_autofree char *subject =
        pid ? g_strdup_printf("%d", pid)
            : g_strdup_printf("%" PRIu64 " process%s", count, count == 1 ? "" : "es");
    g_autofree char *until =
        settings->duration ? g_strdup_printf("for %g s", nmt_clock_seconds(settings->duration))
                           : g_strdup(pid ? "until Ctrl-C or its exit" : "until Ctrl-C");

    g_autofree char *others =
        pid && count > 1 ? g_strdup_printf(" and %" PRIu64 " more", count - 1) : g_strdup("");

    nmt_say("tracing %s (%s)%s at level %s %s", subject, name, others,
            nmt_level_names[settings->trace.level], until);
}

/* SIGUSR1 asks us for a snapshot, and would kill a command that does not expect it. */
static bool would_die_of(pid_t child, uint32_t signal)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", child);
    g_autofree char *status = nmt_proc_read(AT_FDCWD, path);
    uint64_t expected =
        nmt_proc_signal_mask(status, "SigCgt:") | nmt_proc_signal_mask(status, "SigBlk:");

    return !(expected >> (signal - 1) & 1);
}

/* A hold stops the command too, and is none of the shell's business. */
static void follow_child_stop(const struct nmt_session *session)
{
    uint32_t mark = session->tracer ? nmt_tracer_hold_mark(session->tracer) : 1;

    if (mark && nmt_job_has_stopped_alone(session->child) &&
        (!session->tracer || nmt_tracer_hold_mark(session->tracer) == mark))
        nmt_job_stop_with(session->child);
}

void nmt_session_pass_on(const struct nmt_session *session, const struct signalfd_siginfo *signal)
{
    if (session->child && signal->ssi_signo == SIGCHLD)
        follow_child_stop(session);
    if (session->child && signal->ssi_signo && signal->ssi_signo != SIGCHLD &&
        signal->ssi_signo != SIGPIPE && signal->ssi_signo != SIGXFSZ &&
        (signal->ssi_signo != SIGUSR1 || !session->tracer ||
         !would_die_of(session->child, SIGUSR1)) &&
        signal->ssi_code != SI_KERNEL && (pid_t)signal->ssi_pid != session->child)
        kill(session->child, (int)signal->ssi_signo);
}

static void show_status(const struct nmt_tracer_status *now, const struct nmt_tracer_status *last)
{
    g_autofree char *line = g_strdup_printf(
        "%.1f s, %.0f events/s, %s%s, lost %" PRIu64 " events and %" PRIu64 " stacks",
        nmt_clock_seconds(now->elapsed),
        (double)(now->events - last->events) / nmt_clock_seconds(now->elapsed - last->elapsed),
        now->live_is_measured ? nmt_size_label(now->live_bytes).text : "malloc not measured",
        now->live_is_measured ? " live" : "", now->lost_events, now->lost_stacks);

    nmt_say_status(line);
}

void nmt_session_show_progress(const struct nmt_session *session, uint64_t elapsed,
                               const char *work)
{
    g_autofree char *line = g_strdup_printf("%.0f of %.0f s: %s", nmt_clock_seconds(elapsed),
                                            nmt_clock_seconds(session->settings->duration), work);

    if (session->shows_status)
        nmt_say_status(line);
}

static void show_sampling(const struct nmt_session *session, const struct nmt_tracer_status *now)
{
    g_autofree char *work =
        g_strdup_printf("%" PRIu64 " samples in %" PRIu64 " bursts, %" PRIu64 " censuses",
                        now->samples, now->bursts, now->censuses);
    g_autofree char *line = g_strdup_printf("%.1f s, %s", nmt_clock_seconds(now->elapsed), work);

    if (session->explains)
        nmt_session_show_progress(session, now->elapsed, work);
    else
        nmt_say_status(line);
}

struct progress {
    const struct nmt_session *session;
    uint64_t next_status;
    uint64_t next_trim;
    struct nmt_tracer_status shown;
    struct signalfd_siginfo ending_signal; /* zeroed until one comes */
};

static bool take_signals(struct progress *progress)
{
    const struct nmt_session *session = progress->session;
    struct signalfd_siginfo signal;

    while (!progress->ending_signal.ssi_signo &&
           read(session->signals, &signal, sizeof(signal)) == sizeof(signal)) {
        if (signal.ssi_signo == SIGUSR1)
            nmt_service_save_snapshot(session->service, session->tracer);
        if (sigismember(&session->ending_signals, (int)signal.ssi_signo))
            progress->ending_signal = signal;
        else
            nmt_session_pass_on(session, &signal);
    }
    return !progress->ending_signal.ssi_signo;
}

static bool tend(void *data, struct nmt_tracer *tracer)
{
    struct progress *progress = data;

    if (progress->session->shows_status && nmt_clock_now() >= progress->next_status) {
        struct nmt_tracer_status status = nmt_tracer_status(tracer);

        if (nmt_meters[progress->session->settings->trace.level]->figures & NMT_FIGURE_SAMPLES)
            show_sampling(progress->session, &status);
        else
            show_status(&status, &progress->shown);
        progress->shown = status;
        progress->next_status = nmt_clock_now() + STATUS_INTERVAL;
    }
    /* glibc would keep what the worst backlog of events ever took. */
    if (progress->session->trims && nmt_clock_now() >= progress->next_trim) {
        malloc_trim(0);
        progress->next_trim = nmt_clock_now() + TRIM_INTERVAL;
    }
    return take_signals(progress) && nmt_service_tend(progress->session->service, tracer);
}

static void *unload(void *tracer)
{
    nmt_tracer_free(tracer);
    return NULL;
}

bool nmt_session_finish(struct nmt_session *session, FILE *usual)
{
    struct progress progress = {.session = session,
                                .next_status = nmt_clock_now() + STATUS_INTERVAL};

    nmt_driver_run(session->tracer, (struct nmt_driver_client){tend, &progress}, session->signals);
    /* The child hears of the signal last, so that the report shows it before it cleans up. */
    take_signals(&progress);
    nmt_session_pass_on(session, &progress.ending_signal);
    nmt_say_status(NULL);

    bool served = nmt_service_finish(session->service, session->tracer);
    struct nmt_snapshot *snapshot = nmt_tracer_query(session->tracer, 0, NMT_QUERY_ALL);
    /* A pager may keep the report waiting for a long time, and the hooks should not stay for it. */
    struct nmt_tracer *tracer = g_steal_pointer(&session->tracer);
    GThread *unloading = nmt_thread_start("unload", unload, tracer, NULL);
    if (!unloading)
        nmt_tracer_free(tracer);
    nmt_say_flush(MESSAGES_PATIENCE_MILLISECONDS);
    bool delivered = nmt_deliver_snapshot(session->settings, snapshot, usual);
    if (unloading)
        g_thread_join(unloading);
    nmt_snapshot_free(snapshot);
    g_clear_pointer(&session->service, nmt_service_free);
    return delivered && served;
}
