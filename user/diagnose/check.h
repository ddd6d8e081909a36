/* Holding a snapshot to limits, for CI. docs/check.md says what each one measures. */
#pragma once

#include "diagnose/breakdown.h"

struct nmt_limits {
    bool has_lost;
    bool has_peak;
    bool has_growth;
    uint64_t lost;
    uint64_t peak;
    double growth;      /* in percent */
    GPtrArray *ignored; /* globs; NULL for none */
};

/* A check as a whole has the last of these that any of its answers has. */
enum nmt_outcome {
    NMT_OUTCOME_PASSED,
    NMT_OUTCOME_FAILED,
    NMT_OUTCOME_UNKNOWN
};

extern const char *const nmt_outcome_names[];

struct nmt_answer {
    const char *name; /* "lost", "peak", "peak_growth" or "live_growth" */
    enum nmt_outcome outcome;
    bool compares;
    uint64_t limit;                  /* in bytes, also for growth */
    struct nmt_breakdown *breakdown; /* sorted; NULL if the snapshot lacks the figure */
    char *text;
};

struct nmt_check {
    enum nmt_outcome outcome;
    GArray *answers;  /* struct nmt_answer */
    GPtrArray *notes; /* texts */
};

/* `old` is needed only for a limit on growth. */
struct nmt_check nmt_check_run(const struct nmt_limits *limits, const struct nmt_snapshot *old,
                               const struct nmt_snapshot *new);
void nmt_check_clear(struct nmt_check *check);
