#include "core/reports.h"

#include "core/breakpoints.h"
#include "core/coverage.h"
#include "core/runtimes.h"

static const struct nmt_placed_probes *find_placed(const GArray *placed,
                                                   const struct nmt_image *image)
{
    for (guint i = 0; i < placed->len; i++)
        if (nmt_image_is_same_file(nmt_placed_at(placed, i)->image, image))
            return nmt_placed_at(placed, i);
    return NULL;
}

static void note_new_images(struct nmt_process *process, const struct nmt_probe_question *question,
                            const struct nmt_probe_report *report)
{
    for (guint i = 0; i < report->new_plans->len; i++) {
        const struct nmt_image *image = question->request.new_images->pdata[i];
        const struct nmt_plan *plan = report->new_plans->pdata[i];
        bool is_copy =
            nmt_plan_counts(plan) && nmt_breakpoints_are_in_copy(process, image, plan->probes);

        if (is_copy)
            nmt_coverage_note_copy(process, image, plan);
        nmt_coverage_note_plan(process, plan, find_placed(report->placed, image) && !is_copy);
    }
}

static void note_gaps(struct nmt_process *process, const struct nmt_probe_question *question,
                      const struct nmt_probe_report *report)
{
    const struct nmt_event *event = &question->request.event;
    uint64_t since = report->was_held ? 0 : question->unprobed_since;

    if (report->inherited_at > event->time)
        nmt_coverage_note_late_start(process, event->type == NMT_EVENT_EXEC ? "exec" : "fork",
                                     report->inherited_at - event->time);
    if (report->moved_at)
        nmt_coverage_note_moved(process, (pid_t)event->tid, event->time, report->moved_at);
    for (guint i = 0; since && i < report->placed->len; i++) {
        const struct nmt_placed_probes *placed = nmt_placed_at(report->placed, i);

        if (placed->is_new && nmt_plan_counts(placed->plan) && placed->live_since > since)
            nmt_coverage_note_late_image(process, placed->image, since, placed->live_since);
    }
}

/* Probes that have been replaced since may have been missing only because they were removed. */
static void confirm_missing(struct nmt_process *process, const GArray *missing,
                            const GArray *placed)
{
    for (guint i = 0; missing && i < missing->len; i++)
        for (guint k = 0; k < placed->len; k++)
            if (nmt_placed_at(placed, k)->image == nmt_placed_at(missing, i)->image &&
                nmt_placed_at(placed, k)->live_since == nmt_placed_at(missing, i)->live_since)
                nmt_coverage_note_missing(process, nmt_placed_at(missing, i)->image);
}

void nmt_reports_take(struct nmt_target *target, const struct nmt_probe_question *question,
                      const struct nmt_probe_report *report)
{
    struct nmt_process *process = target->process;
    bool sees_calls = nmt_context_measures(process->context, NMT_FIGURE_BLOCKS);

    for (guint i = 0; i < report->failures->len; i++) {
        process->inexact = true;
        nmt_process_warn(process, "%s", (const char *)report->failures->pdata[i]);
    }
    for (guint i = 0; i < report->replans->len; i++)
        nmt_coverage_note_plan(process, nmt_placed_at(report->replans, i)->plan, false);
    if (report->pid == question->request.pid) {
        note_new_images(process, question, report);
        note_gaps(process, question, report);
        confirm_missing(process, question->missing, report->placed);
    }
    g_array_unref(target->placed);
    target->placed = g_array_ref(report->placed);
    for (guint i = 0; i < target->placed->len; i++)
        NMT_RUNTIMES_CALL(process, probes_changed, nmt_placed_at(target->placed, i)->image,
                          sees_calls ? nmt_placed_at(target->placed, i)->live_since : 0);
}
