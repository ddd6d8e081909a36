/* What the memory controller, v1 or v2, says of a process's cgroup. */
#pragma once

#include <stdint.h>

struct nmt_cgroup {
    char *path; /* NULL if there is no controller to ask */
    uint64_t usage;
    uint64_t limit; /* the tightest on the way to the root; 0 if none */
};
