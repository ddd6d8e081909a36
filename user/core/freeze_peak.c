#include "core/freeze_peak.h"

void nmt_freeze_peak(const struct nmt_process *process, struct nmt_ledger *ledger,
                     struct nmt_process_info *info)
{
    const struct nmt_account *account = process->account;
    const uint64_t *times = account->marks.times;

    /* A trace that fell back to pages keeps the peak that it had. */
    if (!ledger->sites->len || (!nmt_context_measures(process->context, NMT_FIGURE_BLOCKS) &&
                                !account->total.malloc.allocations))
        return;
    for (uint32_t id = 1; id < ledger->sites->len; id++) {
        struct nmt_marked then = nmt_account_recall(account, id);

        nmt_ledger_credit(
            ledger, account, id,
            &(struct nmt_usage){.at_peak = {then.bytes[NMT_MARK_PEAK], then.peak_count,
                                            then.bytes[NMT_MARK_MAPPED]}});
    }
    info->peak =
        (struct nmt_peak_info){true, nmt_excess(times[NMT_MARK_PEAK], process->context->started),
                               nmt_excess(times[NMT_MARK_MAPPED], process->context->started)};
}
