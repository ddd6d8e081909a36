/* Every stored field. To add one, give it the next tag of its struct, and run `make proto`. */
#include "snapshot/schema.h"
#include "snapshot/snapshot.h"

#define NAMED(number, kind, text, member, ...)                                                     \
    {                                                                                              \
        .tag = (number), .type = NMT_FIELD_##kind, .name = (text),                                 \
        .offset = offsetof(struct OWNER, member), __VA_ARGS__                                      \
    }
#define FIELD(number, kind, member, ...) NAMED(number, kind, #member, member, __VA_ARGS__)
#define SCHEMA(name, fields, version_1_count)                                                      \
    {                                                                                              \
        name, sizeof(struct OWNER), fields, G_N_ELEMENTS(fields), version_1_count                  \
    }

static bool has_live_blocks(const void *site)
{
    return ((const struct nmt_site_info *)site)->usage.malloc.count;
}

static bool is_of_faults(const void *site)
{
    return ((const struct nmt_site_info *)site)->kind == NMT_SITE_FAULT;
}

static bool has_inferred_bytes(const void *site)
{
    return ((const struct nmt_site_info *)site)->inferred_bytes;
}

static bool is_of_runtime(const void *site)
{
    return nmt_site_kind_is_of_runtime(((const struct nmt_site_info *)site)->kind);
}

static bool is_of_tasks(const void *site)
{
    return ((const struct nmt_site_info *)site)->kind == NMT_SITE_TASKS;
}

static bool is_in_profile(const void *site)
{
    return ((const struct nmt_site_info *)site)->profile_allocations;
}

/* clang-format off */
#define OWNER nmt_usage
static const struct nmt_field usage_fields[] = {
    FIELD(1, U64, resident),
    NAMED(2, U64, "malloc_bytes", malloc.bytes),
    NAMED(3, U64, "malloc_count", malloc.count),
    NAMED(4, U64, "malloc_peak_bytes", malloc.peak_bytes),
    NAMED(5, U64, "malloc_peak_count", malloc.peak_count),
    NAMED(6, U64, "malloc_allocations", malloc.allocations),
    NAMED(7, U64, "malloc_allocated_bytes", malloc.allocated_bytes),
    NAMED(8, U64, "mmap_reserved", mmap.reserved),
    NAMED(9, U64, "mmap_committed", mmap.committed),
    NAMED(10, U64, "mmap_peak_committed", mmap.peak_committed),
    NAMED(11, U64, "at_peak_bytes", at_peak.bytes),
    NAMED(12, U64, "at_peak_count", at_peak.count),
    NAMED(13, U64, "at_peak_with_mappings", at_peak.with_mappings),
    NAMED(14, U64, "at_death_bytes", at_death.bytes),
    NAMED(15, U64, "at_death_gained", at_death.gained),
};
static const struct nmt_schema usage_schema = SCHEMA("Usage", usage_fields, 10);
#undef OWNER

#define OWNER nmt_group_info
static const struct nmt_field group_fields[] = {
    FIELD(1, TEXT, name),
    FIELD(2, STRUCT, usage, .schema = &usage_schema),
};
const struct nmt_schema nmt_group_schema = SCHEMA("Group", group_fields, 2);
#undef OWNER

#define OWNER nmt_module_info
static const struct nmt_field module_fields[] = {
    FIELD(1, TEXT, path),
    FIELD(2, TEXT, name),
    FIELD(3, OPTIONAL_TEXT, build_id),
    FIELD(4, U64, bias),
};
static const struct nmt_schema module_schema = SCHEMA("Module", module_fields, 4);
#undef OWNER

#define OWNER nmt_frame_info
static const struct nmt_field frame_fields[] = {
    FIELD(1, U64, address),
    FIELD(2, OPTIONAL_TEXT, function),
    FIELD(3, OPTIONAL_TEXT, file),
    FIELD(4, U64, offset),
    FIELD(5, U32, module_ref),
    FIELD(6, U32, line),
    FIELD(7, BOOL, inlined),
    FIELD(8, BOOL, is_wrapper),
    FIELD(9, U64, line_address),
};
static const struct nmt_schema frame_schema = SCHEMA("Frame", frame_fields, 7);
#undef OWNER

#define OWNER nmt_category_info
static const struct nmt_field category_fields[] = {
    FIELD(1, TEXT, name),
    FIELD(2, STRUCT, usage, .schema = &usage_schema),
    FIELD(3, U64, resident_at_start),
};
static const struct nmt_schema category_schema = SCHEMA("Category", category_fields, 3);
#undef OWNER

