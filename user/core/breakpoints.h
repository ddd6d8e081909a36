/* Checking that probes which were attached are really in the process's code. */
#pragma once

#include "core/plan.h"
#include "core/process.h"

/* Whether any of the probes, a GArray of struct nmt_probe, is in code that was copied elsewhere. */
bool nmt_breakpoints_are_in_copy(const struct nmt_process *process, const struct nmt_image *image,
                                 const GArray *probes);

/* Whether a reading that has not been applied yet shows one of them missing. */
bool nmt_breakpoints_are_missing(const struct nmt_process *process, const struct nmt_image *image,
                                 const GArray *probes, const struct nmt_reading *reading);
