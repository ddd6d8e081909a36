#include "source/bpf/overhead.h"

#include "base/clock.h"
#include "base/threads.h"

#define WINDOW (500 * NMT_MILLISECOND)
/* No trap costs more, so a target whose rate is below the budget even then needs no calibration. */
#define DEAREST_TRAP 30000.0

static void *calibrate(void *data)
{
    struct nmt_overhead *overhead = data;

    overhead->cost = nmt_calibrate_traps(overhead->programs);
    g_atomic_int_set(&overhead->calibrated, 1);
    return NULL;
}

double nmt_overhead_check(struct nmt_overhead *overhead, uint64_t now)
{
    double window = (double)MAX(now - overhead->window_start, WINDOW);
    double stepped = (double)overhead->stepped_traps;
    double emulated = (double)overhead->traps - stepped;
    bool may_be_over = 100 * (emulated + stepped) * DEAREST_TRAP / window > overhead->budget;

    if (may_be_over && !overhead->calibration)
        overhead->calibration = nmt_thread_start("calibrate", calibrate, overhead, NULL);
    if (now - overhead->window_start < WINDOW ||
        (may_be_over && !g_atomic_int_get(&overhead->calibrated)))
        return 0;
    double percent =
        may_be_over
            ? 100 * (emulated * overhead->cost.emulated + stepped * overhead->cost.stepped) / window
            : 0;
    overhead->window_start = now;
    overhead->traps = overhead->stepped_traps = 0;
    return percent > overhead->budget ? percent : 0;
}

void nmt_overhead_clear(struct nmt_overhead *overhead)
{
    if (overhead->calibration)
        g_thread_join(g_steal_pointer(&overhead->calibration));
}
