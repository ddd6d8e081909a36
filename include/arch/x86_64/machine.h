/* The constants of x86-64 Linux, for BPF and user space alike. */
#pragma once

#define NMT_MACHINE_NAME "x86-64"
#define NMT_PAGE_SIZE 4096ULL
#define NMT_HUGE_PAGE_SIZE (2ULL << 20)
#define NMT_BREAKPOINT 0xcc

#define NMT_ELF_MACHINE EM_X86_64
#define NMT_RELOCATION_RELATIVE R_X86_64_RELATIVE
#define NMT_RELOCATION_IRELATIVE R_X86_64_IRELATIVE

/* Of the kernel's function for each system call. */
#define NMT_SYSCALL_PREFIX "__x64_sys_"
/* In /proc/cpuinfo if shadow stacks are possible, and in the status of a process that has one. */
#define NMT_CPUINFO_SHADOW_STACKS " user_shstk"
#define NMT_STATUS_SHADOW_STACK "x86_Thread_features:\tshstk"

/* The registers that an unwind can depend on. Every architecture has the first three. */
enum nmt_register {
    NMT_REG_IP,
    NMT_REG_SP,
    NMT_REG_BP,
    NMT_REG_BX,
    NMT_REG_R12,
    NMT_REG_R13,
    NMT_REG_R14,
    NMT_REG_R15,
    NMT_REG_COUNT
};

/* The general registers come first in the kernel's record of them, which a core file has too. */
#define NMT_GENERAL_REGISTERS 15
#define NMT_GENERAL_RESULT 10
#define NMT_CORE_STACK_POINTER 19
#define NMT_CORE_THREAD_POINTER 21
/* What a function may use below the stack pointer. */
#define NMT_RED_ZONE_BYTES 128
#define NMT_THREAD_LOCALS_ARE_BELOW 1

enum nmt_syscall {
    NMT_SYS_MMAP = 9,
    NMT_SYS_MPROTECT = 10,
    NMT_SYS_MUNMAP = 11,
    NMT_SYS_BRK = 12,
    NMT_SYS_RT_SIGACTION = 13,
    NMT_SYS_RT_SIGPROCMASK = 14,
    NMT_SYS_MREMAP = 25,
    NMT_SYS_MADVISE = 28,
    NMT_SYS_CLONE = 56,
    NMT_SYS_VFORK = 58, /* fork lies between */
    NMT_SYS_SIGALTSTACK = 131,
    NMT_SYS_MLOCK = 149,
    NMT_SYS_PRCTL = 157,
    NMT_SYS_EXIT_GROUP = 231,
    NMT_SYS_MLOCK2 = 325,
    NMT_SYS_PKEY_MPROTECT = 329,
    NMT_SYS_CLONE3 = 435
};
