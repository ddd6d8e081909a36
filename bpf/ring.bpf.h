/* Building events and putting them on the one ring, whose order is the order of accounting. */
#pragma once

#include "state.bpf.h"

#define RING_CREDIT 15

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

__u32 consumer_asleep;

static __always_inline __u64 ring_used(void)
{
    return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA);
}

/* A wakeup costs more than a probe, so routine events wait for the consumer's timer. */
static __always_inline __u64 wakeup_flag(int wanted)
{
    if (!wanted || !consumer_asleep)
        return BPF_RB_NO_WAKEUP;
    consumer_asleep = 0;
    return BPF_RB_FORCE_WAKEUP;
}

static __always_inline void announce_name(struct thread *thread)
{
    const __u64 *name = (const __u64 *)bpf_get_current_task_btf()->comm;
    __u64 *sent = (__u64 *)thread->text.bytes;

    if (thread->named && thread->name[0] == name[0] && thread->name[1] == name[1])
        return;
    sent[0] = thread->name[0] = name[0];
    sent[1] = thread->name[1] = name[1];
    thread->text.event = thread->event;
    thread->text.event.type = NMT_EVENT_THREAD_NAME;
    thread->text.event.traps = thread->text.event.stepped_traps = 0;
    thread->named = !bpf_ringbuf_output(&ring, &thread->text,
                                        sizeof(struct nmt_event) + NMT_COMM_SIZE, BPF_RB_NO_WAKEUP);
}

__noinline int begin_event(struct thread *thread, __u32 type)
{
    if (!thread)
        return 0;
    __builtin_memset(&thread->event, 0, sizeof(thread->event));
    thread->event.type = type;
    thread->event.pid = thread->pid;
    thread->event.tid = thread->tid;
    thread->event.traps = thread->traps;
    thread->event.stepped_traps = thread->stepped_traps;
    thread->event.time = bpf_ktime_get_ns();
    thread->traps = thread->stepped_traps = 0;
    announce_name(thread);
    return 0;
}

/* Reading the consumer's position is a cache miss, so a ring that was nearly empty is trusted. */
static __always_inline __u64 ring_used_lately(struct thread *thread)
{
    if (thread->ring_credit) {
        thread->ring_credit--;
        return 0;
    }
    __u64 used = ring_used();
    thread->ring_credit = used < ring_bytes / 8 ? RING_CREDIT : 0;
    return used;
}

/* Sends the event without a stack copy. Returns whether there was room. */
__noinline int send_event(struct thread *thread)
{
    if (!thread)
        return 0;
    __u64 used = ring_used_lately(thread);
    __u32 type = thread->event.type;
    __u64 size = type == NMT_EVENT_FREE || type == NMT_EVENT_ARENA ? NMT_FREE_RECORD_SIZE
                                                                   : sizeof(struct nmt_event);
    /* The last sixteenth is kept for mappings and process events, which naming depends on. */
    int fits = type > NMT_EVENT_RELEASE || used < ring_bytes - ring_bytes / 16;
    int urgent = type >= NMT_EVENT_THREAD_EXIT || used > ring_bytes / 8;

    if (fits && !bpf_ringbuf_output(&ring, &thread->event, size, wakeup_flag(urgent)))
        return 1;
    count_lost_event(thread->pid);
    return 0;
}

/* Sends a short record about a process, which need not be traced. */
__noinline int send_notice(__u32 type, __u32 pid, __u64 address)
{
    struct nmt_event *event = bpf_ringbuf_reserve(&ring, NMT_FREE_RECORD_SIZE, 0);

    if (!event)
        return 0;
    __builtin_memset(event, 0, NMT_FREE_RECORD_SIZE);
    event->type = type;
    event->pid = pid;
    event->address = address;
    event->time = bpf_ktime_get_ns();
    bpf_ringbuf_submit(event, wakeup_flag(1));
    return 1;
}
