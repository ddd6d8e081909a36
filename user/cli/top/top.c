#include <unistd.h>

#include "api/bridge.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/session.h"
#include "cli/top/keys.h"
#include "cli/top/terminal.h"
#include "proc/spare.h"

static const struct nmt_syntax syntax = {
    "[PID]",
    "Watch the categories, sites and stacks of a process live, or without a PID those of the whole "
    "system. Needs root. Press ? for the keys.",
    NMT_OPERANDS_ONE_AT_MOST, NMT_OPTIONS_TRACE | NMT_OPTIONS_TARGET | NMT_OPTIONS_FILTER,
    .usage_status = NMT_EXIT_USAGE};

/* The screen is another thread's, which ends at a signal. */
static bool answer_ctl(void *service, struct nmt_tracer *tracer)
{
    bool goes_on = nmt_service_tend(service, tracer);

    if (!goes_on)
        kill(getpid(), SIGTERM);
    return goes_on;
}

static int show(const struct nmt_session *session, struct nmt_service *service, pid_t pid)
{
    struct nmt_settings *settings = session->settings;
    g_autoptr(GError) error = NULL;
    struct nmt_top_table table;
    struct nmtrace_error failure;
    struct nmtrace_tracer *tracer = nmt_api_attach(
        pid, &settings->trace, (struct nmt_driver_client){answer_ctl, service}, &error);

    if (!tracer)
        return nmt_say_error(error, NMT_EXIT_FAILED);
    nmt_spare_others();
    nmt_service_start(service);
    nmt_say("tracing %s at level %s", pid ? settings->operands[0] : "the system",
            nmt_level_names[settings->trace.level]);

    nmt_top_table_init(&table, tracer, pid, nmt_meters[settings->trace.level]->figures);
    nmt_top_terminal_run(&table, session->signals, settings->duration);
    nmt_top_table_clear(&table);
    bool done = !settings->snapshot_path || nmt_top_save(tracer, settings->snapshot_path, &failure);
    if (!done)
        nmt_say("%s", failure.message);
    nmtrace_tracer_free(tracer);
    return done ? 0 : NMT_EXIT_FAILED;
}

static int watch(struct nmt_settings *settings, pid_t pid)
{
    g_autoptr(GError) error = NULL;
    struct nmt_session session;

    if (!nmt_top_terminal_check(&error) || !nmt_settings_prepare(settings, &error))
        return nmt_say_error(error, NMT_EXIT_FAILED);
    /* For its signals, which include SIGWINCH. Warnings belong on the screen. */
    nmt_session_begin(&session, settings, true);
    settings->trace.warn = NULL;
    settings->service.never_dumps = true;
    struct nmt_service *service =
        nmt_service_open(&settings->service, &settings->trace, !pid, &error);
    if (!service)
        return nmt_say_error(error, NMT_EXIT_FAILED);
    int status = show(&session, service, pid);
    nmt_service_finish(service, NULL);
    nmt_service_free(service);
    return status;
}

int nmt_command_top(int argc, char **argv)
{
    struct nmt_settings settings;
    int status = NMT_EXIT_USAGE;

    nmt_settings_parse(&settings, &syntax, argc, argv);
    pid_t pid = settings.operands[0] ? nmt_settings_pid(&settings) : 0;
    if (pid && !nmt_filter_is_empty(&settings.trace.filter))
        nmt_say("--comm, --cgroup and --uid choose processes, so they do not go with a PID");
    else
        status = watch(&settings, pid);
    nmt_settings_clear(&settings);
    return status;
}
