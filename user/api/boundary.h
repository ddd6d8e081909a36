/* Errors and size-prefixed structs, as they cross between the caller and the library. */
#pragma once

#include "base/error.h"
#include "nmtrace/nmtrace.h"

/* The size of each struct in the first version, which a caller's must reach. */
#define NMT_SIZE_THROUGH(type, member)                                                             \
    (offsetof(struct type, member) + sizeof(((struct type *)NULL)->member))
#define NMT_VIEW_SIZE NMT_SIZE_THROUGH(nmtrace_view, site_count)
#define NMT_SITE_SIZE NMT_SIZE_THROUGH(nmtrace_site, frame_count)
#define NMT_FRAME_SIZE NMT_SIZE_THROUGH(nmtrace_frame, offset)
#define NMT_FIELD_SIZE NMT_SIZE_THROUGH(nmtrace_field, number)
#define NMT_ALLOCATOR_SIZE NMT_SIZE_THROUGH(nmtrace_allocator, free_resident)
#define NMT_GROUP_SIZE NMT_SIZE_THROUGH(nmtrace_group, old_count)
#define NMT_CAUSE_SIZE NMT_SIZE_THROUGH(nmtrace_cause, advice)
#define NMT_OPTIONS_SIZE NMT_SIZE_THROUGH(nmtrace_options, users)
#define NMT_REPORT_OPTIONS_SIZE NMT_SIZE_THROUGH(nmtrace_report_options, detail)

/* The result of a public call: 0 without a `cause`. */
int nmt_api_result(const GError *cause, struct nmtrace_error *error);

/* Fails with EINVAL, naming the parameter, if it is NULL. */
#define NMT_REQUIRE(parameter, error)                                                              \
    ((parameter) || (nmt_fail(error, EINVAL, "%s is NULL", #parameter), false))

/* Whether `theirs` is a struct whose size is believable. */
bool nmt_api_is_sized(const void *theirs, size_t least);

/* Copies as much as fits, and zeroes what only the caller knows of. Their size stays. */
void nmt_api_give(void *theirs, const void *ours, size_t our_size);

/* The reverse, into a zeroed struct. NULL leaves it so. Fails if they set what we do not know. */
bool nmt_api_take(void *ours, size_t our_size, const void *theirs, size_t least, GError **error);
