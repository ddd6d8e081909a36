/* One thread's registers, from BPF or from a core file. */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

#include "machine.h"

struct nmt_thread_state {
    __u64 registers[NMT_GENERAL_REGISTERS];
    __u64 stack_pointer;
    __u64 thread_pointer;
    __u64 is_running; /* and so the registers are those of its last entry into the kernel */
    char name[16];
};
