#include "diagnose/verdict.h"

#include <inttypes.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "diagnose/adviser.h"
#include "diagnose/cause_words.h"
#include "diagnose/cgroup_words.h"
#include "diagnose/death_words.h"
#include "diagnose/review.h"
#include "diagnose/service.h"
#include "snapshot/growth.h"
#include "snapshot/staleness.h"

/* Programs lose a little once, as they start. */
#define LEAST_LEAK NMT_MIB
#define SHORTEST_WATCH NMT_SECOND

static bool is_leak(const struct nmt_cause *cause)
{
    return cause->kind == NMT_CAUSE_LOST &&
           (cause->is_growing || cause->bytes >= LEAST_LEAK || cause->process->exited);
}

static bool knows_growth(const struct nmt_snapshot *snapshot,
                         const struct nmt_process_info *process)
{
    return nmt_growth_is_known(&process->census) ||
           (nmt_snapshot_has(snapshot, NMT_FIGURE_BLOCKS | NMT_FIGURE_TOUCHES) &&
            snapshot->duration >= SHORTEST_WATCH);
}

/* Than it ever was in the first half, so that a heap which only comes and goes does not count. */
static bool ends_much_larger(const struct nmt_census_info *census)
{
    uint64_t most = 0;

    for (guint i = 0; i < census->moments->len / 2; i++)
        most = MAX(most, g_array_index(census->moments, struct nmt_census_moment, i).bytes);
    return nmt_growth_is_known(census) &&
           nmt_excess(census->bytes, most) >= MAX(LEAST_LEAK, most / 10);
}

/* Only as much as was checked. */
static const char *all_clear(const struct nmt_snapshot *snapshot)
{
    bool has_growth = snapshot->processes->len;
    bool has_lost = snapshot->processes->len;
    bool has_swollen = false;

    for (guint i = 0; i < snapshot->processes->len; i++) {
        const struct nmt_process_info *process = snapshot->processes->pdata[i];

        if (nmt_is_service(snapshot) && !nmt_growth_is_known(&process->census) &&
            nmt_snapshot_has(snapshot, NMT_FIGURE_SAMPLES)) {
            has_swollen |= !process->exited && !nmt_service_is_still(process);
        } else if (!i || !process->exited) {
            struct nmt_watch_summary watch = nmt_advisers_summarise(process);

            has_growth &= knows_growth(snapshot, process) && (!watch.grounds || watch.knows_growth);
            has_swollen |= watch.has_swollen;
            g_free(watch.grounds);
            has_lost &= process->census.knows_lost;
            has_swollen |= ends_much_larger(&process->census);
        }
    }
    if (has_swollen)
        return "No leak is certain, but the heap did grow, so watch it for longer with -d.";
    if (has_growth && has_lost)
        return "As far as can be seen, nothing is leaking.";
    if (has_growth)
        return "Nothing is growing, though lost blocks could not be looked for.";
    return has_lost ? "Nothing is lost, though growth was not measured."
                    : "Neither growth nor lost blocks were measured.";
}

static char *judge(const struct nmt_snapshot *snapshot, const GArray *causes)
{
    const struct nmt_cause *first = causes->len ? nmt_cause_at(causes, 0) : NULL;
    const struct nmt_cause *trouble = NULL;
    char *post_mortem = nmt_death_verdict(snapshot, causes);

    if (post_mortem)
        return post_mortem;
    for (guint i = causes->len; i-- > 0;)
        if (is_leak(nmt_cause_at(causes, i)) ||
            (nmt_cause_at(causes, i)->is_growing &&
             !nmt_cause_is_reclaimable(nmt_cause_at(causes, i))))
            trouble = nmt_cause_at(causes, i);
    if (!first && snapshot->is_service && !snapshot->processes->len)
        return g_strdup("No process matched, so none was looked at.");
    if (!first)
        return g_strdup(all_clear(snapshot));
    if (trouble == first)
        return g_strconcat(is_leak(first) ? "Leak: " : "Growing: ", first->text, NULL);
    if (trouble)
        return g_strdup_printf("Largest: %s Also %s: %s", first->text,
                               is_leak(trouble) ? "a leak" : "growing", trouble->text);
    if (first->charge && !first->charge->is_mapped && !nmt_cause_is_reclaimable(first))
        return g_strconcat("Outside RSS: ", first->text, NULL);
    return g_strdup_printf("%s Largest: %s", all_clear(snapshot), first->text);
}

char *nmt_verdict(const struct nmt_snapshot *snapshot, const GArray *causes)
{
    g_autofree char *verdict = judge(snapshot, causes);
    g_autofree char *outlook = nmt_cgroups_outlook(snapshot);

    return g_strjoin(" ", verdict, outlook, NULL);
}