#define OWNER nmt_site_info
static const struct nmt_field site_fields[] = {
#define LISTED(...) FIELD(__VA_ARGS__),
    NMT_EACH_SITE_FIELD(LISTED)
};
const struct nmt_schema nmt_site_schema = SCHEMA("Site", site_fields, 14);
#undef OWNER

#define OWNER nmt_part_info
static const struct nmt_field part_fields[] = {
    FIELD(1, U64, start),
    FIELD(2, U64, end),
    FIELD(3, U32, site_ref),
};
static const struct nmt_schema part_schema = SCHEMA("Part", part_fields, 3);
#undef OWNER

#define OWNER nmt_region_info
static const struct nmt_field region_fields[] = {
    FIELD(1, U64, start),
    FIELD(2, U64, end),
    FIELD(3, U64, committed),
    FIELD(4, U64, resident),
    FIELD(5, U64, malloc_bytes),
    FIELD(6, OPTIONAL_TEXT, path),
    FIELD(7, ENUM, kind, .words = nmt_mapping_kind_names),
    FIELD(8, U32, category),
    FIELD(9, U32, site_ref),
    FIELD(10, U32, first_part),
    FIELD(11, U32, part_count),
    FIELD(12, U64, proportional),
};
static const struct nmt_schema region_schema = SCHEMA("Region", region_fields, 11);
#undef OWNER

#define OWNER nmt_traffic
static const struct nmt_field traffic_fields[] = {
    FIELD(1, U64, allocations),
    FIELD(2, U64, allocated_bytes),
    FIELD(3, U64, moves),
    FIELD(4, U64, moved_bytes),
};
static const struct nmt_schema traffic_schema = SCHEMA("Traffic", traffic_fields, 4);
#undef OWNER

#define OWNER nmt_activity
static const struct nmt_field activity_fields[] = {
    NAMED(1, STRUCT, "small", bands[NMT_BAND_SMALL], .schema = &traffic_schema),
    NAMED(2, STRUCT, "medium", bands[NMT_BAND_MEDIUM], .schema = &traffic_schema),
    NAMED(3, STRUCT, "large", bands[NMT_BAND_LARGE], .schema = &traffic_schema),
    NAMED(4, U64, "stall_count", counts[NMT_TIMED_STALL]),
    NAMED(5, U64, "stall_bytes", bytes[NMT_TIMED_STALL]),
    NAMED(6, U64, "commit_count", counts[NMT_TIMED_COMMIT]),
    NAMED(7, U64, "commit_bytes", bytes[NMT_TIMED_COMMIT]),
    NAMED(8, U64, "uncommit_count", counts[NMT_TIMED_UNCOMMIT]),
    NAMED(9, U64, "uncommit_bytes", bytes[NMT_TIMED_UNCOMMIT]),
    NAMED(10, U64, "release_count", counts[NMT_TIMED_RELEASE]),
    NAMED(11, U64, "release_bytes", bytes[NMT_TIMED_RELEASE]),
};
static const struct nmt_schema activity_schema = SCHEMA("Activity", activity_fields, 11);
#undef OWNER

#define OWNER nmt_interval_info
static const struct nmt_field interval_fields[] = {
    FIELD(1, DURATION, start),
    FIELD(2, DURATION, end),
    FIELD(3, STRUCT, total, .schema = &usage_schema),
    FIELD(4, STRUCT, activity, .schema = &activity_schema),
    FIELD(5, U32, first_row),
    FIELD(6, U32, row_count),
};
static const struct nmt_schema interval_schema = SCHEMA("Interval", interval_fields, 6);
#undef OWNER

#define OWNER nmt_timed_info
static const struct nmt_field event_fields[] = {
    FIELD(1, ENUM, kind, .words = nmt_timed_kind_names),
    FIELD(2, ENUM, end, .words = nmt_stack_end_names),
    FIELD(3, U32, tid),
    FIELD(4, DURATION, start),
    FIELD(5, DURATION, duration),
    FIELD(6, U64, address),
    FIELD(7, U64, bytes),
    FIELD(8, TEXT, call),
    FIELD(9, TEXT, thread),
    FIELD(10, TEXT, category),
    FIELD(11, U32, first_frame),
    FIELD(12, U32, frame_count),
};
static const struct nmt_schema event_schema = SCHEMA("Event", event_fields, 12);
#undef OWNER

