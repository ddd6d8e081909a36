/* What a census needs of a process, live or in a core file. */
#pragma once

#include "base/error.h"
#include "base/inheritance.h"
#include "binary/image.h"
#include "heap/memory.h"
#include "thread_state.h"

struct nmt_census_view {
    struct nmt_target_memory memory;
    const GArray *stacks;  /* struct nmt_span, sorted and disjoint: those that have a guard */
    const GArray *threads; /* struct nmt_thread_state; empty if registers cannot be read */
    struct nmt_inheritance inheritance;
};

/* The first member of a source's own struct. */
struct nmt_census_target {
    /* The process as it is now, until the next call. */
    const struct nmt_census_view *(*look)(struct nmt_census_target *target, GError **error);
    /* A new reference, or NULL. */
    struct nmt_image *(*open_image)(struct nmt_census_target *target,
                                    const struct nmt_vma *mapping);
    /* Whether any of its threads may have run since the first look. */
    bool (*has_run)(struct nmt_census_target *target);
    uint64_t spare_memory; /* that the tracer can take before the host or its own cgroup runs out */
};
