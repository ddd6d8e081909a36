/* The hooks on system calls: fentry and fexit, or else the two tracepoints that see them all. */
#pragma once

#include "mappings.bpf.h"
#include "returns.bpf.h"
#include "tasks.bpf.h"

static __always_inline const struct pt_regs *user_registers(void)
{
    return (const struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());
}

static __always_inline void save_call(struct thread *thread, __u64 syscall)
{
    const struct pt_regs *regs = user_registers();

    thread->mapping.syscall = syscall;
    save_arguments(thread->mapping.arguments, regs);
    thread->mapping.arguments[5] = sixth_argument(regs);
}

__noinline int enter_syscall(__u64 syscall)
{
    if (!may_have_breakpoints(process_id(bpf_get_current_task_btf())) || !is_64_bit_call())
        return 0;
    struct code_watch *watch = ensure_own_storage(&code_watches);
    if (watch) {
        watch->syscall = syscall;
        save_arguments(watch->arguments, user_registers());
        watch_call(watch);
    }
    struct thread *thread = traced_thread();
    if (thread) {
        save_call(thread, syscall);
        enter_mapping(thread);
    }
    return 0;
}

__noinline int leave_syscall(__u64 syscall, __u64 result)
{
    if (!is_64_bit_call())
        return 0;
    if (!has_failed(result))
        watch_result();
    struct thread *thread = traced_thread();
    if (thread) {
        save_call(thread, syscall);
        save_registers(thread->stack.registers, user_registers());
        leave_mapping(thread, result, NMT_STACK_AT_SYSCALL);
    }
    return 0;
}

static __always_inline int is_mapping_syscall(__u64 number)
{
    return (number >= NMT_SYS_MMAP && number <= NMT_SYS_BRK) || number == NMT_SYS_MREMAP ||
           number == NMT_SYS_MADVISE || number == NMT_SYS_PKEY_MPROTECT ||
           ((number == NMT_SYS_MLOCK || number == NMT_SYS_MLOCK2) && faults_sampled);
}

#define MAPPING_HOOKS(name, number)                                                                \
    SEC("fentry/" NMT_SYSCALL_PREFIX #name)                                                        \
    int enter_##name(void *context)                                                                \
    {                                                                                              \
        enter_syscall(number);                                                                     \
        return 0;                                                                                  \
    }                                                                                              \
    SEC("fexit/" NMT_SYSCALL_PREFIX #name)                                                         \
    int leave_##name(__u64 *context)                                                               \
    {                                                                                              \
        leave_syscall(number, context[1]);                                                         \
        return 0;                                                                                  \
    }

MAPPING_HOOKS(mmap, NMT_SYS_MMAP)
MAPPING_HOOKS(mprotect, NMT_SYS_MPROTECT)
MAPPING_HOOKS(munmap, NMT_SYS_MUNMAP)
MAPPING_HOOKS(brk, NMT_SYS_BRK)
MAPPING_HOOKS(mremap, NMT_SYS_MREMAP)
MAPPING_HOOKS(madvise, NMT_SYS_MADVISE)
MAPPING_HOOKS(pkey_mprotect, NMT_SYS_PKEY_MPROTECT)
MAPPING_HOOKS(mlock, NMT_SYS_MLOCK)
MAPPING_HOOKS(mlock2, NMT_SYS_MLOCK2)

#define REVIEW_HOOK(name)                                                                          \
    SEC("fexit/" NMT_SYSCALL_PREFIX #name)                                                         \
    int leave_##name(void *context)                                                                \
    {                                                                                              \
        review_return_probes();                                                                    \
        return 0;                                                                                  \
    }

REVIEW_HOOK(rt_sigaction)
REVIEW_HOOK(sigaltstack)
REVIEW_HOOK(prctl)

SEC("fentry/" NMT_SYSCALL_PREFIX "exit_group")
int enter_exit_group(void *context)
{
    note_last_rss();
    return 0;
}

SEC("tp_btf/sys_enter")
int any_syscall_enter(__u64 *context)
{
    __u64 number = context[1];

    if (is_mapping_syscall(number))
        enter_syscall(number);
    else if (number == NMT_SYS_EXIT_GROUP)
        note_last_rss();
    return 0;
}

SEC("tp_btf/sys_exit")
int any_syscall_exit(__u64 *context)
{
    __u64 number = syscall_number((const struct pt_regs *)context[0]);

    if (is_mapping_syscall(number))
        leave_syscall(number, context[1]);
    else if (number == NMT_SYS_RT_SIGACTION || number == NMT_SYS_SIGALTSTACK ||
             number == NMT_SYS_PRCTL)
        review_return_probes();
    return 0;
}