static GString *grounds_of_census(const struct nmt_census_info *census)
{
    const struct nmt_census_moment *first = (const void *)census->moments->data;
    GString *text = g_string_new(NULL);

    if (nmt_growth_is_known(census))
        g_string_printf(
            text, "%u censuses in %.0f s: the heap went from %s to %s", census->moments->len,
            nmt_clock_seconds(nmt_excess(first[census->moments->len - 1].time, first->time)),
            nmt_size_label(first->bytes).text, nmt_size_label(census->bytes).text);
    else if (census->is_taken)
        g_string_printf(text, "one census of a heap of %s", nmt_size_label(census->bytes).text);
    else
        g_string_assign(text, "no census of its heap");
    if (census->knows_lost)
        g_string_append_printf(text, ", with %s lost", nmt_size_label(census->lost_bytes).text);
    return text;
}

char *nmt_verdict_grounds(const struct nmt_snapshot *snapshot,
                          const struct nmt_process_info *process)
{
    g_autofree char *of_runtime = nmt_advisers_summarise(process).grounds;
    GString *text = of_runtime && !process->census.count ? g_string_new(NULL)
                                                         : grounds_of_census(&process->census);

    if (of_runtime)
        g_string_append_printf(text, "%s%s", text->len ? "; " : "", of_runtime);
    if (nmt_snapshot_has(snapshot, NMT_FIGURE_SAMPLES))
        g_string_append_printf(
            text, "; %" PRIu64 " allocations %s, at an estimated cost of %.1f%% of a core",
            process->sampling.samples, process->sampling.gaps ? "sampled" : "seen",
            nmt_percent(process->sampling.cost, snapshot->duration));
    else if (nmt_snapshot_has(snapshot, NMT_FIGURE_HISTORY))
        g_string_append_printf(text, "; a trace of %.0f s at level %s",
                               nmt_clock_seconds(snapshot->duration),
                               nmt_snapshot_level_name(snapshot));
    return g_string_free(text, FALSE);
}

static const char *why_unnamed(const struct nmt_snapshot *snapshot,
                               const struct nmt_process_info *process, const GArray *causes)
{
    const struct nmt_cause *first = causes->len ? nmt_cause_at(causes, 0) : NULL;

    if (!first || first->process != process || process->oom_killed || first->is_growing ||
        first->function || (first->kind > NMT_CAUSE_LIVE && first->kind != NMT_CAUSE_THREADS) ||
        !nmt_snapshot_has(snapshot, NMT_FIGURE_SAMPLES))
        return NULL;
    return process->sampling.samples
               ? "who made the first cause: too little of its kind was allocated meanwhile"
               : "who made the first cause: the process was idle, so look again while it works";
}

/* A busy heap always changes a little while it is read. */
static bool is_of_busy_heap(const struct nmt_process_info *process, const char *warning)
{
    uint64_t unread = 0;

    for (guint i = 0; i < process->heaps->len; i++)
        unread += g_array_index(process->heaps, struct nmt_heap_info, i).unread;
    return g_str_has_suffix(warning, "into in use and free is approximate") ||
           (g_str_has_suffix(warning, "its figures are approximate") &&
            unread < process->total.resident / 100);
}

/* The post-mortem tells of the kill itself. Older files call a fast-growing heap corrupt. */
static bool is_of_death(const struct nmt_process_info *process, const char *warning)
{
    return process->oom_killed && (g_str_has_prefix(warning, "the kernel's OOM killer") ||
                                   strstr(warning, "was torn in reading"));
}

char **nmt_blind_spots(const struct nmt_snapshot *snapshot, const struct nmt_process_info *process,
                       const GArray *causes)
{
    GPtrArray *spots = g_ptr_array_new();
    const char *unnamed = why_unnamed(snapshot, process, causes);
    char *stale = nmt_process_stale_notice(process);
    const struct nmt_cause *first = causes->len ? nmt_cause_at(causes, 0) : NULL;

    char *of_service = nmt_service_caveat(snapshot);

    if (of_service)
        g_ptr_array_add(spots, of_service);
    if (unnamed)
        g_ptr_array_add(spots, g_strdup(unnamed));
    if (first && first->function && !first->line)
        g_ptr_array_add(
            spots, g_strdup("the first cause's line: its binary has no debug information, which "
                            "--debug-dir or, for a saved snapshot, --debuginfod can add"));
    if (stale)
        g_ptr_array_add(spots, stale);
    for (guint i = 0; i < process->warnings->len; i++)
        if (!is_of_busy_heap(process, g_array_index(process->warnings, const char *, i)) &&
            !is_of_death(process, g_array_index(process->warnings, const char *, i)))
            g_ptr_array_add(spots, g_strdup(g_array_index(process->warnings, const char *, i)));
    g_ptr_array_add(spots, NULL);
    return (char **)g_ptr_array_free(spots, FALSE);
}
