/* Reading the registers that the kernel has saved for a process's threads, without stopping them.
 */
#pragma once

#include <glib.h>
#include <sys/types.h>

struct nmt_registers;

/* NULL without the privilege, or the kernel, to load BPF. */
struct nmt_registers *nmt_registers_new(void);
void nmt_registers_free(struct nmt_registers *registers);

/* A new GArray of struct nmt_thread_state, which is empty if `registers` is NULL. */
GArray *nmt_registers_read(const struct nmt_registers *registers, pid_t pid);
