/* Settings, and the state kept for each traced process and thread. */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "machine.bpf.h"
#include "managed.h"

#define MAX_PID_NAMESPACE_DEPTH 32
#define NAME_BYTES 256
#define STORAGE_TRIES 32

const volatile __u32 pid_namespace; /* the tracer's, or 0 for the initial one */
const volatile __u32 tracer_pid;
const volatile __u32 stack_bytes;
const volatile __u32 ring_bytes;
const volatile __u32 use_memo;
const volatile __u32 follow;
const volatile __u32 holds_children;
const volatile __u32 cpu_count;
const volatile __u32 other_execs; /* enum nmt_other_execs */

__u32 stopped;
__u32 heap_stopped;
__u32 faults_sampled;
__u32 last_memo_root;
/* Moves on after any change to what threads have copied from their process's entry. */
__u32 generation = 1;
__u32 untraced_children;

/* An allocator call that has begun. The registers are the caller's, as they will be on return. */
struct call {
    __u64 registers[NMT_REG_COUNT];
    __u64 entered; /* 0 if no call is pending */
    __u64 size;
    __u64 extra;
    __u64 block;
    __u64 result_slot;
    union nmt_probe_cookie probe;
    __u64 interrupted_by; /* as a mask, the last signal whose handler began during it */
};

struct mapping_call {
    __u64 entered;
    __u64 arguments[6];
    __u64 old_break;
    __s64 old_resident;
    __s64 old_exact_resident; /* 0 unless the call may populate its range */
    __u64 sp;                 /* at a libc wrapper's entry */
    __u64 return_address;
    __u64 syscall;
};

struct call_key {
    __u64 pid;
    __u64 sp;
};

/* Newer kernels cannot give a task more than 8 KiB of storage. */
struct thread {
    __u32 pid;
    __u32 tid;
    __u32 memo_root;
    __u32 generation;
    __u32 ring_credit; /* events to send before the ring is measured again */
    __u16 traps;
    __u16 stepped_traps;
    __u64 name[2];
    __u64 named;
    struct call call;
    /* What a runtime has said of the malloc and the mmap that it is about to call. */
    __u64 tagged_size;
    __u8 block_tag;
    __u8 mapping_tag;
    __u8 has_called_wrapper; /* spares an allocator's return a look at the two mapping calls */
    __u8 has_walker;

    /* Scratch for the event being built. */
    union nmt_probe_cookie probe;
    __u64 arguments[8];
    __u64 word;
    __s64 pages;
    __s64 resident;
    __s64 cached_pages; /* the part of `resident` that one CPU or task had not passed on */
    struct nmt_event event;
    struct nmt_stack_copy stack;
    __u64 managed_hash;
    __u64 window_base;
    __u64 window_length;
    struct dentry *dentry;
    struct mount *mount;
    __u64 path_length;
    struct {
        struct nmt_event event;
        __u8 bytes[NMT_MEMO_WINDOW];
    } text;

    struct mapping_call mapping;
    struct mapping_call interrupted_mapping; /* a libc wrapper that a signal handler runs in */
};

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, NMT_MAX_PROCESSES);
    __type(key, __u32);
    __type(value, struct nmt_traced_process);
} processes SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct thread);
} threads SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, NMT_MAX_PROCESSES);
    __type(key, __u32);
    __type(value, struct nmt_walker);
} walkers SEC(".maps");

/* Children that are not followed. They have their parent's breakpoints until they exec. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, NMT_MAX_PROCESSES);
    __type(key, __u32);
    __type(value, __u32);
} heirs SEC(".maps");

static __always_inline void *own_storage(void *map)
{
    return bpf_task_storage_get(map, bpf_get_current_task_btf(), 0, 0);
}

/* Newer kernels allocate it without waiting for any lock, so they refuse now and then. */
static __always_inline void *ensure_own_storage(void *map)
{
    void *storage = own_storage(map);

    if (storage)
        return storage;
#pragma clang loop unroll(disable)
    for (int tries = 0; tries < STORAGE_TRIES; tries++)
        if (bpf_task_storage_get(map, bpf_get_current_task_btf(), 0,
                                 BPF_LOCAL_STORAGE_GET_F_CREATE))
            break;
    return own_storage(map);
}

