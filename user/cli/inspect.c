#include <errno.h>

#include "base/output.h"
#include "cli/commands.h"
#include "cli/deliver.h"
#include "cli/messages.h"
#include "proc/spare.h"
#include "session/inspect.h"

static const struct nmt_syntax syntax = {
    "PID|CORE",
    "Account for a process's memory at once, with no probes and without stopping it; or for that "
    "in a core file.",
    1, NMT_OPTIONS_REPORT | NMT_OPTIONS_VIEWS | NMT_OPTIONS_TARGET | NMT_OPTIONS_CENSUS,
    .usage_status = NMT_EXIT_USAGE};

static struct nmt_snapshot *inspect(struct nmt_settings *settings, pid_t pid, GError **error)
{
    const char *core = settings->operands[0];
    const char *outputs[] = {settings->snapshot_path, settings->report_path};

    for (size_t i = 0; !pid && i < G_N_ELEMENTS(outputs); i++) {
        if (outputs[i] && nmt_output_same_file(outputs[i], core)) {
            nmt_fail(error, EINVAL, "%s is named twice, and would be overwritten", core);
            return NULL;
        }
    }
    if (!nmt_settings_prepare(settings, error))
        return NULL;
    nmt_spare_others();
    return pid ? nmt_inspect(pid, &settings->trace, error)
               : nmt_inspect_core(core, &settings->trace, error);
}

int nmt_command_inspect(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    struct nmt_settings settings;

    nmt_settings_parse(&settings, &syntax, argc, argv);
    struct nmt_snapshot *snapshot =
        inspect(&settings, nmt_settings_pid_or_file(&settings, "core file"), &error);
    bool done =
        snapshot ? nmt_deliver_snapshot(&settings, snapshot, stdout) : nmt_say_error(error, false);
    nmt_snapshot_free(snapshot);
    nmt_settings_clear(&settings);
    return done ? 0 : NMT_EXIT_FAILED;
}
