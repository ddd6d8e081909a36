#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/deliver.h"
#include "cli/messages.h"
#include "export/check_report.h"

static const struct nmt_syntax syntax = {
    "FILE",
    "Hold a snapshot or a recording to limits, for CI. The exit status is 0 within them, 3 past "
    "one, and 1 if the file cannot tell. It needs no root.",
    1, NMT_OPTIONS_CHECK | NMT_OPTIONS_NAMING, .usage_status = NMT_EXIT_USAGE};

static const char *find_mistake(const struct nmt_settings *settings)
{
    const struct nmt_limits *limits = &settings->limits;

    if (limits->has_growth && !settings->against_path)
        return "--max-growth needs --against OLD, the snapshot to compare with";
    if (settings->against_path && !limits->has_growth)
        return "--against needs --max-growth PCT";
    if (!limits->has_lost && !limits->has_peak && !limits->has_growth)
        return "there is nothing to check; give --max-lost, --max-peak or --max-growth";
    if (!g_strv_contains((const char *const[]){"text", "json", NULL}, settings->format->name))
        return "--format: check writes text or json";
    return NULL;
}

static bool write_result(const struct nmt_settings *settings, const struct nmt_check *check)
{
    nmt_output_writer *writer =
        g_str_equal(settings->format->name, "json") ? nmt_json_check : nmt_text_check;
    g_autoptr(GError) error = NULL;

    /* The status matters more than the text, also to a reader that has gone. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (settings->report_path)
        nmt_output_write(settings->report_path, writer, check, &error);
    else if (!nmt_output_write_fd(STDOUT_FILENO, writer, check) && errno != EPIPE)
        nmt_fail_errno(&error, "cannot write the report");
    return !error || nmt_say_error(error, false);
}

static int judge(const struct nmt_settings *settings, const struct nmt_snapshot *old,
                 const struct nmt_snapshot *new)
{
    static const int statuses[] = {
        [NMT_OUTCOME_FAILED] = NMT_EXIT_PAST_LIMIT, [NMT_OUTCOME_UNKNOWN] = NMT_EXIT_FAILED};
    struct nmt_check check = nmt_check_run(&settings->limits, old, new);
    int status = write_result(settings, &check) ? statuses[check.outcome] : NMT_EXIT_FAILED;

    for (guint i = 0; i < check.answers->len; i++)
        if (g_array_index(check.answers, struct nmt_answer, i).outcome == NMT_OUTCOME_UNKNOWN)
            nmt_say("%s: %s", settings->operands[0],
                    g_array_index(check.answers, struct nmt_answer, i).text);
    nmt_check_clear(&check);
    return status;
}

int nmt_command_check(int argc, char **argv)
{
    struct nmt_settings settings;

    nmt_settings_parse(&settings, &syntax, argc, argv);
    if (find_mistake(&settings)) {
        nmt_say("%s", find_mistake(&settings));
        nmt_settings_clear(&settings);
        return NMT_EXIT_USAGE;
    }
    struct nmtrace_snapshot *new = nmt_deliver_load(&settings, settings.operands[0]);
    struct nmtrace_snapshot *old =
        new &&settings.against_path ? nmt_deliver_load(&settings, settings.against_path) : NULL;
    int status = new && (old || !settings.against_path)
                     ? judge(&settings, old ? nmt_api_frozen(old) : NULL, nmt_api_frozen(new))
                     : NMT_EXIT_FAILED;

    nmtrace_snapshot_free(old);
    nmtrace_snapshot_free(new);
    nmt_settings_clear(&settings);
    return status;
}
