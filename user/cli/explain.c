#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/deliver.h"
#include "cli/messages.h"
#include "cli/session.h"
#include "cli/subject.h"
#include "export/text_causes.h"
#include "proc/spare.h"
#include "session/inspect.h"
#include "source/corefile/core_file.h"

static const struct nmt_syntax syntax = {
    .operands = "PID...|FILE",
    .summary =
        "Name what the memory of processes and their descendants is going to, and the code behind "
        "it, on one screen. --cgroup or --comm takes the place of PIDs. It "
        "watches for 10 s at level sampled, within 5% of a core. FILE is a snapshot, a recording "
        "or a core file. Without root it gives the census of your own process.",
    .operand_count = NMT_OPERANDS_ANY,
    .groups = NMT_OPTIONS_EXPLAIN | NMT_OPTIONS_TARGET | NMT_OPTIONS_TRACE | NMT_OPTIONS_FILTER |
              NMT_OPTIONS_NAMING,
    .usage_status = NMT_EXIT_USAGE,
    .level = "sampled",
    .duration = 10 * NMT_SECOND,
    .sampling_budget = 5};

static void choose_format(struct nmt_settings *settings)
{
    static const struct nmt_format screen = {"text", "text/plain; charset=utf-8", false,
                                             nmt_text_explanation, NULL};
    const char *name = settings->format->name;

    if (g_str_equal(name, "text")) {
        settings->format = &screen;
    } else if (!g_str_equal(name, "json") && !g_str_equal(name, "html")) {
        nmt_say("--format: explain writes text, json or html; save a snapshot with -o, and give "
                "that to 'nmtrace report --format %s'",
                name);
        exit(NMT_EXIT_USAGE);
    }
}

static bool deliver(const struct nmt_settings *settings, struct nmt_snapshot *snapshot,
                    const GError *error)
{
    bool done =
        snapshot ? nmt_deliver_snapshot(settings, snapshot, stdout) : nmt_say_error(error, false);

    nmt_snapshot_free(snapshot);
    return done;
}

static bool explain_file(struct nmt_settings *settings, const char *path)
{
    g_autoptr(GError) error = NULL;

    if (!nmt_deliver_spares(settings, path))
        return false;
    if (nmt_core_file_is_elf(path)) {
        nmt_spare_others();
        struct nmt_snapshot *snapshot = nmt_inspect_core(path, &settings->trace, &error);

        if (snapshot && settings->debug.urls)
            nmt_deliver_name(settings, snapshot);
        return deliver(settings, snapshot, error);
    }
    struct nmtrace_snapshot *loaded = nmt_deliver_load(settings, path);
    bool done = loaded && nmt_deliver_snapshot(settings, nmt_api_frozen(loaded), stdout);
    nmtrace_snapshot_free(loaded);
    return done;
}

/* Returns false once an ending signal has come. */
static bool pause_between_censuses(void *data, uint64_t pause, uint64_t elapsed)
{
    const struct nmt_session *session = data;
    struct pollfd signals = {.fd = session->signals, .events = POLLIN};
    struct signalfd_siginfo signal;

    nmt_session_show_progress(session, elapsed, "taking censuses, without probes");
    return poll(&signals, 1, (int)(pause / NMT_MILLISECOND)) <= 0 ||
           read(session->signals, &signal, sizeof(signal)) != sizeof(signal) ||
           !sigismember(&session->ending_signals, (int)signal.ssi_signo);
}

static bool explain_without_probes(struct nmt_session *session, pid_t pid, const GError *refusal)
{
    g_autofree char *warning = g_strdup_printf(
        "the function and line behind each cause, which root would add with a few probes (%s)",
        refusal->message);
    struct nmt_watch watch = {session->settings->duration, pause_between_censuses, session,
                              warning};
    g_autoptr(GError) error = NULL;

    nmt_spare_others();
    struct nmt_snapshot *snapshot =
        nmt_inspect_watch(pid, &session->settings->trace, &watch, &error);
    nmt_say_status(NULL);
    return deliver(session->settings, snapshot, error);
}

/* The first of the PIDs that is there. The others are then warned of, as they are tried again. */
static struct nmt_proc *open_first(struct nmt_subject_operands *subject, GError **error)
{
    struct nmt_proc *proc = nmt_proc_open(subject->pid, error);

    for (guint i = 0; !proc && i < subject->more_pids->len; i++) {
        pid_t *other = &g_array_index(subject->more_pids, pid_t, i);

        if ((proc = nmt_proc_open(*other, NULL))) {
            *other = subject->pid;
            subject->pid = proc->pid;
            g_clear_error(error);
        }
    }
    return proc;
}

static bool explain_processes(struct nmt_settings *settings, struct nmt_subject_operands *subject)
{
    g_autoptr(GError) error = NULL;
    struct nmt_proc *proc = subject->pid ? open_first(subject, &error) : NULL;
    pid_t pid = subject->pid;
    struct nmt_session session;

    if (error)
        return nmt_say_error(error, false);
    g_autofree char *name = proc ? nmt_proc_comm(proc) : g_strdup("and all that come to match");
    nmt_session_begin(&session, settings, false);
    /* Its warnings are part of the answer. */
    settings->trace.warn = NULL;
    settings->trace.is_hurried = settings->duration <= 6 * syntax.duration;
    session.explains = true;
    bool is_traced = pid != getpid() ? nmt_session_start(&session, proc, &error)
                                     : nmt_fail(&error, EINVAL, "it is nmtrace itself");
    nmt_proc_unref(proc);
    if (!is_traced)
        return explain_without_probes(&session, pid, error);
    nmt_session_announce(&session, pid, name);
    return nmt_session_finish(&session, stdout);
}

int nmt_command_explain(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    struct nmt_settings settings;

    nmt_settings_parse(&settings, &syntax, argc, argv);
    choose_format(&settings);
    settings.trace.census.is_wanted = true;
    settings.trace.follow = true;
    struct nmt_subject_operands subject =
        nmt_subject_parse(&settings, "snapshot, recording or core file");
    if (settings.debug.urls && !subject.file) {
        nmt_say("--debuginfod is for files; save one with -o, and then explain that");
        exit(NMT_EXIT_USAGE);
    }
    bool done = !nmt_settings_prepare(&settings, &error) ? nmt_say_error(error, false)
                : subject.file                           ? explain_file(&settings, subject.file)
                                                         : explain_processes(&settings, &subject);
    nmt_subject_clear(&subject);
    nmt_settings_clear(&settings);
    return done ? 0 : NMT_EXIT_FAILED;
}
