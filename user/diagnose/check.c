#include "diagnose/check.h"

#include <inttypes.h>

#include "base/arithmetic.h"
#include "diagnose/fitness.h"
#include "diagnose/peak_bounds.h"
#include "diagnose/review.h"
#include "snapshot/program.h"

/* A stdio buffer more or less would double what a tidy program has left. */
#define LEAST_GROWTH (64 * NMT_KIB)

const char *const nmt_outcome_names[] = {"passed", "failed", "unknown"};

struct examination {
    const struct nmt_limits *limits;
    const struct nmt_snapshot *sides[NMT_SIDES];
    nmt_ignored_t *ignored;
    struct nmt_check *check;
};

static void add_answer(const struct examination *examination, struct nmt_answer answer)
{
    if (answer.breakdown)
        nmt_breakdown_sort(answer.breakdown);
    g_array_append_val(examination->check->answers, answer);
    examination->check->outcome = MAX(examination->check->outcome, answer.outcome);
}

/* Takes over `reason`. Returns false if that is NULL. */
static bool refuse(const struct examination *examination, const char *name, const char *question,
                   char *reason)
{
    g_autofree char *taken = reason;

    if (taken)
        add_answer(examination, (struct nmt_answer){.name = name,
                                                    .outcome = NMT_OUTCOME_UNKNOWN,
                                                    .text = g_strdup_printf("Cannot tell %s: %s.",
                                                                            question, taken)});
    return taken;
}

/* In bytes if rounding would make it look like the figure that it is compared with. */
static struct nmt_label label_beside(uint64_t bytes, uint64_t other)
{
    struct nmt_label label = nmt_size_label(bytes);

    if (bytes != other && g_str_equal(label.text, nmt_size_label(other).text))
        g_snprintf(label.text, sizeof(label.text), "%" PRIu64 " bytes", bytes);
    return label;
}

static char *against_limit(const char *subject, uint64_t bytes, uint64_t limit)
{
    return g_strdup_printf("%s %s, %s the limit of %s.", subject, label_beside(bytes, limit).text,
                           bytes > limit ? "over" : "within", label_beside(limit, bytes).text);
}

static void check_lost(const struct examination *examination)
{
    const struct nmt_snapshot *snapshot = examination->sides[NMT_NEW];
    struct nmt_answer answer = {.name = "lost", .limit = examination->limits->lost};

    if (refuse(examination, answer.name, "how much is lost", nmt_unfit_for_lost(snapshot)))
        return;
    answer.breakdown = nmt_breakdown_new(examination->ignored);
    for (guint i = 0; i < snapshot->processes->len; i++)
        nmt_breakdown_add_census(answer.breakdown, NMT_NEW, snapshot->processes->pdata[i], true);
    uint64_t bytes = answer.breakdown->totals[NMT_NEW].bytes;
    answer.outcome = bytes > answer.limit ? NMT_OUTCOME_FAILED : NMT_OUTCOME_PASSED;
    answer.text = against_limit("Lost blocks have", bytes, answer.limit);
    add_answer(examination, answer);
}

/* Adds the process with the highest peak. */
static struct nmt_bounds add_peak(const struct examination *examination,
                                  struct nmt_breakdown *breakdown, enum nmt_side side,
                                  enum nmt_peak_kind kind)
{
    const GPtrArray *processes = examination->sides[side]->processes;
    const struct nmt_process_info *highest = processes->pdata[0];
    struct nmt_bounds all = {0};

    for (guint i = 0; i < processes->len; i++) {
        struct nmt_bounds bounds = nmt_peak_bounds(examination->ignored, processes->pdata[i], kind);

        highest = bounds.least > all.least ? processes->pdata[i] : highest;
        all = (struct nmt_bounds){MAX(all.least, bounds.least), MAX(all.most, bounds.most)};
    }
    nmt_peak_add(breakdown, side, highest, kind);
    nmt_peak_add_old_heap(breakdown, side, highest);
    nmt_breakdown_add_other(
        breakdown, side, "More than these, at another moment",
        (struct nmt_amount){nmt_excess(all.least, breakdown->totals[side].bytes), 0});
    return all;
}

