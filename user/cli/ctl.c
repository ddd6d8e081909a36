#include <errno.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/deliver.h"
#include "cli/messages.h"
#include "cli/statistics.h"
#include "service/control_client.h"
#include "snapshot/storage.h"

static const struct nmt_syntax syntax = {
    "PID [WORD...]",
    "Ask the tracer that is watching PID. A tracer's own PID stands for all that it traces.\v"
    "The words are jcmd's: summary (the default), detail, baseline, summary.diff, detail.diff, "
    "statistics and scale=MB; and snapshot FILE, and shutdown, which ends the trace with its "
    "report.",
    NMT_OPERANDS_SOME, NMT_OPTIONS_REPORT | NMT_OPTIONS_VIEWS | NMT_OPTIONS_CENSUS,
    .usage_status = NMT_EXIT_USAGE};

static const struct word {
    const char *name;
    enum nmt_verb verb;
    bool detail;
} words[] = {{"summary", NMT_VERB_SNAPSHOT, false},  {"detail", NMT_VERB_SNAPSHOT, true},
             {"baseline", NMT_VERB_BASELINE, false}, {"summary.diff", NMT_VERB_DIFF, false},
             {"detail.diff", NMT_VERB_DIFF, true},   {"statistics", NMT_VERB_STATISTICS, false},
             {"snapshot", NMT_VERB_SNAPSHOT, false}, {"shutdown", NMT_VERB_SHUTDOWN, false}};

static const struct word *parse_words(struct nmt_settings *settings, GError **error)
{
    const char *names[G_N_ELEMENTS(words) + 1] = {0};
    const struct word *chosen = NULL;
    unsigned index;

    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        names[i] = words[i].name;
    for (char **next = settings->operands + 1; *next; next++) {
        const char *text = g_strstrip(*next);

        if (g_ascii_strncasecmp(text, "scale=", strlen("scale=")) == 0) {
            if (!nmt_parse_scale(text + strlen("scale="), &settings->report.scale, error))
                return NULL;
            continue;
        }
        if (!*text || g_ascii_strcasecmp(text, "VM.native_memory") == 0)
            continue;
        if (!nmt_parse_choice(text, names, &index, error) ||
            (chosen &&
             !nmt_fail(error, EINVAL, "give only one of %s and %s", chosen->name, names[index])))
            return NULL;
        chosen = &words[index];
        if (g_str_equal(chosen->name, "snapshot")) {
            settings->snapshot_path = *++next;
            if (!*next) {
                nmt_fail(error, EINVAL, "snapshot takes the file to save it as");
                return NULL;
            }
        }
    }
    return chosen ? chosen : words;
}

static struct nmt_snapshot *decode(GBytes *bytes, GError **error)
{
    struct nmt_snapshot *snapshot =
        nmt_snapshot_decode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), error);

    g_prefix_error(error, "the tracer's answer ");
    return snapshot;
}

static bool show_snapshots(const struct nmt_settings *settings, const GPtrArray *parts,
                           GError **error)
{
    struct nmt_snapshot *first = decode(parts->pdata[0], error);
    struct nmt_snapshot *second = first && parts->len > 1 ? decode(parts->pdata[1], error) : NULL;
    bool shown = false;

    if (second) {
        struct nmt_diff *diff = nmt_diff_new(first, second);

        shown = nmt_deliver_diff(settings, diff);
        nmt_diff_free(diff);
    } else if (first && parts->len == 1) {
        shown = settings->snapshot_path ? nmt_snapshot_save(first, settings->snapshot_path, error)
                                        : nmt_deliver_snapshot(settings, first, stdout);
    }
    nmt_snapshot_free(second);
    nmt_snapshot_free(first);
    return shown;
}

static bool ask(const struct nmt_settings *settings, pid_t pid, enum nmt_verb verb, GError **error)
{
    struct nmt_tracer_address tracer;
    if (!nmt_control_find(pid, &tracer, error))
        return false;

    g_autofree char *path = tracer.path;
    if (verb == NMT_VERB_SHUTDOWN && tracer.is_system && tracer.pid != pid)
        return nmt_fail(error, EINVAL,
                        "process %d is watched by a trace of the system; to end all of that, give "
                        "its own PID, %d",
                        pid, tracer.pid);
    g_autoptr(GPtrArray) parts = nmt_control_ask(path, verb, pid, &settings->trace.census, error);
    if (!parts)
        return false;
    if (verb == NMT_VERB_STATISTICS)
        return nmt_statistics_show(settings, parts->pdata[0], error);
    if (parts->len)
        return show_snapshots(settings, parts, error);
    puts(verb == NMT_VERB_BASELINE ? "Baseline taken"
                                   : "Native memory tracking has been turned off");
    return true;
}

int nmt_command_ctl(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    struct nmt_settings settings;

    nmt_settings_parse(&settings, &syntax, argc, argv);
    pid_t pid = nmt_settings_pid(&settings);
    const struct word *word = parse_words(&settings, &error);
    if (!word)
        return nmt_say_error(error, NMT_EXIT_USAGE);
    settings.report.detail |= word->detail;
    if (nmt_settings_prepare(&settings, &error) && ask(&settings, pid, word->verb, &error))
        return 0;
    return error ? nmt_say_error(error, NMT_EXIT_FAILED) : NMT_EXIT_FAILED;
}
