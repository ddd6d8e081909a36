#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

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
    NMT_EXIT_USAGE};

/* A number is a PID even if a file has that name. Exits if the operand is neither. */
static pid_t pid_of(const struct nmt_settings *settings)
{
    const char *operand = settings->operands[0];
    uint64_t pid;

    if (nmt_parse_count(operand, 1, INT32_MAX, &pid, NULL))
        return (pid_t)pid;
    if (access(operand, F_OK) != 0) {
        nmt_say("'%s' is not a PID, and there is no core file of that name", operand);
        exit(NMT_EXIT_USAGE);
    }
    return 0;
}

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
    struct nmt_snapshot *snapshot = inspect(&settings, pid_of(&settings), &error);
    bool done =
        snapshot ? nmt_deliver_snapshot(&settings, snapshot, stdout) : nmt_say_error(error, false);
    nmt_snapshot_free(snapshot);
    nmt_settings_clear(&settings);
    return done ? 0 : NMT_EXIT_FAILED;
}
