#include <errno.h>

#include "base/output.h"
#include "cli/commands.h"
#include "cli/deliver.h"
#include "cli/messages.h"
#include "cli/subject.h"
#include "proc/family.h"
#include "proc/spare.h"
#include "session/inspect.h"

static const struct nmt_syntax syntax = {
    "PID...|CORE",
    "Account for the memory of processes at once, with no probes and without stopping them; or for "
    "that "
    "in a core file. --follow adds their descendants; --cgroup or --comm takes the place of PIDs.",
    NMT_OPERANDS_ANY,
    NMT_OPTIONS_REPORT | NMT_OPTIONS_VIEWS | NMT_OPTIONS_TARGET | NMT_OPTIONS_CENSUS |
        NMT_OPTIONS_FILTER,
    .usage_status = NMT_EXIT_USAGE};

static void mention_descendants(pid_t pid)
{
    g_autoptr(GArray) roots = g_array_append_val(g_array_new(FALSE, FALSE, sizeof(pid_t)), pid);
    g_autoptr(GArray) descendants = nmt_family_list(roots, NULL);

    if (descendants->len)
        nmt_say("process %d has %u descendant%s, which --follow adds", pid, descendants->len,
                descendants->len == 1 ? "" : "s");
}

static struct nmt_snapshot *inspect(struct nmt_settings *settings, pid_t pid, const char *core,
                                    GError **error)
{
    const char *outputs[] = {settings->snapshot_path, settings->report_path};

    for (size_t i = 0; core && i < G_N_ELEMENTS(outputs); i++) {
        if (outputs[i] && nmt_output_same_file(outputs[i], core)) {
            nmt_fail(error, EINVAL, "%s is named twice, and would be overwritten", core);
            return NULL;
        }
    }
    if (!nmt_settings_prepare(settings, error))
        return NULL;
    nmt_spare_others();
    return !core ? nmt_inspect(pid, &settings->trace, error)
                 : nmt_inspect_core(core, &settings->trace, error);
}

int nmt_command_inspect(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    struct nmt_settings settings;

    nmt_settings_parse(&settings, &syntax, argc, argv);
    struct nmt_subject_operands subject = nmt_subject_parse(&settings, "core file");
    struct nmt_snapshot *snapshot = inspect(&settings, subject.pid, subject.file, &error);
    bool done =
        snapshot ? nmt_deliver_snapshot(&settings, snapshot, stdout) : nmt_say_error(error, false);
    if (done && subject.pid && !settings.trace.is_service)
        mention_descendants(subject.pid);
    nmt_snapshot_free(snapshot);
    nmt_subject_clear(&subject);
    nmt_settings_clear(&settings);
    return done ? 0 : NMT_EXIT_FAILED;
}
