#include "cli/commands.h"
#include "cli/deliver.h"
#include "cli/messages.h"

static const struct nmt_syntax syntax = {
    "FILE", "Print or convert a snapshot or a recording. Needs neither root nor the binaries.", 1,
    NMT_OPTIONS_REPORT | NMT_OPTIONS_VIEWS | NMT_OPTIONS_REPLAY | NMT_OPTIONS_NAMING,
    .usage_status = NMT_EXIT_USAGE};

int nmt_command_report(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    struct nmt_settings settings;

    nmt_settings_parse(&settings, &syntax, argc, argv);
    struct nmtrace_snapshot *snapshot = nmt_settings_prepare(&settings, &error)
                                            ? nmt_deliver_load(&settings, settings.operands[0])
                                            : NULL;
    if (error)
        nmt_say_error(error, 0);
    bool done = snapshot && nmt_deliver_snapshot(&settings, nmt_api_frozen(snapshot), stdout);
    nmtrace_snapshot_free(snapshot);
    nmt_settings_clear(&settings);
    return done ? 0 : NMT_EXIT_FAILED;
}
