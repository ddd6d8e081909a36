#include "cli/commands.h"
#include "cli/deliver.h"

static const struct nmt_syntax syntax = {"OLD NEW",
                                         "Show the signed changes between two snapshots.", 2,
                                         NMT_OPTIONS_REPORT, NMT_EXIT_USAGE};

int nmt_command_diff(int argc, char **argv)
{
    struct nmt_settings settings;
    bool done = false;

    nmt_settings_parse(&settings, &syntax, argc, argv);
    struct nmt_snapshot *old = nmt_deliver_load(&settings, settings.operands[0]);
    struct nmt_snapshot *new = old ? nmt_deliver_load(&settings, settings.operands[1]) : NULL;
    if (new) {
        struct nmt_diff *diff = nmt_diff_new(old, new);

        done = nmt_deliver_diff(&settings, diff);
        nmt_diff_free(diff);
    }
    nmt_snapshot_free(new);
    nmt_snapshot_free(old);
    return done ? 0 : NMT_EXIT_FAILED;
}
