#include "diagnose/causes.h"

#include <math.h>
#include <string.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "diagnose/adviser.h"
#include "diagnose/cause_names.h"
#include "diagnose/cause_words.h"
#include "diagnose/cgroup_causes.h"
#include "diagnose/death.h"
#include "diagnose/review.h"
#include "diagnose/service.h"
#include "diagnose/sharing.h"

#define MAX_CAUSES 20
#define LEAST_SUMMED_BYTES (64 * NMT_KIB)
#define LEAST_BYTES (16 * NMT_KIB)
/* A busy process can have this much called lost in error. */
#define LEAST_LOST_PERCENT 0.5

static bool is_worth_telling(const struct nmt_cause *cause)
{
    const struct nmt_process_info *process = cause->process;

    if (cause->is_growing)
        return true;
    /* A process that has stopped has no false alarms. */
    if (cause->kind == NMT_CAUSE_LOST)
        return process->exited || (cause->bytes >= LEAST_BYTES &&
                                   nmt_percent(process->census.lost_bytes, process->census.bytes) >=
                                       LEAST_LOST_PERCENT);
    return cause->bytes >= CLAMP(process->total.resident / 100, LEAST_BYTES, NMT_MIN_NOTABLE_BYTES);
}

static void clear_cause(void *data)
{
    struct nmt_cause *cause = data;
    char *strings[] = {cause->function, cause->file, cause->callee, cause->type,  cause->holder,
                       cause->evidence, cause->text, cause->advice, cause->second};

    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        g_free(strings[i]);
    g_array_unref(cause->sites);
    g_clear_pointer(&cause->pids, g_array_unref);
}

static int compare_causes(const void *one, const void *other)
{
    const struct nmt_cause *a = one;
    const struct nmt_cause *b = other;
    int order = NMT_COMPARE(nmt_cause_weight(b), nmt_cause_weight(a));

    if (a->process->oom_killed != b->process->oom_killed)
        return b->process->oom_killed - a->process->oom_killed;
    return order ? order : strcmp(a->text, b->text);
}

static bool may_be_garbage(const struct nmt_cause *cause, const struct nmt_snapshot *snapshot)
{
    double gain = (double)cause->growth * nmt_clock_seconds(snapshot->duration);

    for (guint i = 0; i < cause->process->sections->len; i++)
        if (nmt_adviser_at(cause->process, i)->may_be_garbage &&
            nmt_adviser_at(cause->process, i)->may_be_garbage(cause, gain))
            return true;
    return false;
}

/* In a service they are not yet in words, and may add up to something worth telling. */
static void add_causes(GArray *causes, const struct nmt_snapshot *snapshot,
                       const struct nmt_process_info *process, bool is_in_service)
{
    g_autoptr(nmt_own_code_t) own = nmt_own_code_new(process);
    g_autoptr(GArray) parts = nmt_parts_of(snapshot, process);
    nmt_sharing_adjust(parts, snapshot, process, is_in_service);
    struct nmt_slope rss = nmt_resident_slope(process);
    GHashTableIter iterator;

    nmt_death_revise(process, parts, own);
    g_autoptr(GHashTable) drafts = nmt_drafts_of(process, parts, own, rss);
    g_hash_table_iter_init(&iterator, drafts);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const struct nmt_draft *draft = value;
        struct nmt_slope slope = nmt_draft_slope(draft, process, rss);
        struct nmt_cause cause = {.process = process,
                                  .kind = nmt_draft_kind(draft),
                                  .bytes = draft->bytes,
                                  .gained = draft->gained,
                                  .has_growth = draft->has_growth,
                                  .is_growing = slope.is_rising,
                                  .growth = llround(slope.bytes_per_second)};

        if (!is_worth_telling(&cause) && (!is_in_service || cause.bytes < LEAST_SUMMED_BYTES))
            continue;
        nmt_cause_name(&cause, draft, snapshot, own);
        cause.is_growing = cause.is_growing && !may_be_garbage(&cause, snapshot);
        if (!is_in_service)
            nmt_cause_put_in_words(&cause, snapshot);
        g_array_append_val(causes, cause);
    }
}

static void add_service_causes(GArray *causes, const struct nmt_snapshot *snapshot)
{
    for (guint i = 0; i < snapshot->processes->len; i++)
        if (nmt_service_counts(snapshot, snapshot->processes->pdata[i]))
            add_causes(causes, snapshot, snapshot->processes->pdata[i], true);
    nmt_service_sum(causes);
    for (guint i = causes->len; i-- > 0;) {
        if (is_worth_telling(nmt_cause_at(causes, i)))
            nmt_cause_put_in_words(&g_array_index(causes, struct nmt_cause, i), snapshot);
        else
            g_array_remove_index_fast(causes, i);
    }
    nmt_cgroup_causes_add(causes, snapshot, NULL);
    g_array_sort(causes, compare_causes);
    g_array_set_size(causes, MIN(causes->len, MAX_CAUSES));
}

GArray *nmt_causes(const struct nmt_snapshot *snapshot, const struct nmt_process_info *process)
{
    GArray *causes = g_array_new(FALSE, FALSE, sizeof(struct nmt_cause));

    g_array_set_clear_func(causes, clear_cause);
    bool is_service = !process && nmt_is_service(snapshot);

    if (is_service)
        add_service_causes(causes, snapshot);
    for (guint i = 0; !is_service && i < (process ? 1 : snapshot->processes->len); i++) {
        add_causes(causes, snapshot, process ? process : snapshot->processes->pdata[i], false);
        nmt_cgroup_causes_add(causes, snapshot, process ? process : snapshot->processes->pdata[i]);
        g_array_sort(causes, compare_causes);
        g_array_set_size(causes, MIN(causes->len, MAX_CAUSES));
    }
    return causes;
}
