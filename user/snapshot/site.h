/* A call site in a snapshot. One line below is all that a new field needs. */
#pragma once

#include "base/usage.h"
#include "snapshot/schema.h"

#define NMT_TYPE_STRUCT struct nmt_usage

/* Its tag in files, type and member, and then members of struct nmt_field. */
#define NMT_EACH_SITE_FIELD(X)                                                                     \
    X(1, ENUM, kind, .words = nmt_site_kind_names, .shown_as = "kind", .is_identity = true)        \
    X(2, ENUM, origin, .words = nmt_origin_names, .shown_as = "origin", .is_identity = true)       \
    X(3, ENUM, end, .words = nmt_stack_end_names, .shown_as = "stack_end", .is_identity = true)    \
    X(4, ENUM, trend, .words = nmt_trend_names, .shown_as = "trend")                               \
    X(5, U32, category)                                                                            \
    X(6, U32, owner_ref)   /* the first module above the allocator's wrappers */                   \
    X(7, U32, first_frame) /* into `stack_frames` */                                               \
    X(8, U32, frame_count)                                                                         \
    X(9, STRUCT, usage, .schema = &usage_schema)                                                   \
    X(10, DURATION, oldest_age, .shown_as = "age.oldest", .applies = has_live_blocks)              \
    X(11, DURATION, mean_age, .shown_as = "age.mean", .applies = has_live_blocks)                  \
    X(12, I64, growth, .shown_as = "growth") /* bytes a second */                                  \
    X(13, U64, samples, .shown_as = "samples", .applies = is_of_faults)                            \
    /* Two standard errors. */                                                                     \
    X(14, U64, resident_error, .shown_as = "resident_error", .applies = is_of_faults)              \
    /* Resident bytes that a census gives it by their shape. They are in no other figure. */       \
    X(15, U64, inferred_bytes, .shown_as = "inferred.bytes", .applies = has_inferred_bytes)        \
    X(16, U64, inferred_samples, .shown_as = "inferred.samples", .applies = has_inferred_bytes)    \
    /* The rest are for a runtime's sites, whose `inferred_bytes` are their resident bytes. */     \
    X(17, OPTIONAL_TEXT, type, .shown_as = "type", .applies = is_of_runtime)                       \
    X(18, U64, count, .shown_as = "count", .applies = is_of_runtime)                               \
    /* As the runtime's own heap profile has them. */                                              \
    X(19, U64, profile_bytes, .shown_as = "profile.bytes", .applies = is_in_profile)               \
    X(20, U64, profile_count, .shown_as = "profile.count", .applies = is_in_profile)               \
    X(21, U64, profile_allocated_bytes, .shown_as = "profile.allocated_bytes",                     \
      .applies = is_in_profile)                                                                    \
    X(22, U64, profile_allocations, .shown_as = "profile.allocations", .applies = is_in_profile)   \
    /* Tasks that wait at this very stack. */                                                      \
    X(23, U64, waiting, .shown_as = "waiting", .applies = is_of_tasks)

#define NMT_SITE_MEMBER(tag, type, member, ...) NMT_TYPE_##type member;

struct nmt_site_info {
    NMT_EACH_SITE_FIELD(NMT_SITE_MEMBER)
};

#undef NMT_TYPE_STRUCT
