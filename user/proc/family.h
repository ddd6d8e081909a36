/* The processes of a service: those that were named, their descendants, and those that match. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/filter.h"

struct nmt_lineage {
    pid_t parent;
    bool is_fork;   /* it has not called exec since */
    bool is_alive;  /* a user process, and not a zombie */
    uint64_t stack; /* where that begins, which a fork keeps; 0 if it may not be read */
};

/* `directory` is /proc/PID. All zeros if it has gone. */
struct nmt_lineage nmt_lineage_read(int directory);

/*
 * A new array of pid_t: the live descendants of `roots`, parents first; or without `roots`, every
 * process that the filter takes. The calling process and its own descendants are left out.
 */
GArray *nmt_family_list(const GArray *roots, const struct nmt_filter *filter);
