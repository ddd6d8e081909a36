#include "cli/subject.h"

#include <stdlib.h>

#include "base/units.h"
#include "cli/commands.h"
#include "cli/messages.h"

static G_GNUC_NORETURN void refuse(const char *reason)
{
    nmt_say("%s", reason);
    exit(NMT_EXIT_USAGE);
}

/* pidof parts its PIDs with spaces, and pgrep with lines or commas. */
static void add_pids(GArray *pids, const char *operand)
{
    g_auto(GStrv) words = g_strsplit_set(operand, ", \t\r\n", -1);

    for (char **word = words; *word; word++) {
        uint64_t pid;

        if (!**word)
            continue;
        if (!nmt_parse_count(*word, 1, INT32_MAX, &pid, NULL)) {
            nmt_say("'%s' is not a PID, and only PIDs can be given together", *word);
            exit(NMT_EXIT_USAGE);
        }
        g_array_append_vals(pids, &(pid_t){(pid_t)pid}, 1);
    }
}

struct nmt_subject_operands nmt_subject_parse(struct nmt_settings *settings, const char *file_kinds)
{
    struct nmt_subject_operands subject = {.more_pids = g_array_new(FALSE, FALSE, sizeof(pid_t))};
    const char *first = settings->operands[0];
    bool has_filter = !nmt_filter_is_empty(&settings->trace.filter);

    if (first && has_filter)
        refuse("give PIDs or a file, or else --cgroup, --comm or --uid, but not both");
    if (!first && !has_filter)
        refuse("too few arguments; it takes PIDs, a file, --cgroup or --comm");
    if (first && (settings->operands[1] ||
                  (strpbrk(first, "123456789") && !first[strspn(first, "0123456789, \t\r\n")]))) {
        for (char **operand = settings->operands; *operand; operand++)
            add_pids(subject.more_pids, *operand);
        if (!subject.more_pids->len)
            refuse("the PIDs are empty");
        subject.pid = g_array_index(subject.more_pids, pid_t, 0);
        g_array_remove_index(subject.more_pids, 0);
    } else if (first && !(subject.pid = nmt_settings_pid_or_file(settings, file_kinds))) {
        subject.file = first;
    }
    settings->trace.more_pids = subject.more_pids;
    settings->trace.is_service =
        !subject.file && (has_filter || settings->trace.follow || subject.more_pids->len);
    return subject;
}

void nmt_subject_clear(struct nmt_subject_operands *subject)
{
    g_array_unref(subject->more_pids);
}
