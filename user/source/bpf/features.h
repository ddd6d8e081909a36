/* What this kernel and this user can do. Each is tried, unless trying could do harm. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* These fail with a message that says how to get what is missing. */
bool nmt_features_check_privilege(GError **error);
bool nmt_features_check_open_files(GError **error);
bool nmt_features_check_btf(GError **error);
bool nmt_features_check_uprobes(GError **error);

bool nmt_features_may_signal_any_process(void);

/* The inode of ours, or 0 for the initial one. */
uint32_t nmt_features_pid_namespace(void);

/* Whether ours is another than the initial one. */
bool nmt_features_in_cgroup_namespace(void);

/*
 * Whether the kernel hangs if our PID namespace ends while we have fentry or fexit hooks. Removing
 * them waits for the namespace's first process to finish exiting, and that waits for us.
 */
bool nmt_features_fexit_can_deadlock(void);

/* Uprobe-multi links, with a pid filter that covers all of a process's threads. */
bool nmt_features_uprobe_multi(void);

/* Whether they keep firing once that process's first thread has exited. */
bool nmt_features_multi_outlives_first_thread(void);

/* Whether a seccomp filter can kill a process for the system call that a return probe makes. */
bool nmt_features_seccomp_breaks_return_probes(void);

/* Whether a process can have a shadow stack here. */
bool nmt_features_shadow_stacks(void);

/* Whether a process with a shadow stack would die of one, as before Linux 6.11. */
bool nmt_features_shadow_stacks_break_return_probes(void);

/* Sends its warnings to GLib, which shows them only under G_MESSAGES_DEBUG. */
void nmt_features_quieten_libbpf(void);
