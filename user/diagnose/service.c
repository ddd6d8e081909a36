#include "diagnose/service.h"

#include <math.h>

#include "base/arithmetic.h"
#include "diagnose/sharing.h"

/* Rates within this factor of each other are alike. */
#define ALIKE 3
#define STILL_BYTES (256 * NMT_KIB)

bool nmt_service_counts(const struct nmt_snapshot *snapshot, const struct nmt_process_info *process)
{
    for (guint i = 0; process->exited && !process->oom_killed && i < snapshot->processes->len; i++)
        if (!((const struct nmt_process_info *)snapshot->processes->pdata[i])->exited)
            return false;
    return true;
}

bool nmt_service_is_still(const struct nmt_process_info *process)
{
    return !process->sharing.watched ||
           process->sharing.anonymous < process->sharing.first_anonymous + STILL_BYTES;
}

static bool is_unexamined(const struct nmt_cause *cause)
{
    return cause->kind == NMT_CAUSE_LIVE && !cause->function && !cause->type &&
           !cause->process->census.is_taken;
}

/* The best known of like causes speaks for them all. */
static int compare_leads(const void *one, const void *other)
{
    const struct nmt_cause *a = one;
    const struct nmt_cause *b = other;
    int ranks[] = {4 * !is_unexamined(a) + 2 * a->is_growing + !!a->function,
                   4 * !is_unexamined(b) + 2 * b->is_growing + !!b->function};

    return ranks[0] != ranks[1] ? ranks[1] - ranks[0]
                                : NMT_COMPARE(nmt_cause_weight(b), nmt_cause_weight(a));
}

static bool has_same_holder(const struct nmt_cause *a, const struct nmt_cause *b)
{
    size_t length = nmt_holder_root_length(a->holder);

    if (!a->holder || !b->holder)
        return a->holder == b->holder && g_strcmp0(a->type, b->type) == 0;
    return strncmp(a->holder, b->holder, length) == 0 &&
           (!b->holder[length] || g_str_has_prefix(b->holder + length, NMT_HOLDER_ARROW));
}

static bool is_same(const struct nmt_cause *a, const struct nmt_cause *b)
{
    if (a->kind != b->kind)
        return false;
    if (a->kind == NMT_CAUSE_COPIED || a->kind == NMT_CAUSE_THREADS)
        return true;
    if (a->function && b->function && g_str_equal(a->function, b->function))
        return true;
    return (a->holder || !a->function || !b->function) && has_same_holder(a, b);
}

/* A cause and those that have been added to it. */
struct sum {
    struct nmt_cause *lead;
    uint64_t bytes; /* these two of the lead alone */
    double growth;
};

static bool grows_alike(const struct sum *sum, const struct nmt_cause *cause)
{
    double growth = nmt_sharing_anonymous_growth(cause->process);
    double leads = nmt_sharing_anonymous_growth(sum->lead->process);

    return growth > 0 && growth * ALIKE >= leads && growth <= leads * ALIKE &&
           g_str_equal(cause->process->comm, sum->lead->process->comm);
}

/* What grows is kept apart from what stands still, as within one process. */
static bool absorb(const struct sum *sum, const struct nmt_cause *cause)
{
    struct nmt_cause *lead = sum->lead;
    uint64_t bytes = cause->bytes;
    int64_t growth = cause->growth;

    if (lead->process->oom_killed || cause->process->oom_killed)
        return false;
    if (lead->is_growing && lead->kind != NMT_CAUSE_COPIED &&
        (!cause->is_growing || (is_unexamined(cause) && !is_unexamined(lead)))) {
        bool is_hidden = is_unexamined(cause) && lead->kind <= NMT_CAUSE_LIVE;

        if (!(is_hidden || is_same(lead, cause)) || !grows_alike(sum, cause))
            return false;
        bytes = is_hidden ? MIN(bytes, sum->bytes) : bytes;
        growth = llround(sum->growth * nmt_sharing_anonymous_growth(cause->process) /
                         nmt_sharing_anonymous_growth(lead->process));
        lead->count += is_hidden ? lead->count * bytes / MAX(lead->bytes, 1) : 0;
        lead->unexamined++;
    } else if (!is_same(lead, cause) || (cause->is_growing && !lead->is_growing)) {
        return false;
    }
    lead->bytes += bytes;
    lead->growth += growth;
    lead->has_growth |= cause->has_growth;
    lead->count += g_strcmp0(lead->type, cause->type) == 0 ? cause->count : 0;
    g_array_append_val(lead->pids, cause->process->pid);
    return true;
}

static bool has_pid(const struct nmt_cause *cause, uint32_t pid)
{
    for (guint i = 0; i < cause->pids->len; i++)
        if (g_array_index(cause->pids, uint32_t, i) == pid)
            return true;
    return false;
}

void nmt_service_sum(GArray *causes)
{
    g_autoptr(GArray) sums = g_array_new(FALSE, FALSE, sizeof(struct sum));

    g_array_sort(causes, compare_leads);
    for (guint i = 0; i < causes->len; i++) {
        struct nmt_cause *cause = &g_array_index(causes, struct nmt_cause, i);
        guint next = 0;

        for (; next < sums->len; next++) {
            const struct sum *sum = &g_array_index(sums, struct sum, next);

            if ((sum->lead->kind == cause->kind || is_unexamined(cause)) &&
                !has_pid(sum->lead, cause->process->pid) && absorb(sum, cause))
                break;
        }
        if (next < sums->len)
            continue;
        cause->pids =
            g_array_append_val(g_array_new(FALSE, FALSE, sizeof(uint32_t)), cause->process->pid);
        g_array_append_vals(sums, &(struct sum){cause, cause->bytes, (double)cause->growth}, 1);
    }
    for (guint i = causes->len; i-- > 0;)
        if (!g_array_index(causes, struct nmt_cause, i).pids)
            g_array_remove_index_fast(causes, i);
}

char *nmt_service_caveat(const struct nmt_snapshot *snapshot)
{
    g_autoptr(GPtrArray) remarks = g_ptr_array_new_with_free_func(g_free);
    unsigned ended = 0;
    unsigned begun = 0;
    unsigned unexamined = 0;

    for (guint i = 0; nmt_is_service(snapshot) && i < snapshot->processes->len; i++) {
        const struct nmt_process_info *process = snapshot->processes->pdata[i];

        ended += !nmt_service_counts(snapshot, process);
        begun += !process->exited && process->began;
        unexamined += !process->exited && !process->census.is_taken &&
                      nmt_snapshot_has(snapshot, NMT_FIGURE_SAMPLES);
    }
    if (ended)
        g_ptr_array_add(
            remarks,
            g_strdup_printf("%u of its processes ended meanwhile, and do not count", ended));
    if (begun)
        g_ptr_array_add(
            remarks, g_strdup_printf(
                         "%u of its processes began meanwhile, and were seen only in part", begun));
    if (unexamined)
        g_ptr_array_add(
            remarks,
            g_strdup_printf("there was no time for a census of %u of its processes; -d gives more",
                            unexamined));
    g_ptr_array_add(remarks, NULL);
    return remarks->len > 1 ? g_strjoinv("; ", (char **)remarks->pdata) : NULL;
}
