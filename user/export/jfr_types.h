/* The types that a Flight Recorder file of ours declares. */
#pragma once

#include <stdbool.h>

#include "base/usage.h"

enum nmt_jfr_type {
    /* Two kinds of record, which are not declared. */
    NMT_JFR_METADATA,
    NMT_JFR_POOLS,

    NMT_JFR_BOOLEAN,
    NMT_JFR_INT,
    NMT_JFR_LONG,
    NMT_JFR_STRING,

    NMT_JFR_LABEL,
    NMT_JFR_CATEGORY,
    NMT_JFR_CONTENT_TYPE,
    NMT_JFR_TIMESTAMP,
    NMT_JFR_TIMESPAN,
    NMT_JFR_DATA_AMOUNT,
    NMT_JFR_ADDRESS,

    NMT_JFR_SYMBOL,
    NMT_JFR_MEMORY_TYPE,
    NMT_JFR_FRAME_TYPE,
    NMT_JFR_THREAD,
    NMT_JFR_CLASS,
    NMT_JFR_METHOD,
    NMT_JFR_FRAME,
    NMT_JFR_STACK,

    NMT_JFR_USAGE,
    NMT_JFR_USAGE_TOTAL,
    NMT_JFR_PROCESS,
    NMT_JFR_WARNING,
    NMT_JFR_INTERVAL,
    NMT_JFR_TIMED, /* and one more for each later enum nmt_timed_kind */
    NMT_JFR_TYPE_COUNT = NMT_JFR_TIMED + NMT_TIMED_KIND_COUNT
};

enum nmt_jfr_storage {
    NMT_JFR_INLINE,
    NMT_JFR_POOLED,
    NMT_JFR_ARRAY
};

struct nmt_jfr_field {
    const char *name;
    const char *label; /* optional */
    enum nmt_jfr_type type;
    enum nmt_jfr_storage storage;
    enum nmt_jfr_type meaning; /* an annotation, or 0 */
};

struct nmt_jfr_declaration {
    const char *name;
    const struct nmt_jfr_field *fields; /* optional; ends with an empty one */
    const char *label;                  /* of an event */
    const char *unit;                   /* of an annotation: the value that we give it */
    bool is_simple;                     /* readers show its one field in its place */
};

extern const struct nmt_jfr_declaration nmt_jfr_types[NMT_JFR_TYPE_COUNT];

static inline bool nmt_jfr_is_annotation(enum nmt_jfr_type type)
{
    return type >= NMT_JFR_LABEL && type <= NMT_JFR_ADDRESS;
}