#define OWNER nmt_timeline
static const struct nmt_field timeline_fields[] = {
    FIELD(1, TABLE, rows, .schema = &nmt_group_schema),
    FIELD(2, TABLE, intervals, .schema = &interval_schema),
    FIELD(3, TABLE, events, .schema = &event_schema),
};
static const struct nmt_schema timeline_schema = SCHEMA("Timeline", timeline_fields, 3);
#undef OWNER

#define OWNER nmt_kernel_info
static const struct nmt_field kernel_fields[] = {
    FIELD(1, BOOL, known),
    FIELD(2, DURATION, age),
    FIELD(3, U64, vm_size),
    FIELD(4, U64, rss),
    FIELD(5, U64, swap),
    FIELD(6, U64, transparent_huge),
    FIELD(7, U64, hugetlb),
    FIELD(8, U64, threads),
    FIELD(9, U64, cgroup_usage),
    FIELD(10, U64, cgroup_limit),
    FIELD(11, U64, pss),
    FIELD(12, OPTIONAL_TEXT, cgroup),
    FIELD(13, U64, unshared),
};
static const struct nmt_schema kernel_schema = SCHEMA("Kernel", kernel_fields, 12);
#undef OWNER

#define OWNER nmt_size_class
static const struct nmt_field class_fields[] = {
    FIELD(1, U64, size),
    FIELD(2, U64, blocks),
    FIELD(3, U64, free_resident),
    FIELD(4, BOOL, is_range),
};
static const struct nmt_schema class_schema = SCHEMA("SizeClass", class_fields, 0);
#undef OWNER

#define OWNER nmt_heap_info
static const struct nmt_field heap_fields[] = {
    FIELD(1, ENUM, state, .words = nmt_heap_state_names),
    FIELD(2, U64, arenas),
    FIELD(3, U64, in_use),
    FIELD(4, U64, free_bytes),
    FIELD(5, U64, free_resident),
    FIELD(6, U64, mmapped),
    FIELD(7, OPTIONAL_TEXT, allocator),
    FIELD(8, U64, cached),
    FIELD(9, U64, unread),
    FIELD(10, BOOL, has_blocks),
    FIELD(11, U64, blocks),
    FIELD(12, TABLE, classes, .schema = &class_schema),
    FIELD(13, BOOL, is_tuned),
};
const struct nmt_schema nmt_heap_schema = SCHEMA("Heap", heap_fields, 6);
#undef OWNER

#define OWNER nmt_group_site
static const struct nmt_field group_site_fields[] = {
    FIELD(1, U32, site_ref),
    FIELD(2, U64, bytes),
    FIELD(3, U64, estimate),
    FIELD(4, U64, inferred),
    FIELD(5, U64, candidates),
    FIELD(6, U64, samples),
    FIELD(7, U64, seen_bytes),
    FIELD(8, U64, top_samples),
};
static const struct nmt_schema group_site_schema = SCHEMA("GroupSite", group_site_fields, 0);
#undef OWNER

#define OWNER nmt_past_size
static const struct nmt_field past_size_fields[] = {
    FIELD(1, U64, resident),
};
static const struct nmt_schema past_size_schema = SCHEMA("PastSize", past_size_fields, 0);
#undef OWNER

#define OWNER nmt_census_moment
static const struct nmt_field moment_fields[] = {
    FIELD(1, DURATION, time),
    FIELD(2, BOOL, knows_lost),
    FIELD(3, U64, bytes),
};
static const struct nmt_schema moment_schema = SCHEMA("CensusMoment", moment_fields, 0);
#undef OWNER

#define OWNER nmt_sampling_info
static const struct nmt_field sampling_fields[] = {
    FIELD(1, U64, bursts),
    FIELD(2, U64, gaps),
    FIELD(3, U64, samples),
    FIELD(4, DURATION, cost),
};
static const struct nmt_schema sampling_schema = SCHEMA("Sampling", sampling_fields, 0);
#undef OWNER

#define OWNER nmt_census_group
static const struct nmt_field census_group_fields[] = {
    FIELD(1, TEXT, type),
    FIELD(2, OPTIONAL_TEXT, holder),
    FIELD(3, BOOL, is_lost),
    FIELD(4, U64, bytes),
    FIELD(5, U64, count),
    FIELD(6, U64, indirect_bytes),
    FIELD(7, U64, indirect_count),
    FIELD(8, OPTIONAL_TEXT, sample),
    FIELD(9, TABLE, sites, .schema = &group_site_schema),
    FIELD(10, U64, traced_bytes),
    FIELD(11, U64, resident),
    FIELD(12, TABLE, history, .schema = &past_size_schema),
    FIELD(13, U64, new_count),
    FIELD(14, U32, root_length),
    FIELD(15, U64, shared),
    FIELD(16, U64, copied),
    FIELD(17, U64, root_span),
};
const struct nmt_schema nmt_census_group_schema = SCHEMA("CensusGroup", census_group_fields, 0);
#undef OWNER

