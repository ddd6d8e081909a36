/*
 * A lookup fetches what an event needs from outside: first a reading if it wants one, and then the
 * files of the code that is missing. Each is a job, and the process's later events wait for both.
 */
#pragma once

#include "core/targets.h"
#include "unwind/perf/map.h"

struct nmt_lookup {
    struct nmt_event event;
    /* Gets the answers, and may end the target. */
    void (*then)(struct nmt_targets *targets, struct nmt_target *target, struct nmt_lookup *lookup);
    uint64_t id;                   /* set by nmt_lookup_begin */
    struct nmt_process *successor; /* after an exec, the tables that the answers are for */
    bool wants_reading;
    unsigned parts;
    bool checks_filter;
    bool wants_perf_map; /* with the reading, if that shows generated code */
    bool wants_census;   /* with the reading. It goes straight to the process. */
    struct nmt_vma
        file; /* to open if it has a path, which is a GRefString, and there is no reading */

    /* The answers. A reading may also be given to begin with. `then` may take what it needs. */
    struct nmt_reading *reading;
    GError *error; /* why there is none */
    bool fails_filter;
    struct nmt_perf_map *perf_map; /* or NULL */
    GArray *files;                 /* of core/mapped_files.h; NULL if they took too long */
};

/* Takes over the contents of `lookup`. `then` comes at once if there is nothing to fetch. */
void nmt_lookup_begin(struct nmt_targets *targets, struct nmt_target *target,
                      const struct nmt_lookup *lookup);

/* For a target that is about to go. It need have no lookup. */
void nmt_lookup_cancel(struct nmt_target *target);
