/* Level sampled: counting what the probes cost, and keeping one burst apart from the next. */
#pragma once

#include "state.bpf.h"

/* Faults are reported this far apart on average, and at most so many in a row. */
#define FAULT_INTERVAL (4 * 1000 * 1000ULL)
#define FAULTS_IN_A_ROW 16

const volatile __u32 samples_in_bursts;

struct nmt_burst_state burst;
__u64 fault_clock;

static __always_inline void charge_entry(struct pt_regs *regs)
{
    if (!samples_in_bursts)
        return;
    union nmt_probe_cookie probe = {.bits = bpf_get_attach_cookie(regs)};

    if (probe.action == NMT_PROBE_MAPPING) {
        __sync_fetch_and_add(&burst.mapping_calls, 1);
        return;
    }
    if (probe.flags & NMT_PROBE_STEPPED)
        __sync_fetch_and_add(&burst.stepped_traps, 1);
    else
        __sync_fetch_and_add(&burst.emulated_traps, 1);
    if (!burst.was_hit[probe.mark % NMT_BURST_MARKS])
        burst.was_hit[probe.mark % NMT_BURST_MARKS] = 1;
}

static __always_inline void charge_return(struct pt_regs *regs)
{
    if (samples_in_bursts &&
        (union nmt_probe_cookie){.bits = bpf_get_attach_cookie(regs)}.action != NMT_PROBE_MAPPING)
        __sync_fetch_and_add(&burst.emulated_traps, 1);
}

/* Managed frames make a stack cost anything from a part of a trap to many. */
static __always_inline void charge_walk(const struct thread *thread)
{
    if (samples_in_bursts && thread->event.type != NMT_EVENT_FAULT)
        __sync_fetch_and_add(&burst.walking_time, bpf_ktime_get_ns() - thread->event.time);
}

/* A call that was under way when the last burst ended has returned unseen. */
static __always_inline void forget_earlier_call(struct thread *thread)
{
    if (samples_in_bursts && thread->call.entered < burst.began)
        thread->call.entered = 0;
}

/* A race between two threads only lets one more through. */
static __always_inline int may_report_fault(void)
{
    if (!samples_in_bursts)
        return 1;
    __u64 now = bpf_ktime_get_ns();
    __u64 earliest = now - FAULTS_IN_A_ROW * FAULT_INTERVAL;

    if (fault_clock > now)
        return 0;
    fault_clock = (fault_clock > earliest ? fault_clock : earliest) + FAULT_INTERVAL;
    return 1;
}
