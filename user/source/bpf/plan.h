/* Where to put probes in one binary, and what each of them means. */
#pragma once

#include "binary/image.h"
#include "records.h"

struct nmt_plan_options {
    bool heap;
    bool libc_mappings;
    bool exit;                /* a probe on _exit, to read the process one last time */
    bool avoid_return_probes; /* see every return at its ret instruction */
    bool shadow_stacks;       /* targets may have them */
};

struct nmt_probe {
    uint64_t offset; /* in the file */
    union nmt_probe_cookie cookie;
    bool return_probe;
};

struct nmt_plan {
    /* struct nmt_probe, in the order to attach them: no block may be seen unless its free is. */
    GArray *probes;
    GPtrArray *allocators; /* static strings */
    GPtrArray *warnings;
    bool has_return_probes;
    bool has_malloc;
    bool has_runtime_probes;
    bool incomplete; /* some allocator calls will go unseen */
};

struct nmt_plan *nmt_plan_new(struct nmt_image *image, const struct nmt_plan_options *options);
void nmt_plan_free(struct nmt_plan *plan);
