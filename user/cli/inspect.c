#include "api/bridge.h"
#include "cli/commands.h"
#include "cli/deliver.h"
#include "cli/messages.h"

static const struct nmt_syntax syntax = {
    "PID",
    "Account for a process's memory at once, from /proc, with no probes and without stopping it.",
    1, NMT_OPTIONS_REPORT | NMT_OPTIONS_VIEWS | NMT_OPTIONS_TARGET, NMT_EXIT_USAGE};

static bool inspect(const struct nmt_settings *settings, pid_t pid)
{
    NMTRACE_INIT(nmtrace_options, options);
    struct nmtrace_snapshot *snapshot;
    struct nmtrace_error error;

    options.rules = nmt_api_rules(settings->trace.rules);
    if (nmtrace_inspect(pid, &options, &snapshot, &error) < 0) {
        nmt_say("%s", error.message);
        return false;
    }
    bool done = nmt_deliver_snapshot(settings, nmt_api_frozen(snapshot), stdout);
    nmtrace_snapshot_free(snapshot);
    return done;
}

int nmt_command_inspect(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    struct nmt_settings settings;

    nmt_settings_parse(&settings, &syntax, argc, argv);
    pid_t pid = nmt_settings_pid(&settings);
    bool done = nmt_settings_prepare(&settings, &error) ? inspect(&settings, pid)
                                                        : nmt_say_error(error, false);
    nmt_settings_clear(&settings);
    return done ? 0 : NMT_EXIT_FAILED;
}
