#include "diagnose/cause.h"

const char *const nmt_cause_kind_names[] = {"lost",    "held",   "live",  "retention", "threads",
                                            "mapping", "shared", "cache", "copied",    NULL};
const char *const nmt_basis_names[] = {NULL, "measured", "sampled", "inferred"};
