#include "diagnose/cause.h"

const char *const nmt_cause_kind_names[] = {"lost",    "held",    "live",   "retention",
                                            "threads", "mapping", "shared", "cache",
                                            "copied",  "kernel",  NULL};
const char *const nmt_basis_names[] = {NULL, "measured", "sampled", "inferred"};

/* What the kernel can take back kills nobody, however large it is or fast it grows. */
#define RECLAIMABLE_WEIGHT (1.0 / 16)

double nmt_cause_weight(const struct nmt_cause *cause)
{
    if (nmt_cause_is_reclaimable(cause))
        return (double)cause->bytes * RECLAIMABLE_WEIGHT;
    if (cause->process->oom_killed)
        return (double)cause->bytes + (double)cause->gained;
    /* Copies rank with the originals that they double. */
    return (double)cause->bytes * (cause->kind == NMT_CAUSE_COPIED ? 2 : 1) +
           (cause->is_growing && !cause->process->exited ? (double)cause->growth * NMT_SECONDS_AHEAD
                                                         : 0);
}