/* The number that a struct pid has in the tracer's namespace, or 0. */
__noinline int pid_in_namespace(__u64 address)
{
    struct pid *pid = (struct pid *)address;
    __u32 deepest = BPF_CORE_READ(pid, level);
    struct upid *entry = __builtin_preserve_access_index(&pid->numbers[0]);

    for (__u32 level = 0; level <= MAX_PID_NAMESPACE_DEPTH && level <= deepest; level++) {
        /* Newer clangs would count down from the smaller bound, which Linux 6.1 cannot see end. */
        barrier_var(level);
        if (BPF_CORE_READ(entry, ns, ns.inum) == pid_namespace)
            return BPF_CORE_READ(entry, nr);
        entry = (struct upid *)((char *)entry + bpf_core_type_size(struct upid));
    }
    return 0;
}

static __always_inline __u32 process_id(struct task_struct *task)
{
    return pid_namespace ? pid_in_namespace((__u64)BPF_CORE_READ(task, group_leader, thread_pid))
                         : task->tgid;
}

static __always_inline __u32 thread_id(struct task_struct *task)
{
    return pid_namespace ? pid_in_namespace((__u64)BPF_CORE_READ(task, thread_pid)) : task->pid;
}

static __always_inline struct nmt_traced_process *find_process(__u32 pid)
{
    struct nmt_traced_process *process = bpf_map_lookup_elem(&processes, &pid);

    return process && !process->exited && !stopped ? process : NULL;
}

/* Unlike find_process, this stays true after the trace has stopped. */
__noinline int may_have_breakpoints(__u32 pid)
{
    if (other_execs == NMT_OTHER_EXECS_TRACED)
        return pid && pid != tracer_pid;
    return bpf_map_lookup_elem(&processes, &pid) || bpf_map_lookup_elem(&heirs, &pid);
}

__noinline int count_lost_event(__u32 pid)
{
    struct nmt_traced_process *process = find_process(pid);

    if (process)
        __sync_fetch_and_add(&process->lost_events, 1);
    return 0;
}

__noinline int renew_memo_root(__u32 pid)
{
    struct nmt_traced_process *process = find_process(pid);

    if (process) {
        process->memo_root = __sync_fetch_and_add(&last_memo_root, 1) + 1;
        __sync_fetch_and_add(&generation, 1);
    }
    return 0;
}

/* Brings the calling thread's state up to date. Returns whether its process is being traced. */
__noinline int refresh_thread(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    __u32 current = generation;
    __u32 pid = process_id(task);
    struct nmt_traced_process *process = find_process(pid);

    if (!process || process->dormant)
        return 0;
    struct thread *thread = ensure_own_storage(&threads);
    if (!thread) {
        __sync_fetch_and_add(&process->lost_events, 1);
        return 0;
    }
    thread->pid = pid;
    thread->generation = current;
    thread->memo_root = process->memo_root;
    thread->has_walker = bpf_map_lookup_elem(&walkers, &thread->pid) != NULL;
    if (!thread->tid)
        thread->tid = thread_id(task);
    return 1;
}

/* The calling thread's state, or NULL if its process is not being traced. */
static __always_inline struct thread *traced_thread(void)
{
    struct thread *thread = own_storage(&threads);

    if (thread && thread->generation == generation && !stopped)
        return thread;
    return refresh_thread() ? own_storage(&threads) : NULL;
}

static __always_inline __u64 read_user_word(struct thread *thread, __u64 address)
{
    bpf_probe_read_user(&thread->word, sizeof(thread->word), (void *)address);
    return thread->word;
}
