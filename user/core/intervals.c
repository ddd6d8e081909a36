#include "core/intervals.h"

#include "core/freeze.h"
#include "core/reconcile.h"

/* The share of a core that closing ledgers for the timeline may take is one in this. */
#define LEDGER_PAUSE_FACTOR 40

static void renew_ledger_if_due(struct nmt_target *target, uint64_t now)
{
    if (!target->needs_ledger || now < target->next_ledger)
        return;
    struct nmt_process *process = target->process;
    uint64_t before = nmt_clock_thread_cpu();
    struct nmt_ledger *ledger = nmt_reconcile_ledger(process, now);

    nmt_journal_take_ledger(process->journal, process->account, ledger);
    nmt_ledger_free(ledger);
    target->needs_ledger = false;
    target->next_ledger = now + (nmt_clock_thread_cpu() - before) * LEDGER_PAUSE_FACTOR;
}

void nmt_intervals_close(struct nmt_targets *targets, struct nmt_target *target, uint64_t now)
{
    struct nmt_process *process = target->process;

    renew_ledger_if_due(target, now);
    nmt_targets_count_losses(targets, target);
    nmt_targets_check_rss(targets, target);
    nmt_journal_close_interval(process->journal, process->account, target->rss, now);
    target->needs_interval = target->needs_ledger;
    if (targets->context->options.hands_out_ticks)
        g_ptr_array_add(targets->intervals, nmt_naming_finish(nmt_freeze_interval(process, now)));
}

struct nmt_ledger *nmt_intervals_ledger(struct nmt_target *target, uint64_t now)
{
    renew_ledger_if_due(target, now);
    return nmt_journal_ledger(target->process->journal, target->process->account);
}
