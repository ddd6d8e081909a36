#include "diagnose/cause.h"

const char *const nmt_cause_kind_names[] = {"lost",    "held",   "live",  "retention", "threads",
                                            "mapping", "shared", "cache", "copied",    NULL};
const char *const nmt_basis_names[] = {NULL, "measured", "sampled", "inferred"};

double nmt_cause_weight(const struct nmt_cause *cause)
{
    if (cause->process->oom_killed)
        return (double)cause->bytes + (double)cause->gained;
    /* Copies rank with the originals that they double. */
    return (double)cause->bytes * (cause->kind == NMT_CAUSE_COPIED ? 2 : 1) +
           (cause->is_growing && !cause->process->exited ? (double)cause->growth * NMT_SECONDS_AHEAD
                                                         : 0);
}
