#include "api/bridge.h"
#include "cli/commands.h"
#include "cli/deliver.h"
#include "cli/messages.h"

static const struct nmt_syntax syntax = {
    "OLD NEW", "Show the signed changes between two snapshots or recordings.", 2,
    NMT_OPTIONS_REPORT | NMT_OPTIONS_NAMING, .usage_status = NMT_EXIT_USAGE};

static void say_warnings(const struct nmt_diff *diff)
{
    for (guint i = 0; i < diff->processes->len; i++) {
        const struct nmt_process_diff *process =
            &g_array_index(diff->processes, struct nmt_process_diff, i);
        g_auto(GStrv) warnings = nmt_diff_warnings(diff, process);

        for (char **warning = warnings; *warning; warning++)
            nmt_say("warning: process %u: %s", nmt_diff_process(process)->pid, *warning);
    }
}

int nmt_command_diff(int argc, char **argv)
{
    struct nmt_settings settings;
    struct nmtrace_diff *diff = NULL;

    nmt_settings_parse(&settings, &syntax, argc, argv);
    struct nmtrace_snapshot *old = nmt_deliver_load(&settings, settings.operands[NMT_OLD]);
    struct nmtrace_snapshot *new =
        old ? nmt_deliver_load(&settings, settings.operands[NMT_NEW]) : NULL;
    bool done =
        nmtrace_diff_new(old, new, &diff) == 0 && nmt_deliver_diff(&settings, diff->changes);
    /* The other formats carry their warnings. */
    if (done && g_str_equal(settings.format->name, "folded"))
        say_warnings(diff->changes);
    nmtrace_diff_free(diff);
    nmtrace_snapshot_free(new);
    nmtrace_snapshot_free(old);
    nmt_settings_clear(&settings);
    return done ? 0 : NMT_EXIT_FAILED;
}