#define OWNER nmt_census_info
static const struct nmt_field census_fields[] = {
    FIELD(1, BOOL, is_taken),
    FIELD(2, BOOL, has_holders),
    FIELD(3, BOOL, knows_lost),
    FIELD(4, BOOL, has_registers),
    FIELD(5, DURATION, duration),
    FIELD(6, U64, bytes),
    FIELD(7, U64, count),
    FIELD(8, U64, lost_bytes),
    FIELD(9, U64, lost_count),
    FIELD(10, U64, traced_count),
    FIELD(11, U64, traced_listed),
    FIELD(12, TABLE, groups, .schema = &nmt_census_group_schema),
    FIELD(13, STRUCT, outside, .schema = &nmt_census_group_schema),
    FIELD(14, TABLE, moments, .schema = &moment_schema),
    FIELD(15, U64, least_seen_ppb),
};
const struct nmt_schema nmt_census_schema = SCHEMA("Census", census_fields, 0);
#undef OWNER

#define OWNER nmt_peak_info
static const struct nmt_field peak_fields[] = {
    FIELD(1, BOOL, is_known),
    FIELD(2, DURATION, time),
    FIELD(3, DURATION, time_with_mappings),
};
static const struct nmt_schema peak_schema = SCHEMA("Peak", peak_fields, 0);
#undef OWNER

#define OWNER nmt_death_info
static const struct nmt_field death_fields[] = {
    FIELD(1, BOOL, is_known),
    FIELD(2, DURATION, time),
    FIELD(3, DURATION, since),
    FIELD(4, U64, unplaced),
};
static const struct nmt_schema death_schema = SCHEMA("Death", death_fields, 0);
#undef OWNER

#define OWNER nmt_sharing_info
static const struct nmt_field sharing_fields[] = {
    FIELD(1, U64, anonymous),
    FIELD(2, U32, parent),
    FIELD(3, U64, shared),
    FIELD(4, U64, copied),
    FIELD(5, DURATION, watched),
    FIELD(6, U64, first_anonymous),
    FIELD(7, U64, first_copied),
    FIELD(8, TABLE, writers, .schema = &group_site_schema),
};
static const struct nmt_schema sharing_schema = SCHEMA("Sharing", sharing_fields, 0);
#undef OWNER

#define OWNER nmt_table_info
static const struct nmt_field table_fields[] = {
    FIELD(1, TEXT, name),
    FIELD(2, TABLE, rows, .schema = &nmt_group_schema),
};
const struct nmt_schema nmt_table_schema = SCHEMA("Table", table_fields, 0);
#undef OWNER

#define OWNER nmt_section_info
static const struct nmt_field section_fields[] = {
    FIELD(1, TEXT, runtime),
    FIELD(2, TEXT, version),
    FIELD(3, TABLE, tables, .schema = &nmt_table_schema),
};
const struct nmt_schema nmt_section_schema = SCHEMA("Section", section_fields, 0);
#undef OWNER

