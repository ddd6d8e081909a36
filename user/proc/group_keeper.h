/*
 * When a process group with a stopped member is orphaned, as by the exit of its shell, the kernel
 * sends it SIGHUP. A member whose parent is in another group of the session prevents that.
 */
#pragma once

#include <sys/types.h>

/*
 * Leaves such a member in the caller's group, which the caller must then leave. Returns its pid, or
 * -1 if the group is orphaned already.
 */
pid_t nmt_group_keeper_start(void);

void nmt_group_keeper_end(pid_t keeper);
