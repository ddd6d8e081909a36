#include "tracer/inspect.h"

#include "cli/commands.h"
#include "cli/deliver.h"
#include "cli/messages.h"

static const struct nmt_syntax syntax = {
    "PID",
    "Account for a process's memory at once, from /proc, with no probes and without stopping it.",
    1, NMT_OPTIONS_REPORT | NMT_OPTIONS_VIEWS | NMT_OPTIONS_TARGET, NMT_EXIT_USAGE};

int nmt_command_inspect(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    struct nmt_settings settings;

    nmt_settings_parse(&settings, &syntax, argc, argv);
    pid_t pid = nmt_settings_pid(&settings);
    struct nmt_snapshot *snapshot =
        nmt_settings_prepare(&settings, &error) ? nmt_inspect(pid, &settings.trace, &error) : NULL;
    bool done =
        snapshot ? nmt_deliver_snapshot(&settings, snapshot, stdout) : nmt_say_error(error, false);
    nmt_snapshot_free(snapshot);
    nmt_settings_clear(&settings);
    return done ? 0 : NMT_EXIT_FAILED;
}
