/* What this kernel and this user can do. Each is tried, not inferred from a version. */
#pragma once

#include "base/error.h"

/* These fail with a message that says how to get what is missing. */
bool nmt_features_check_privilege(GError **error);
bool nmt_features_check_open_files(GError **error);
bool nmt_features_check_btf(GError **error);
bool nmt_features_check_uprobes(GError **error);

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
