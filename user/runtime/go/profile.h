/* The heap profile that the runtime keeps for itself: one sample in so many allocated bytes. */
#pragma once

#include "runtime/go/target.h"

/* The samples of one stack and size. */
struct nmt_go_bucket {
    uint64_t address;
    uint64_t size;
    guint first_frame; /* return addresses, with one more for each inlined call */
    guint depth;
    /* As /debug/pprof/heap has them, which is up to two collections ago. */
    uint64_t allocations;
    uint64_t frees;
    /* Those that a collection has judged, how many of them it left, and those that came since. */
    uint64_t judged;
    uint64_t survivors;
    uint64_t recent;
};

struct nmt_go_profile {
    uint64_t rate; /* 0 if it is off */
    GArray *buckets;
    GArray *frames; /* uint64_t */
};

/* NULL if it cannot be read. `is_swept`: the last collection has freed all that it will. */
struct nmt_go_profile *nmt_go_profile_read(const struct nmt_go_target *target, uint64_t collections,
                                           bool is_swept);
void nmt_go_profile_free(struct nmt_go_profile *profile);

/* How many objects of that size one sample stands for. */
double nmt_go_profile_scale(const struct nmt_go_profile *profile, uint64_t size);
