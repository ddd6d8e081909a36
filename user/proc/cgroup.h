/* Reading a process's cgroup from the memory controller, v1 or v2. */
#pragma once

#include "base/cgroup.h"

/* `mount` is where hierarchies are mounted; `membership` is the text of /proc/PID/cgroup. */
struct nmt_cgroup nmt_cgroup_read(const char *mount, const char *membership);
