/* Naming one process's generated code from the perf map that it writes, as of each event's time. */
#pragma once

#include "core/process.h"
#include "unwind/perf/map.h"

#define NMT_PERF_MAX_INLINED 16

/* An address in the code of one of the table's entries. */
struct nmt_perf_place {
    const struct nmt_process *process;
    struct nmt_image *host;
    const struct nmt_perf_table *table;
    const struct nmt_perf_entry *entry;
    uint64_t address;
};

/* What is particular to the runtime that writes the map. */
struct nmt_perf_dialect {
    const char *module; /* of the frames that get a name */
    const char *remedy; /* says how to make it write one */
    /* Fills in the function, and perhaps the file and line, for a name in the map. */
    void (*parse)(const char *name, struct nmt_managed_position *position);

    /* The rest is for a runtime with a binary of its own, the host, and is all or nothing. */

    /* Whether a symbol or name is the interpreter's, whose frames do not say what it runs. */
    bool (*is_interpreter)(const char *name);
    /* A flag may give each function its own copy of that, but for the runtime's own functions. */
    bool (*is_interpreter_copy)(const char *name);
    const char *interpreter_remedy;
    /*
     * The functions that are inlined at a place, innermost first. Each is given by the start of
     * other code of its own, or by 0 if it has none. Returns their count, or -1 if it cannot tell.
     */
    int (*find_inlined)(const struct nmt_perf_place *place, uint64_t starts[NMT_PERF_MAX_INLINED]);
    const char *inlining_remedy;
};

/* What the processes of one family share. */
struct nmt_perf_writer {
    const struct nmt_perf_dialect *dialect;
    struct nmt_image *host; /* or NULL */
};

struct nmt_perf_names;

/* Both must outlive it. */
struct nmt_perf_names *nmt_perf_names_new(struct nmt_process *process,
                                          const struct nmt_perf_writer *writer);
void nmt_perf_names_free(struct nmt_perf_names *names);

/* Takes over a map that a job has read. */
void nmt_perf_names_adopt(struct nmt_perf_names *names, struct nmt_perf_map *map);

/* Reads what the map has gained. The more often, the better its lines are dated. */
void nmt_perf_names_poll(struct nmt_perf_names *names);

/* The named frames for one of generated code, or of the host; or none. They hold until the next
 * call. */
struct nmt_step nmt_perf_names_of(struct nmt_perf_names *names, const struct nmt_frame *native,
                                  uint64_t time);

void nmt_perf_names_forget_frames(struct nmt_perf_names *names);

/* Says why frames have no names, if stacks have had any such. */
void nmt_perf_names_warn(const struct nmt_perf_names *names, struct nmt_process_info *info);
