#include "base/usage.h"

#include <stddef.h>

const char *const nmt_size_band_names[] = {"small", "medium", "large", NULL};
const char *const nmt_timed_kind_names[] = {"stall", "commit", "uncommit", "release", NULL};
#define LEVEL_NAME(constant, name, help) #name,
const char *const nmt_level_names[] = {NMT_EACH_LEVEL(LEVEL_NAME) NULL};
const char *const nmt_site_kind_names[] = {"malloc", "mmap", "fault", "objects", "tasks", NULL};
const char *const nmt_origin_names[] = {"rule", "runtime", "builtin", "module", NULL};
const char *const nmt_stack_end_names[] = {
    "entry", "depth", "no_unwind_info", "stack_bytes", "lost", "site_limit", NULL};
const char *const nmt_trend_names[] = {"growing", "filled", "churn", NULL};
const char *const nmt_mapping_kind_names[] = {
    "anonymous", "allocator", "stack", "elf", "file", "shared", "preexisting", "unexplained", NULL};
const char *const nmt_heap_state_names[] = {"unknown", "read", "changing", "torn", "swapped", NULL};

const char *const nmt_category_names[] = {[NMT_CATEGORY_NONE] = "",
                                          [NMT_CATEGORY_ALLOCATOR] = "Allocator",
                                          [NMT_CATEGORY_BEFORE_ATTACH] = "Before Attach",
                                          [NMT_CATEGORY_UNEXPLAINED] = "Unexplained",
                                          [NMT_CATEGORY_UNTRACKED] = "Past Block Limit",
                                          [NMT_CATEGORY_THREAD] = "Thread",
                                          [NMT_CATEGORY_UNKNOWN_CODE] = "Unknown Code",
                                          [NMT_CATEGORY_SINCE_READING] = "Since Last Reading",
                                          [NMT_CATEGORY_OTHER_MODULES] = "Other Modules",
                                          [NMT_CATEGORY_HEAP] = "Heap and Anonymous"};

void nmt_usage_add(struct nmt_usage *sum, const struct nmt_usage *part, int sign)
{
    uint64_t factor = (uint64_t)(int64_t)sign;

    sum->resident += factor * part->resident;
    sum->malloc.bytes += factor * part->malloc.bytes;
    sum->malloc.count += factor * part->malloc.count;
    sum->malloc.allocations += factor * part->malloc.allocations;
    sum->malloc.allocated_bytes += factor * part->malloc.allocated_bytes;
    sum->mmap.reserved += factor * part->mmap.reserved;
    sum->mmap.committed += factor * part->mmap.committed;
    sum->at_peak.bytes += factor * part->at_peak.bytes;
    sum->at_peak.count += factor * part->at_peak.count;
    sum->at_peak.with_mappings += factor * part->at_peak.with_mappings;
    sum->at_death.bytes += factor * part->at_death.bytes;
    sum->at_death.gained += factor * part->at_death.gained;
}
