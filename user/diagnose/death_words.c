#include "diagnose/death_words.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "diagnose/review.h"

#define LEAST_GAIN_PERCENT 2
#define LONGEST_BURST (5 * NMT_SECOND)

static bool is_unplaced(const struct nmt_cause *cause)
{
    return g_strcmp0(cause->holder, NMT_UNPLACED_HOLDER) == 0;
}

static bool has_just_gained(const struct nmt_cause *cause)
{
    return cause->process->death.is_known && cause->bytes &&
           nmt_percent(cause->gained, cause->bytes) >= LEAST_GAIN_PERCENT;
}

char *nmt_death_gain(const struct nmt_cause *cause)
{
    const struct nmt_death_info *death = &cause->process->death;

    if (!has_just_gained(cause) || is_unplaced(cause))
        return NULL;
    g_autofree char *amount = nmt_percent(cause->gained, cause->bytes) >= 99.5
                                  ? g_strdup("all")
                                  : g_strconcat("about ", nmt_size_label(cause->gained).text, NULL);

    return g_strdup_printf("%s of it came in the last %.1f s", amount,
                           MAX(nmt_clock_seconds(nmt_excess(death->time, death->since)), 0.1));
}

char *nmt_death_describe(const struct nmt_cause *cause, const char *origin, const char *contents)
{
    struct nmt_label size = nmt_size_label(cause->bytes);

    if (origin)
        return g_strdup_printf("%s %s about %s%s%s", origin,
                               cause->is_by_touch ? "had first touched" : "held", size.text,
                               contents ? ", with " : "", contents ? contents : "");
    if (is_unplaced(cause))
        return g_strdup_printf("%s is unaccounted for, and probably came after the last look",
                               size.text);
    return g_strdup_printf("%s held about %s, with no call site",
                           cause->holder ? cause->holder : "The heap", size.text);
}

char *nmt_death_advise(const struct nmt_cause *cause)
{
    if (!cause->function)
        return g_strdup("To name the code, run 'nmtrace explain PID' on the next one as it grows.");
    const struct nmt_death_info *death = &cause->process->death;
    bool is_mostly_new = 2 * cause->gained >= cause->bytes;

    if (is_mostly_new && nmt_excess(death->time, death->since) <= LONGEST_BURST)
        return g_strdup("It came in a burst. Bound what it may take at once, or work in pieces.");
    return g_strdup(cause->is_growing || has_just_gained(cause)
                        ? "It grew until the end. Free it when it is done with, or bound it."
                        : "It stood still. If it needs that much, the limit is too low.");
}

static const struct nmt_process_info *find_victim(const struct nmt_snapshot *snapshot)
{
    for (guint i = 0; i < snapshot->processes->len; i++)
        if (((const struct nmt_process_info *)snapshot->processes->pdata[i])->oom_killed)
            return snapshot->processes->pdata[i];
    return NULL;
}

char *nmt_death_verdict(const struct nmt_snapshot *snapshot, const GArray *causes)
{
    const struct nmt_process_info *victim = find_victim(snapshot);
    const struct nmt_cause *first =
        causes->len ? &g_array_index(causes, struct nmt_cause, 0) : NULL;
    const struct nmt_cause *holder = first;
    const struct nmt_cause *gainer = first;
    const struct nmt_cause *survivor = NULL;

    if (!victim)
        return NULL;
    if (!first || !first->process->oom_killed)
        return g_strdup_printf("OOM kill: process %u (%s) died, but nothing in it stands out.",
                               victim->pid, victim->comm);
    for (guint i = 1; i < causes->len; i++) {
        const struct nmt_cause *cause = &g_array_index(causes, struct nmt_cause, i);

        if (cause->process == first->process) {
            holder = cause->bytes > holder->bytes ? cause : holder;
            gainer = cause->gained > gainer->gained ? cause : gainer;
        } else if (!survivor && cause->is_growing && !cause->process->exited) {
            survivor = cause;
        }
    }
    GString *text = g_string_new("OOM kill: ");
    g_string_append(text, first->text);
    if (holder != first)
        g_string_append_printf(text, " Held most: %s", holder->text);
    if (gainer != first && gainer != holder && has_just_gained(gainer) &&
        nmt_percent(gainer->gained, first->process->kernel.rss) >= LEAST_GAIN_PERCENT)
        g_string_append_printf(text, " Had just gained most: %s", gainer->text);
    /* The kernel kills the largest, which need not be the one that grew. */
    if (survivor)
        g_string_append_printf(text, " Also growing, in process %u: %s", survivor->process->pid,
                               survivor->text);
    return g_string_free(text, FALSE);
}

char *nmt_death_circumstances(const struct nmt_process_info *process)
{
    GString *text = g_string_new(NULL);

    g_string_printf(text, "The kernel killed process %u (%s)", process->pid, process->comm);
    if (process->death.is_known)
        g_string_append_printf(text, " at %.1f s", nmt_clock_seconds(process->death.time));
    g_string_append_printf(text, ", with an RSS of %s", nmt_size_label(process->kernel.rss).text);
    if (process->kernel.cgroup_limit)
        g_string_append_printf(text, ", in a cgroup limited to %s",
                               nmt_size_label(process->kernel.cgroup_limit).text);
    g_string_append_c(text, '.');
    if (2 * process->kernel.rss < process->kernel.cgroup_limit)
        g_string_append(text, " That is under half, so other processes, files in memory or the "
                              "kernel took the rest, or the host ran out.");
    return g_string_free(text, FALSE);
}
