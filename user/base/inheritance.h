/* What a forked process still has of its parent's memory. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* All zeros for a process that has called exec, or whose parent has gone or cannot be read. */
struct nmt_inheritance {
    pid_t parent;
    /* Sealed span sets of its anonymous pages at addresses where the parent has one too. */
    GArray *shared;
    GArray *copied;
};

static inline void nmt_inheritance_clear(struct nmt_inheritance *inheritance)
{
    g_clear_pointer(&inheritance->shared, g_array_unref);
    g_clear_pointer(&inheritance->copied, g_array_unref);
}
