/*
 * A runtime's slow reading of its own structures. It goes with each reading of a process, and with
 * each census, so that it runs on their worker and is paid for by their pauses.
 */
#pragma once

#include "core/process.h"

/* The first member of a struct that holds all it needs and all that it finds. */
struct nmt_study {
    /* On any thread. `reading` is fresh, and has the mappings and their pages. */
    void (*run)(struct nmt_study *study, const struct nmt_handle *handle,
                const struct nmt_reading *reading);
    /* After `run`, on the thread that owns the tables. */
    void (*finish)(struct nmt_study *study, struct nmt_process *process);
    void (*free)(struct nmt_study *study);
};

/* Those of the process's runtimes; NULL if there are none. The rest accept NULL. */
GPtrArray *nmt_studies_begin(struct nmt_process *process, bool is_for_census);

/* Without `reading`, it takes one. */
void nmt_studies_run(const GPtrArray *studies, const struct nmt_handle *handle,
                     const struct nmt_reading *reading);
void nmt_studies_finish(const GPtrArray *studies, struct nmt_process *process);

/* All three at once, for where there is no worker. */
void nmt_studies_make(struct nmt_process *process, const struct nmt_reading *reading,
                      bool is_for_census);
