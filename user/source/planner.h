/* Choosing where to probe a binary. */
#pragma once

#include "binary/image.h"
#include "core/plan.h"

struct nmt_plan_options {
    bool heap;
    bool bursts; /* only the allocators' own functions, each with a mark */
    bool libc_mappings;
    bool exit;                /* a probe on _exit, to read the process one last time */
    bool avoid_return_probes; /* see every return at its ret instruction */
    bool shadow_stacks;       /* targets may have them */
};

struct nmt_plan *nmt_plan_new(struct nmt_image *image, const struct nmt_plan_options *options);
void nmt_plan_free(struct nmt_plan *plan);

/* The same, made once and kept with the image, which owns it. */
const struct nmt_plan *nmt_plan_of(struct nmt_image *image, const struct nmt_plan_options *options);
