#include "api/bridge.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/session.h"
#include "cli/top/keys.h"
#include "cli/top/terminal.h"

static const struct nmt_syntax syntax = {
    "[PID]",
    "Watch the categories, sites and stacks of a process live, or without a PID those of the whole "
    "system. Needs root. Press ? for the keys.",
    NMT_OPERANDS_ONE_AT_MOST, NMT_OPTIONS_TRACE | NMT_OPTIONS_TARGET | NMT_OPTIONS_FILTER,
    NMT_EXIT_USAGE};

static int watch(struct nmt_settings *settings, pid_t pid)
{
    g_autoptr(GError) error = NULL;
    struct nmt_session session;
    struct nmt_top_table table;
    struct nmtrace_error failure;

    if (!nmt_top_terminal_check(&error) || !nmt_settings_prepare(settings, &error))
        return nmt_say_error(error, NMT_EXIT_FAILED);
    /* For its signals, which include SIGWINCH. Warnings belong on the screen. */
    nmt_session_begin(&session, settings, true);
    settings->trace.warn = NULL;
    struct nmtrace_tracer *tracer = nmt_api_attach(pid, &settings->trace, &error);
    if (!tracer)
        return nmt_say_error(error, NMT_EXIT_FAILED);
    nmt_say("tracing %s at level %s", pid ? settings->operands[0] : "the system",
            nmt_level_names[settings->trace.level]);

    nmt_top_table_init(&table, tracer, pid, settings->trace.level != NMT_LEVEL_PAGES);
    nmt_top_terminal_run(&table, session.signals, settings->duration);
    nmt_top_table_clear(&table);
    bool done = !settings->snapshot_path || nmt_top_save(tracer, settings->snapshot_path, &failure);
    if (!done)
        nmt_say("%s", failure.message);
    nmtrace_tracer_free(tracer);
    return done ? 0 : NMT_EXIT_FAILED;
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
