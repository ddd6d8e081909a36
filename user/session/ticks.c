#include "session/ticks.h"

#include "core/freeze.h"
#include "core/intervals.h"
#include "session/pump.h"

/* Work on fewer blocks than this is over long before the ring can fill. */
#define BLOCKS_WORTH_A_PAUSE 20000

static bool may_take_long(const struct nmt_tracer *tracer)
{
    for (guint i = 0; i < tracer->targets.live->len; i++) {
        const struct nmt_target *target = tracer->targets.live->pdata[i];

        if (nmt_blocks_count(target->process->account->blocks) > BLOCKS_WORTH_A_PAUSE)
            return true;
    }
    /* Their timed events are named, which may load lines. */
    return tracer->context.options.hands_out_ticks;
}

void nmt_ticks_close(struct nmt_tracer *tracer, uint64_t now)
{
    struct nmt_targets *targets = &tracer->targets;
    bool pauses = may_take_long(tracer);

    if (pauses)
        nmt_pump_pause(tracer);
    for (guint i = 0; i < targets->live->len; i++) {
        struct nmt_target *target = targets->live->pdata[i];

        if (target->dormant || (tracer->context.is_system && !target->needs_interval))
            nmt_journal_skip(target->process->journal, now);
        else
            nmt_intervals_close(targets, target, now);
    }
    if (pauses)
        nmt_pump_resume(tracer);
    if (!tracer->context.options.hands_out_ticks)
        return;

    struct nmt_snapshot *tick = nmt_freeze_begin(&tracer->context, now);
    GPtrArray *empty = tick->processes;
    tick->processes = targets->intervals;
    targets->intervals = empty;
    g_queue_push_tail(&tracer->ticks, tick);
}
