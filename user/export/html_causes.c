#include "export/html_causes.h"

#include "diagnose/death_words.h"
#include "diagnose/findings.h"
#include "diagnose/review.h"
#include "diagnose/service.h"
#include "diagnose/verdict.h"
#include "export/html_parts.h"

static bool has_estimated_size(const struct nmt_cause *cause)
{
    if (cause->charge)
        return nmt_charge_is_inferred(cause->charge);
    if (cause->kind == NMT_CAUSE_RETENTION && !nmt_process_heap_of(cause->process, cause->type))
        return true;
    /* A census measures what a holder has, whoever made it. */
    if (cause->basis > NMT_BASIS_MEASURED && (!cause->holder || cause->runtime_site))
        return true;
    return cause->process->oom_killed || cause->unexamined ||
           nmt_html_is_resident_estimated(cause->process);
}

static void put_cause(struct nmt_html_table *row, const struct nmt_snapshot *snapshot,
                      const struct nmt_cause *cause)
{
    const struct nmt_cgroup_info *cgroups = (const void *)snapshot->cgroups->data;

    nmt_html_text(row, "kind", nmt_cause_kind_names[cause->kind]);
    nmt_html_text(row, "basis", nmt_basis_names[cause->basis]);
    nmt_html_number(row, "bytes", cause->bytes);
    nmt_html_flag(row, "isEstimate", has_estimated_size(cause));
    nmt_html_flag(row, "hasGrowth", cause->has_growth);
    nmt_html_flag(row, "isGrowing", cause->is_growing);
    nmt_html_signed(row, "growth", cause->growth);
    nmt_html_sentence(row, "gain", nmt_death_gain(cause));
    nmt_html_sentence(
        row, "origin",
        cause->function ? nmt_own_frame_label(cause->function, cause->file, cause->line) : NULL);
    nmt_html_text(row, "callee", cause->callee);
    nmt_html_text(row, "evidence", cause->evidence);
    nmt_html_text(row, "type", cause->type);
    nmt_html_text(row, "holder", cause->holder);
    nmt_html_indices(row, "siteRefs", cause->sites, 0, cause->sites->len);
    nmt_html_text(row, "runtimeCategory",
                  cause->runtime_site
                      ? nmt_process_category(cause->process, cause->runtime_site->category)->name
                      : NULL);
    nmt_html_number(row, "cgroupRef", cause->cgroup ? (uint64_t)(cause->cgroup - cgroups) + 1 : 0);
    nmt_html_text(row, "text", cause->text);
    nmt_html_text(row, "advice", cause->advice);
}

/* Of the process that the verdict speaks of. */
static void put_lead(struct nmt_html_table *root, const struct nmt_snapshot *snapshot,
                     const GArray *causes)
{
    const struct nmt_process_info *lead =
        causes->len ? nmt_cause_at(causes, 0)->process : snapshot->processes->pdata[0];

    nmt_html_sentence(root, "circumstances",
                      lead->oom_killed ? nmt_death_circumstances(lead) : NULL);
    nmt_html_sentences(root, "blindSpots", nmt_blind_spots(snapshot, lead, causes));
}

void nmt_html_answer(struct nmt_html_table *root, const struct nmt_snapshot *snapshot)
{
    g_autoptr(GArray) causes = nmt_causes(snapshot, NULL);

    nmt_html_flag(root, "isService", nmt_is_service(snapshot));
    nmt_html_sentence(root, "verdict", nmt_verdict(snapshot, causes));
    if (snapshot->processes->len)
        put_lead(root, snapshot, causes);
    struct nmt_html_table table = nmt_html_open(root, "causes");
    for (guint i = 0; i < causes->len; i++) {
        guint index = 0;

        g_ptr_array_find(snapshot->processes, nmt_cause_at(causes, i)->process, &index);
        nmt_html_row(&table);
        nmt_html_number(&table, "processIndex", index);
        put_cause(&table, snapshot, nmt_cause_at(causes, i));
    }
    nmt_html_close(&table);
}

void nmt_html_process_answer(struct nmt_html_table *row, const struct nmt_snapshot *snapshot,
                             const struct nmt_process_info *process)
{
    g_autoptr(GArray) causes = snapshot->processes->len > 1 ? nmt_causes(snapshot, process) : NULL;

    nmt_html_sentences(row, "remarks", nmt_remarks(snapshot, process, NMT_OWN_UNITS));
    nmt_html_sentence(row, "grounds", nmt_verdict_grounds(snapshot, process));
    struct nmt_html_table table = nmt_html_open(row, "causes");
    for (guint i = 0; causes && i < MIN(causes->len, NMT_SHOWN_CAUSES); i++) {
        nmt_html_row(&table);
        put_cause(&table, snapshot, nmt_cause_at(causes, i));
    }
    nmt_html_close(&table);
}
