/* A workload as the target of a census, seen through memory that the test can damage. */
#pragma once

#include "census/census.h"
#include "proc/memory.h"

#define MAX_PATCHES 6

struct child {
    struct nmt_census_target target;
    struct nmt_census_view view;
    GPid pid;
    int input, output;
    struct nmt_memory memory;
    GArray *vmas, *resident, *no_stacks, *no_threads;
    GArray *reads; /* struct nmt_span, while they are being noted */
    bool flickers; /* each patch shows in only half of the reads */
    struct {
        uint64_t address, value;
    } patches[MAX_PATCHES];
};

/* Runs the command up to the checkpoint after "ready". */
void child_start(struct child *child, const char *command_line);
/* Lets it run to its next checkpoint. The view stays as it was. */
void child_advance(struct child *child);
void child_end(struct child *child);

/* The census with `patches` applied. */
struct nmt_census *child_census(struct child *child);
