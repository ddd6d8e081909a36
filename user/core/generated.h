/*
 * Frames in generated code that no runtime steps itself. They are walked by frame pointer, and
 * named from the perf map that the process writes, as that stood at the time of each event.
 */
#pragma once

#include "core/process.h"
#include "unwind/perf/map.h"

/* What is particular to the runtime that writes the map. */
struct nmt_perf_dialect {
    const char *module; /* of the frames that get a name */
    const char *remedy; /* says how to make it write one */
    /* Fills in the function, and perhaps the file and line, for a name in the map. */
    void (*parse)(const char *name, struct nmt_managed_position *position);

    /* Optional: whether a symbol or name is the interpreter's, whose frames do not say what runs.
     */
    bool (*is_interpreter)(const char *name);
    /* With that: a flag may give each function its own copy of it, but for the runtime's own. */
    bool (*is_interpreter_copy)(const char *name);
    const char *interpreter_remedy;
};

#define NMT_INTERPRETED_FUNCTION "<interpreted function>"

/* One process's part. */
struct nmt_generated;

struct nmt_generated *nmt_generated_new(struct nmt_process *process);
void nmt_generated_free(struct nmt_generated *generated);

/*
 * Has the frames that the process shares with its relatives stepped, unless they are already.
 * `host` is the runtime's binary, if generated code is linked into that too; or NULL.
 */
void nmt_generated_begin(struct nmt_process *process, const struct nmt_perf_dialect *dialect,
                         struct nmt_image *host);
/* Then has this process's frames named. It can be called any number of times, also before. */
void nmt_generated_join(struct nmt_generated *generated);

/* Reads what the map has gained. The more often, the better its lines are dated. */
void nmt_generated_poll(struct nmt_generated *generated);

/* Says why frames have no names, if stacks have had any such. */
void nmt_generated_warn(const struct nmt_generated *generated, struct nmt_process_info *info);

/* For a job, as a long-running process's map takes seconds. NULL if there is none to read. */
struct nmt_perf_map *nmt_generated_load(const struct nmt_handle *handle, const GArray *vmas);
/* Takes over that map, which may be NULL. */
void nmt_generated_adopt(struct nmt_process *process, struct nmt_perf_map *map);
