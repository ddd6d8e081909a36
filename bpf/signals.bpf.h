/* Signals, as they are delivered: one may end the process, or interrupt a probed call. */
#pragma once

#include "returns.bpf.h"
#include "tasks.bpf.h"

/* CHLD, CONT, STOP, TSTP, TTIN, TTOU, URG and WINCH, which do not kill by default. */
#define HARMLESS_SIGNALS 0x87f0000ULL

__noinline int interrupt_calls(__u64 signal_mask)
{
    struct thread *thread = own_storage(&threads);

    if (!thread)
        return 0;
    thread->call.interrupted_by |= signal_mask;
    if (thread->mapping.entered) {
        thread->interrupted_mapping = thread->mapping;
        thread->mapping.entered = 0;
    }
    return 0;
}

SEC("tp_btf/signal_deliver")
int signal_delivered(__u64 *context)
{
    __u64 signal_mask = 1ULL << ((context[0] - 1) & (SIGNAL_COUNT - 1));
    struct k_sigaction *action;

    /* Read this way it is a plain number, which a global function can take. */
    bpf_probe_read_kernel(&action, sizeof(action), &context[2]);
    __u64 handler = (__u64)BPF_CORE_READ(action, sa.sa_handler);

    if (handler > SIG_IGN) {
        interrupt_calls(signal_mask);
        review_delivery((__u64)action);
    } else if (!handler && !(signal_mask & HARMLESS_SIGNALS)) {
        note_last_rss();
    }
    return 0;
}