static enum nmt_peak_kind kind_for(const struct nmt_snapshot *snapshot)
{
    enum nmt_peak_kind kind = NMT_PEAK_OF_MALLOC;

    for (guint i = 0; i < snapshot->processes->len; i++)
        kind = MAX(kind, nmt_peak_main_kind(snapshot->processes->pdata[i], NULL));
    return kind;
}

static const char *peak_subject(enum nmt_peak_kind kind)
{
    return kind == NMT_PEAK_OF_MALLOC ? "The peak" : "The peak, with its own mappings,";
}

static void doubt(struct nmt_answer *answer, struct nmt_bounds bounds)
{
    g_free(answer->text);
    answer->outcome = NMT_OUTCOME_UNKNOWN;
    answer->text = g_strdup_printf(
        "Cannot tell whether the peak is within %s: what is not ignored may have peaked at another "
        "moment than the whole, and had between %s and %s.",
        nmt_size_label(answer->limit).text, nmt_size_label(bounds.least).text,
        nmt_size_label(bounds.most).text);
}

static void check_peak(const struct examination *examination)
{
    const struct nmt_snapshot *snapshot = examination->sides[NMT_NEW];
    struct nmt_answer answer = {.name = "peak", .limit = examination->limits->peak};
    g_autofree char *subject = g_strconcat(peak_subject(kind_for(snapshot)), " was", NULL);

    if (refuse(examination, answer.name, "the peak", nmt_unfit_for_calls(snapshot)))
        return;
    answer.breakdown = nmt_breakdown_new(examination->ignored);
    struct nmt_bounds bounds = add_peak(examination, answer.breakdown, NMT_NEW, kind_for(snapshot));
    answer.outcome = bounds.least > answer.limit ? NMT_OUTCOME_FAILED : NMT_OUTCOME_PASSED;
    answer.text = against_limit(subject, bounds.least, answer.limit);
    if (bounds.least <= answer.limit && bounds.most > answer.limit)
        doubt(&answer, bounds);
    add_answer(examination, answer);
}

static void judge_growth(const struct examination *examination, struct nmt_answer *answer,
                         const char *subject)
{
    uint64_t old = answer->breakdown->totals[NMT_OLD].bytes;
    uint64_t new = answer->breakdown->totals[NMT_NEW].bytes;
    double allowed = MIN((double)old * examination->limits->growth / 100, (double)INT64_MAX / 2);
    g_autofree char *change =
        old ? g_strdup_printf(" (%+.1f%%)", nmt_percent(new, old) - 100) : g_strdup("");

    answer->compares = true;
    answer->limit = old + MAX((uint64_t)allowed, LEAST_GROWTH);
    answer->outcome = new > answer->limit ? NMT_OUTCOME_FAILED : NMT_OUTCOME_PASSED;
    answer->text = g_strdup_printf(
        "%s went from %s to %s%s, %s the limit of %g%%%s.", subject, label_beside(old, new).text,
        label_beside(new, old).text, change, new > answer->limit ? "over" : "within",
        examination->limits->growth, allowed < LEAST_GROWTH ? " or 64 KiB" : "");
}

static void check_peak_growth(const struct examination *examination)
{
    struct nmt_answer answer = {.name = "peak_growth",
                                .breakdown = nmt_breakdown_new(examination->ignored)};
    enum nmt_peak_kind kind =
        MAX(kind_for(examination->sides[NMT_OLD]), kind_for(examination->sides[NMT_NEW]));
    struct nmt_bounds old = add_peak(examination, answer.breakdown, NMT_OLD, kind);
    struct nmt_bounds new = add_peak(examination, answer.breakdown, NMT_NEW, kind);

    judge_growth(examination, &answer, peak_subject(kind));
    /* Two runs leave about the same doubt, so only more of it is a reason not to pass. */
    if (answer.outcome == NMT_OUTCOME_PASSED &&
        (double)new.most > MAX((double)old.most * (1 + examination->limits->growth / 100),
                               (double)(old.most + LEAST_GROWTH)))
        doubt(&answer, new);
    add_answer(examination, answer);
}

