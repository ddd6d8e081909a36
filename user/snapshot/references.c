#include "snapshot/references.h"

#include "base/arithmetic.h"
#include "base/slope.h"

#define MAX_SITE_FRAMES 16384

struct check {
    const struct nmt_process_info *process;
    uint64_t sliced; /* bytes */
};

static bool is_slice(struct check *check, uint32_t first, uint32_t count, GArray *table)
{
    check->sliced += (uint64_t)count * g_array_get_element_size(table);
    return (uint64_t)first + count <= table->len;
}

static bool is_stack(struct check *check, uint32_t first, uint32_t count)
{
    return count <= MAX_SITE_FRAMES && is_slice(check, first, count, check->process->stack_frames);
}

static bool is_frame(struct check *check, const void *row)
{
    return ((const struct nmt_frame_info *)row)->module_ref <= check->process->modules->len;
}

static bool is_frame_index(struct check *check, const void *row)
{
    return *(const uint32_t *)row < check->process->frames->len;
}

static bool is_site(struct check *check, const void *row)
{
    const struct nmt_site_info *site = row;

    return site->category < check->process->categories->len &&
           site->owner_ref <= check->process->modules->len &&
           is_stack(check, site->first_frame, site->frame_count);
}

static bool is_part(struct check *check, const void *row)
{
    const struct nmt_part_info *part = row;

    return part->start <= part->end && part->site_ref <= check->process->sites->len;
}

static bool is_region(struct check *check, const void *row)
{
    const struct nmt_region_info *region = row;

    return region->start <= region->end && region->category < check->process->categories->len &&
           region->site_ref <= check->process->sites->len &&
           is_slice(check, region->first_part, region->part_count, check->process->parts);
}

static bool is_interval(struct check *check, const void *row)
{
    const struct nmt_interval_info *interval = row;

    return interval->start <= interval->end &&
           is_slice(check, interval->first_row, interval->row_count, check->process->timeline.rows);
}

static bool is_event(struct check *check, const void *row)
{
    const struct nmt_timed_info *event = row;

    return event->tid < INT32_MAX && is_stack(check, event->first_frame, event->frame_count);
}

static bool is_heap(G_GNUC_UNUSED struct check *check, const void *row)
{
    return ((const struct nmt_heap_info *)row)->allocator;
}

static bool is_group_site(struct check *check, const void *row)
{
    return ((const struct nmt_group_site *)row)->site_ref - 1 < check->process->sites->len;
}

static bool is_census_group(struct check *check, const void *row)
{
    const GArray *sites = ((const struct nmt_census_group *)row)->sites;
    guint moments = ((const struct nmt_census_group *)row)->history->len;

    for (guint i = 0; i < sites->len; i++)
        if (!is_group_site(check, &g_array_index(sites, struct nmt_group_site, i)))
            return false;
    return !moments || moments == check->process->census.moments->len;
}

static uint64_t bytes_of(GArray *table)
{
    return (uint64_t)table->len * g_array_get_element_size(table);
}

static const char *check_process(const struct nmt_process_info *process, uint64_t *overlap)
{
    const struct {
        const char *name;
        GArray *rows;
        bool (*is_sound)(struct check *check, const void *row);
    } tables[] = {{"frames", process->frames, is_frame},
                  {"stacks", process->stack_frames, is_frame_index},
                  {"sites", process->sites, is_site},
                  {"committed parts", process->parts, is_part},
                  {"regions", process->regions, is_region},
                  {"heaps", process->heaps, is_heap},
                  {"census groups", process->census.groups, is_census_group},
                  {"writers", process->sharing.writers, is_group_site},
                  {"intervals", process->timeline.intervals, is_interval},
                  {"timed events", process->timeline.events, is_event}};
    struct check check = {.process = process};

    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        size_t stride = g_array_get_element_size(tables[i].rows);

        for (guint row = 0; row < tables[i].rows->len; row++)
            if (!tables[i].is_sound(&check, tables[i].rows->data + row * stride))
                return tables[i].name;
    }
    if (!is_census_group(&check, &process->census.outside) ||
        process->census.moments->len > NMT_MAX_SLOPE_POINTS)
        return "census groups";
    *overlap +=
        nmt_excess(check.sliced, bytes_of(process->stack_frames) + bytes_of(process->parts) +
                                     bytes_of(process->timeline.rows));
    return process->pid < INT32_MAX ? NULL : "processes";
}

const char *nmt_references_check(const struct nmt_snapshot *snapshot, uint64_t *overlap)
{
    const char *bad = NULL;

    *overlap = 0;
    for (guint i = 0; !bad && i < snapshot->processes->len; i++)
        bad = check_process(snapshot->processes->pdata[i], overlap);
    return bad;
}
