#include "api/bridge.h"
#include "cli/commands.h"
#include "cli/deliver.h"

static const struct nmt_syntax syntax = {"OLD NEW",
                                         "Show the signed changes between two snapshots.", 2,
                                         NMT_OPTIONS_REPORT, NMT_EXIT_USAGE};

static struct nmtrace_snapshot *load(const struct nmt_settings *settings, enum nmt_side side)
{
    return nmt_api_wrap(nmt_deliver_load(settings, settings->operands[side]), NMTRACE_ALL);
}

int nmt_command_diff(int argc, char **argv)
{
    struct nmt_settings settings;
    struct nmtrace_diff *diff = NULL;

    nmt_settings_parse(&settings, &syntax, argc, argv);
    struct nmtrace_snapshot *old = load(&settings, NMT_OLD);
    struct nmtrace_snapshot *new = old ? load(&settings, NMT_NEW) : NULL;
    bool done =
        nmtrace_diff_new(old, new, &diff) == 0 && nmt_deliver_diff(&settings, diff->changes);
    nmtrace_diff_free(diff);
    nmtrace_snapshot_free(new);
    nmtrace_snapshot_free(old);
    return done ? 0 : NMT_EXIT_FAILED;
}
