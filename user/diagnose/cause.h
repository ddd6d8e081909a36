/* What a person would fix. docs/causes.md has the terms. */
#pragma once

#include "snapshot/snapshot.h"

#define NMT_SECONDS_AHEAD 3600
/* Of the RSS at an OOM kill that is in no other cause. */
#define NMT_UNPLACED_HOLDER "(unaccounted for)"

/* The C API has the names, and not the numbers. */
enum nmt_cause_kind {
    NMT_CAUSE_LOST,
    NMT_CAUSE_HELD,
    NMT_CAUSE_LIVE,
    NMT_CAUSE_RETENTION,
    NMT_CAUSE_THREADS,
    NMT_CAUSE_MAPPING,
    NMT_CAUSE_SHARED,
    NMT_CAUSE_CACHE,
    NMT_CAUSE_COPIED,
    NMT_CAUSE_KERNEL,
    NMT_CAUSE_KIND_COUNT
};

/* How a cause's function is known. */
enum nmt_basis {
    NMT_BASIS_NONE,
    NMT_BASIS_MEASURED,
    NMT_BASIS_SAMPLED,
    NMT_BASIS_INFERRED
};

extern const char *const nmt_cause_kind_names[];
extern const char *const nmt_basis_names[]; /* NULL for none */

/* It owns its strings, of which all but `text` and `advice` may be NULL. */
struct nmt_cause {
    const struct nmt_process_info *process;
    enum nmt_cause_kind kind;
    enum nmt_basis basis;
    uint64_t bytes; /* resident */
    uint64_t count; /* of its blocks of `type`, or of threads; 0 if unknown */
    bool has_growth;
    bool is_growing;
    int64_t growth;  /* bytes a second */
    uint64_t gained; /* just before an OOM kill */
    char *function;
    char *file;
    uint32_t line;
    char *callee;
    char *second; /* another function with a good part of it, and its line: "xml (svc.py:14)" */
    char *type;
    char *holder;
    GArray *sites;            /* uint32_t refs, the largest first */
    bool has_other_functions; /* beyond those two, which made a good part of the bytes */

    /* Only in a service: uint32_t, of the processes that it sums. `process` is the first. */
    GArray *pids;
    uint32_t unexamined; /* of those, the ones that count only because they grow alike */

    /* The largest of its parts, if that is a runtime's site; it may have no frames. */
    const struct nmt_site_info *runtime_site;

    /* For one that lies outside RSS: its holding or row, and the ledger that has it. */
    const struct nmt_charge *charge;
    const struct nmt_cgroup_info *cgroup;

    /* The evidence for a function that is not measured. */
    bool is_by_touch;
    uint64_t samples;
    uint64_t candidates;
    char *evidence;

    char *text;
    char *advice;
};

/* What it is ranked by: its size an hour from now, or after an OOM kill its size and gain. */
double nmt_cause_weight(const struct nmt_cause *cause);

static inline bool nmt_cause_is_reclaimable(const struct nmt_cause *cause)
{
    return cause->charge && nmt_charge_is_reclaimable(cause->charge);
}
