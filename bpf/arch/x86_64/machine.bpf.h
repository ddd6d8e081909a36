/* Where x86-64 keeps arguments, results and the registers that unwinding needs. */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_helpers.h>

#include "records.h"

#define TS_COMPAT 0x2

/* Spelled out per register: a program's context may only be read at constant offsets. */
static __always_inline void save_registers(__u64 *registers, const struct pt_regs *regs)
{
    registers[NMT_REG_IP] = regs->ip;
    registers[NMT_REG_SP] = regs->sp;
    registers[NMT_REG_BP] = regs->bp;
    registers[NMT_REG_BX] = regs->bx;
    registers[NMT_REG_R12] = regs->r12;
    registers[NMT_REG_R13] = regs->r13;
    registers[NMT_REG_R14] = regs->r14;
    registers[NMT_REG_R15] = regs->r15;
}

/* Numbered as in union nmt_probe_cookie. */
static __always_inline void save_function_arguments(__u64 *arguments, const struct pt_regs *regs)
{
    arguments[1] = regs->di;
    arguments[2] = regs->si;
    arguments[3] = regs->dx;
    arguments[4] = regs->cx;
    arguments[5] = regs->r8;
    arguments[6] = regs->r9;
    arguments[NMT_RESULT_REGISTER] = regs->ax;
}

static __always_inline __u64 function_result(const struct pt_regs *regs)
{
    return regs->ax;
}

static __always_inline __u64 stack_pointer(const struct pt_regs *regs)
{
    return regs->sp;
}

/* The 32-bit entry numbers its calls differently. */
static __always_inline int is_64_bit_call(void)
{
    return !(bpf_get_current_task_btf()->thread_info.status & TS_COMPAT);
}

/* The first five of a system call. */
static __always_inline void save_arguments(__u64 *arguments, const struct pt_regs *regs)
{
    arguments[0] = regs->di;
    arguments[1] = regs->si;
    arguments[2] = regs->dx;
    arguments[3] = regs->r10;
    arguments[4] = regs->r8;
}

static __always_inline __u64 third_argument(const struct pt_regs *regs)
{
    return regs->dx;
}

static __always_inline __u64 sixth_argument(const struct pt_regs *regs)
{
    return regs->r9;
}

static __always_inline __u64 syscall_number(const struct pt_regs *regs)
{
    return regs->orig_ax;
}

static __always_inline int makes_a_task(__u64 syscall)
{
    return (syscall >= NMT_SYS_CLONE && syscall <= NMT_SYS_VFORK) || syscall == NMT_SYS_CLONE3;
}
