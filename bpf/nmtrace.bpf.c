/*
 * All programs of a trace, as one object so that they share their maps.
 *
 * No function may have a frame over 48 bytes: from 64 up, some kernels move it to a per-CPU stack
 * that preempted uprobe programs overwrite. Scratch therefore lives in task storage, and the build
 * checks every frame. Global functions are verified once each, which keeps loading quick.
 */
#include "faults.bpf.h"
#include "signals.bpf.h"
#include "syscalls.bpf.h"
#include "tasks.bpf.h"
#include "uprobes.bpf.h"

/* The kernel offers the helpers that read memory only to GPL-compatible programs. */
char LICENSE[] SEC("license") = "Dual BSD/GPL";
