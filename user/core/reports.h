/* What a report on a process's probes means for its tables. */
#pragma once

#include "core/targets.h"

/* A request, with what its reports are to be compared with. */
struct nmt_probe_question {
    struct nmt_probe_request request;
    uint64_t unprobed_since; /* when the new images began to run, or 0 if that does not count */
    GArray *missing;         /* struct nmt_placed_probes that a reading did not find, or NULL */
};

void nmt_reports_take(struct nmt_target *target, const struct nmt_probe_question *question,
                      const struct nmt_probe_report *report);