static struct nmt_amount live_blocks(const struct nmt_usage *usage)
{
    return (struct nmt_amount){usage->malloc.bytes, usage->malloc.count};
}

static void check_live_growth(const struct examination *examination, bool by_census)
{
    struct nmt_answer answer = {.name = "live_growth",
                                .breakdown = nmt_breakdown_new(examination->ignored)};

    for (enum nmt_side side = NMT_OLD; side < NMT_SIDES; side++) {
        for (guint i = 0; i < examination->sides[side]->processes->len; i++) {
            const struct nmt_process_info *process = examination->sides[side]->processes->pdata[i];

            if (by_census) {
                nmt_breakdown_add_census(answer.breakdown, side, process, false);
            } else {
                nmt_breakdown_add_rows(answer.breakdown, side, process, live_blocks);
                nmt_peak_add_old_heap(answer.breakdown, side, process);
            }
        }
    }
    judge_growth(examination, &answer, "The heap at the end");
    add_answer(examination, answer);
}

static char *either_unfit(const struct examination *examination,
                          char *(*unfit)(const struct nmt_snapshot *snapshot))
{
    char *of_new = unfit(examination->sides[NMT_NEW]);
    g_autofree char *of_old = of_new ? NULL : unfit(examination->sides[NMT_OLD]);

    return of_old ? g_strconcat("in the old snapshot, ", of_old, NULL) : of_new;
}

static void check_growth(const struct examination *examination)
{
    const struct nmt_snapshot *old = examination->sides[NMT_OLD];
    const struct nmt_snapshot *new = examination->sides[NMT_NEW];
    /* Where only one has a peak, leaving it out would let a faulty trace pass. */
    bool has_peaks = (old->figures | new->figures) & NMT_FIGURE_BLOCKS;
    g_autofree char *no_census = either_unfit(examination, nmt_unfit_for_census);

    if (refuse(examination, has_peaks ? "peak_growth" : "live_growth", "the growth",
               has_peaks ? either_unfit(examination, nmt_unfit_for_calls) : g_strdup(no_census)))
        return;
    if (has_peaks)
        check_peak_growth(examination);
    else
        g_ptr_array_add(examination->check->notes,
                        g_strdup("neither snapshot has a peak, so only their censuses compare"));
    check_live_growth(examination, !no_census);

    char *mismatch = nmt_program_mismatch(old->processes->pdata[0], new->processes->pdata[0]);
    if (mismatch)
        g_ptr_array_add(examination->check->notes, mismatch);
}

static void clear_answer(void *data)
{
    struct nmt_answer *answer = data;

    g_clear_pointer(&answer->breakdown, nmt_breakdown_free);
    g_free(answer->text);
}

struct nmt_check nmt_check_run(const struct nmt_limits *limits, const struct nmt_snapshot *old,
                               const struct nmt_snapshot *new)
{
    g_autoptr(nmt_ignored_t) ignored = limits->ignored ? nmt_ignored_new(limits->ignored) : NULL;
    struct nmt_check check = {NMT_OUTCOME_PASSED,
                              g_array_new(FALSE, FALSE, sizeof(struct nmt_answer)),
                              g_ptr_array_new_with_free_func(g_free)};
    struct examination examination = {limits, {old, new}, ignored, &check};

    g_array_set_clear_func(check.answers, clear_answer);
    if (limits->has_lost)
        check_lost(&examination);
    if (limits->has_peak)
        check_peak(&examination);
    if (limits->has_growth)
        check_growth(&examination);
    for (guint i = 0; ignored && check.outcome != NMT_OUTCOME_UNKNOWN && i < limits->ignored->len;
         i++)
        if (!nmt_ignored_has_matched(ignored, i))
            g_ptr_array_add(check.notes, g_strdup_printf("--ignore '%s' spared nothing",
                                                         (const char *)limits->ignored->pdata[i]));
    return check;
}

void nmt_check_clear(struct nmt_check *check)
{
    g_array_unref(check->answers);
    g_ptr_array_unref(check->notes);
}
