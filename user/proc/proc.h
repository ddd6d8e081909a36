/* A handle on one process that never comes to mean another when the pid is reused. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct nmt_proc {
    pid_t pid;
    int pidfd;     /* readable once the process has exited */
    int directory; /* /proc/PID */
};

/* Fails, with a message for the user, unless `pid` is a live user process. */
struct nmt_proc *nmt_proc_open(pid_t pid, GError **error);
/* The same for a pid that an event gave. It reads no file, so nothing can block it; or NULL. */
struct nmt_proc *nmt_proc_pin(pid_t pid);
struct nmt_proc *nmt_proc_ref(struct nmt_proc *proc);
void nmt_proc_unref(struct nmt_proc *proc);

bool nmt_proc_has_exited(const struct nmt_proc *proc);

/* A GArray of pid_t, oldest thread first. */
GArray *nmt_proc_threads(const struct nmt_proc *proc);

/* The oldest thread but `except` that still has the address space, or 0. */
pid_t nmt_proc_live_thread(const struct nmt_proc *proc, pid_t except);

/*
 * Opens that thread's /proc directory, or returns -1. The process's own shows no memory once its
 * first thread has exited.
 */
int nmt_proc_open_view(const struct nmt_proc *proc);

/* A small file of a /proc directory, or NULL. */
char *nmt_proc_read(int directory, const char *name);

/* The number after `label` at the start of a line, as in status files; or 0. */
uint64_t nmt_proc_field(const char *text, const char *label);

/* The same for a set of signals, in which bit 0 is signal 1. */
uint64_t nmt_proc_signal_mask(const char *status, const char *label);

/* Its RSS as the kernel's counters have it: cheap, and good to some hundred KiB. */
uint64_t nmt_proc_resident(const struct nmt_proc *proc);

/* The same, less files and shared memory. */
uint64_t nmt_proc_anonymous(const struct nmt_proc *proc);

/* New strings; empty if they cannot be read. The arguments are joined by spaces. */
char *nmt_proc_comm(const struct nmt_proc *proc);
char *nmt_proc_cmdline(const struct nmt_proc *proc);

/* Opens the file mapped at exactly that range, whatever its path has become; or returns -1. */
int nmt_proc_open_mapped_file(int view, uint64_t start, uint64_t end);