#define OWNER nmt_process_info
static const struct nmt_field process_fields[] = {
    FIELD(1, U32, pid),
    FIELD(2, TEXT, comm),
    FIELD(3, TEXT, cmdline),
    FIELD(4, DURATION, began),
    FIELD(5, U64, grown),
    FIELD(6, BOOL, exited),
    FIELD(7, BOOL, oom_killed),
    FIELD(8, BOOL, exact),
    FIELD(9, BOOL, has_start),
    FIELD(10, U64, lost_events),
    FIELD(11, U64, lost_stacks),
    FIELD(12, STRUCT, total, .schema = &usage_schema),
    FIELD(13, STRUCT, kernel, .schema = &kernel_schema),
    FIELD(14, STRUCT, heap, .schema = &nmt_heap_schema),
    FIELD(15, TEXTS, warnings),
    FIELD(16, TEXTS, allocators),
    FIELD(17, TABLE, modules, .schema = &module_schema),
    FIELD(18, TABLE, frames, .schema = &frame_schema),
    FIELD(19, INDICES, stack_frames),
    FIELD(20, TABLE, categories, .schema = &category_schema),
    FIELD(21, TABLE, sites, .schema = &nmt_site_schema),
    FIELD(22, TABLE, parts, .schema = &part_schema),
    FIELD(23, TABLE, regions, .schema = &region_schema),
    FIELD(24, TABLE, threads, .schema = &nmt_group_schema),
    FIELD(25, TABLE, sizes, .schema = &nmt_group_schema),
    FIELD(26, STRUCT, timeline, .schema = &timeline_schema),
    FIELD(27, U64, repeated),
    FIELD(28, TABLE, sections, .schema = &nmt_section_schema),
    FIELD(29, TABLE, heaps, .schema = &nmt_heap_schema),
    FIELD(30, STRUCT, census, .schema = &nmt_census_schema),
    FIELD(31, STRUCT, sampling, .schema = &sampling_schema),
    FIELD(32, STRUCT, peak, .schema = &peak_schema),
    FIELD(33, STRUCT, death, .schema = &death_schema),
    FIELD(34, STRUCT, sharing, .schema = &sharing_schema),
};
const struct nmt_schema nmt_process_schema = SCHEMA("Process", process_fields, 26);
#undef OWNER

#define OWNER nmt_exits_info
static const struct nmt_field exits_fields[] = {
    FIELD(1, TEXT, comm),
    FIELD(2, U64, count),
    FIELD(3, U64, oom_kills),
    FIELD(4, U64, peak_rss),
    FIELD(5, U64, allocations),
    FIELD(6, U64, allocated_bytes),
};
static const struct nmt_schema exits_schema = SCHEMA("Exits", exits_fields, 6);
#undef OWNER

#define OWNER nmt_charge
static const struct nmt_field charge_fields[] = {
    FIELD(1, ENUM, kind, .words = nmt_charge_kind_names),
    FIELD(2, TEXT, name),
    FIELD(3, U64, bytes),
    FIELD(4, I64, growth),
    FIELD(5, BOOL, is_growing),
    FIELD(6, U64, count),
    FIELD(7, U32, pid),
    FIELD(8, OPTIONAL_TEXT, comm),
    FIELD(9, OPTIONAL_TEXT, largest),
    FIELD(10, U64, unread),
    FIELD(11, BOOL, is_mapped),
};
static const struct nmt_schema charge_schema = SCHEMA("Charge", charge_fields, 0);
#undef OWNER

#define OWNER nmt_cgroup_info
static const struct nmt_field cgroup_fields[] = {
    FIELD(1, OPTIONAL_TEXT, path),
    FIELD(2, U32, version),
    FIELD(3, BOOL, is_own),
    FIELD(4, BOOL, knows_members),
    FIELD(5, U64, others),
    FIELD(6, DURATION, age),
    FIELD(7, DURATION, watched),
    FIELD(8, U64, usage),
    FIELD(9, U64, limit),
    FIELD(10, U64, headroom),
    FIELD(11, U64, reclaimable),
    FIELD(12, U64, swap),
    FIELD(13, U64, oom_kills),
    FIELD(14, I64, growth),
    FIELD(15, I64, firm_growth),
    FIELD(16, BOOL, is_filling),
    FIELD(17, TABLE, rows, .schema = &charge_schema),
    FIELD(18, TABLE, holdings, .schema = &charge_schema),
    FIELD(19, TEXTS, warnings),
};
const struct nmt_schema nmt_cgroup_schema = SCHEMA("Cgroup", cgroup_fields, 0);
#undef OWNER

#define OWNER nmt_snapshot
static const struct nmt_field snapshot_fields[] = {
    FIELD(1, BOOL, is_system),
    FIELD(2, I64, started),
    FIELD(3, I64, time),
    FIELD(4, DURATION, duration),
    FIELD(5, TEXT, host),
    FIELD(6, TEXT, kernel),
    FIELD(7, TABLE, exits, .schema = &exits_schema),
    FIELD(8, PROCESSES, processes, .schema = &nmt_process_schema),
    FIELD(9, OPTIONAL_TEXT, level_name),
    FIELD(10, U32, figures),
    FIELD(11, BOOL, is_service),
    FIELD(12, TABLE, cgroups, .schema = &nmt_cgroup_schema),
};
const struct nmt_schema nmt_snapshot_schema = SCHEMA("Snapshot", snapshot_fields, 8);
#undef OWNER
/* clang-format on */
