#include "snapshot/layout.h"

#define MAX_PROCESSES 100000
#define EMPTY_PROCESS_BYTES 4096 /* roughly, with its arrays and its first strings */
#define MAX_SITE_FRAMES 16384

static void code_usage(struct nmt_codec *codec, struct nmt_usage *usage)
{
    uint64_t *fields[] = {&usage->resident,
                          &usage->malloc.bytes,
                          &usage->malloc.count,
                          &usage->malloc.peak_bytes,
                          &usage->malloc.peak_count,
                          &usage->malloc.allocations,
                          &usage->malloc.allocated_bytes,
                          &usage->mmap.reserved,
                          &usage->mmap.committed,
                          &usage->mmap.peak_committed};

    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        nmt_codec_u64(codec, fields[i]);
}

static void code_ref(struct nmt_codec *codec, uint32_t *ref, const GArray *table)
{
    nmt_codec_u32(codec, ref, table->len + UINT64_C(1));
}

static void code_slice(struct nmt_codec *codec, uint32_t *first, uint32_t *count,
                       const GArray *table)
{
    code_ref(codec, first, table);
    nmt_codec_u32(codec, count, table->len - *first + UINT64_C(1));
    nmt_codec_claim_slice(codec, (uint64_t)*count * g_array_get_element_size((GArray *)table));
}

static void code_range(struct nmt_codec *codec, uint64_t *start, uint64_t *end)
{
    nmt_codec_u64(codec, start);
    nmt_codec_u64(codec, end);
    codec->failed |= *start > *end;
}

static void code_text(struct nmt_codec *codec, void *text, G_GNUC_UNUSED const void *context)
{
    nmt_codec_string(codec, text);
}

static void code_module(struct nmt_codec *codec, void *element, G_GNUC_UNUSED const void *context)
{
    struct nmt_module_info *module = element;

    nmt_codec_string(codec, &module->path);
    nmt_codec_string(codec, &module->name);
    nmt_codec_optional_string(codec, &module->build_id);
    nmt_codec_u64(codec, &module->bias);
}

static void code_frame(struct nmt_codec *codec, void *element, const void *context)
{
    const struct nmt_process_info *process = context;
    struct nmt_frame_info *frame = element;

    nmt_codec_u64(codec, &frame->address);
    nmt_codec_optional_string(codec, &frame->function);
    nmt_codec_optional_string(codec, &frame->file);
    nmt_codec_u64(codec, &frame->offset);
    code_ref(codec, &frame->module_ref, process->modules);
    nmt_codec_u32(codec, &frame->line, UINT32_MAX);
    nmt_codec_bool(codec, &frame->inlined);
}

static void code_stack_frame(struct nmt_codec *codec, void *index, const void *context)
{
    nmt_codec_u32(codec, index, ((const struct nmt_process_info *)context)->frames->len);
}

static void code_category(struct nmt_codec *codec, void *element, G_GNUC_UNUSED const void *context)
{
    struct nmt_category_info *category = element;

    nmt_codec_string(codec, &category->name);
    code_usage(codec, &category->usage);
    nmt_codec_u64(codec, &category->resident_at_start);
}

static void code_site(struct nmt_codec *codec, void *element, const void *context)
{
    const struct nmt_process_info *process = context;
    struct nmt_site_info *site = element;

    nmt_codec_enum(codec, &site->kind, NMT_SITE_KIND_COUNT);
    nmt_codec_enum(codec, &site->origin, NMT_ORIGIN_COUNT);
    nmt_codec_enum(codec, &site->end, NMT_END_COUNT);
    nmt_codec_enum(codec, &site->trend, NMT_TREND_COUNT);
    nmt_codec_u32(codec, &site->category, process->categories->len);
    code_ref(codec, &site->owner_ref, process->modules);
    code_slice(codec, &site->first_frame, &site->frame_count, process->stack_frames);
    codec->failed |= site->frame_count > MAX_SITE_FRAMES;
    code_usage(codec, &site->usage);
    nmt_codec_u64(codec, &site->oldest_age);
    nmt_codec_u64(codec, &site->mean_age);
    nmt_codec_i64(codec, &site->growth);
    nmt_codec_u64(codec, &site->samples);
    nmt_codec_u64(codec, &site->resident_error);
}

static void code_part(struct nmt_codec *codec, void *element, const void *context)
{
    struct nmt_part_info *part = element;

    code_range(codec, &part->start, &part->end);
    code_ref(codec, &part->site_ref, ((const struct nmt_process_info *)context)->sites);
}

static void code_region(struct nmt_codec *codec, void *element, const void *context)
{
    const struct nmt_process_info *process = context;
    struct nmt_region_info *region = element;

    code_range(codec, &region->start, &region->end);
    nmt_codec_u64(codec, &region->committed);
    nmt_codec_u64(codec, &region->resident);
    nmt_codec_u64(codec, &region->malloc_bytes);
    nmt_codec_optional_string(codec, &region->path);
    nmt_codec_enum(codec, &region->kind, NMT_MAPPING_KIND_COUNT);
    nmt_codec_u32(codec, &region->category, process->categories->len);
    code_ref(codec, &region->site_ref, process->sites);
    code_slice(codec, &region->first_part, &region->part_count, process->parts);
}

static void code_group(struct nmt_codec *codec, void *element, G_GNUC_UNUSED const void *context)
{
    struct nmt_group_info *group = element;

    nmt_codec_string(codec, &group->name);
    code_usage(codec, &group->usage);
}

static void code_interval(struct nmt_codec *codec, void *element, const void *context)
{
    const struct nmt_process_info *process = context;
    struct nmt_interval_info *interval = element;

    code_range(codec, &interval->start, &interval->end);
    code_usage(codec, &interval->total);
    for (unsigned band = 0; band < NMT_BAND_COUNT; band++) {
        struct nmt_traffic *traffic = &interval->activity.bands[band];

        nmt_codec_u64(codec, &traffic->allocations);
        nmt_codec_u64(codec, &traffic->allocated_bytes);
        nmt_codec_u64(codec, &traffic->moves);
        nmt_codec_u64(codec, &traffic->moved_bytes);
    }
    for (unsigned kind = 0; kind < NMT_TIMED_KIND_COUNT; kind++) {
        nmt_codec_u64(codec, &interval->activity.counts[kind]);
        nmt_codec_u64(codec, &interval->activity.bytes[kind]);
    }
    code_slice(codec, &interval->first_row, &interval->row_count, process->timeline.rows);
}

static void code_timed(struct nmt_codec *codec, void *element, const void *context)
{
    const struct nmt_process_info *process = context;
    struct nmt_timed_info *event = element;

    nmt_codec_enum(codec, &event->kind, NMT_TIMED_KIND_COUNT);
    nmt_codec_enum(codec, &event->end, NMT_END_COUNT);
    nmt_codec_u32(codec, &event->tid, INT32_MAX);
    nmt_codec_u64(codec, &event->start);
    nmt_codec_u64(codec, &event->duration);
    nmt_codec_u64(codec, &event->address);
    nmt_codec_u64(codec, &event->bytes);
    nmt_codec_string(codec, &event->call);
    nmt_codec_string(codec, &event->thread);
    nmt_codec_string(codec, &event->category);
    code_slice(codec, &event->first_frame, &event->frame_count, process->stack_frames);
    codec->failed |= event->frame_count > MAX_SITE_FRAMES;
}

static void code_exits(struct nmt_codec *codec, void *element, G_GNUC_UNUSED const void *context)
{
    struct nmt_exits_info *exits = element;

    nmt_codec_string(codec, &exits->comm);
    nmt_codec_u64(codec, &exits->count);
    nmt_codec_u64(codec, &exits->oom_kills);
    nmt_codec_u64(codec, &exits->peak_rss);
    nmt_codec_u64(codec, &exits->allocations);
    nmt_codec_u64(codec, &exits->allocated_bytes);
}

static void code_kernel(struct nmt_codec *codec, struct nmt_kernel_info *kernel)
{
    uint64_t *fields[] = {&kernel->age,     &kernel->vm_size,          &kernel->rss,
                          &kernel->swap,    &kernel->transparent_huge, &kernel->hugetlb,
                          &kernel->threads, &kernel->cgroup_usage,     &kernel->cgroup_limit,
                          &kernel->pss};

    nmt_codec_bool(codec, &kernel->known);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        nmt_codec_u64(codec, fields[i]);
    nmt_codec_optional_string(codec, &kernel->cgroup);
}

static void code_heap(struct nmt_codec *codec, struct nmt_heap_info *heap)
{
    uint64_t *fields[] = {&heap->arenas, &heap->in_use, &heap->free_bytes, &heap->free_resident,
                          &heap->mmapped};

    nmt_codec_enum(codec, &heap->state, NMT_HEAP_STATE_COUNT);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        nmt_codec_u64(codec, fields[i]);
}

static void code_jvm(struct nmt_codec *codec, struct nmt_jvm_info *jvm)
{
    nmt_codec_optional_string(codec, &jvm->version);
    nmt_codec_u64(codec, &jvm->undecided);
    nmt_codec_u64(codec, &jvm->repeated);
}

/* Each table comes after those that it refers to. */
static void code_process(struct nmt_codec *codec, struct nmt_process_info *process)
{
    codec->strings = process->strings;
    nmt_codec_u32(codec, &process->pid, INT32_MAX);
    nmt_codec_string(codec, &process->comm);
    nmt_codec_string(codec, &process->cmdline);
    nmt_codec_u64(codec, &process->began);
    nmt_codec_u64(codec, &process->grown);
    nmt_codec_bool(codec, &process->exited);
    nmt_codec_bool(codec, &process->oom_killed);
    nmt_codec_bool(codec, &process->exact);
    nmt_codec_bool(codec, &process->has_start);
    nmt_codec_u64(codec, &process->lost_events);
    nmt_codec_u64(codec, &process->lost_stacks);
    code_usage(codec, &process->total);
    code_kernel(codec, &process->kernel);
    code_heap(codec, &process->heap);
    code_jvm(codec, &process->jvm);
    nmt_codec_array(codec, process->warnings, code_text, process);
    nmt_codec_array(codec, process->allocators, code_text, process);
    nmt_codec_array(codec, process->modules, code_module, process);
    nmt_codec_array(codec, process->frames, code_frame, process);
    nmt_codec_array(codec, process->stack_frames, code_stack_frame, process);
    nmt_codec_array(codec, process->categories, code_category, process);
    nmt_codec_array(codec, process->sites, code_site, process);
    nmt_codec_array(codec, process->parts, code_part, process);
    nmt_codec_array(codec, process->regions, code_region, process);
    nmt_codec_array(codec, process->threads, code_group, process);
    nmt_codec_array(codec, process->sizes, code_group, process);
    nmt_codec_array(codec, process->arenas, code_group, process);
    nmt_codec_array(codec, process->outside_nmt, code_group, process);
    nmt_codec_array(codec, process->timeline.rows, code_group, process);
    nmt_codec_array(codec, process->timeline.intervals, code_interval, process);
    nmt_codec_array(codec, process->timeline.events, code_timed, process);
}

uint32_t nmt_version_1_figures(enum nmt_level level)
{
    static const uint32_t figures[NMT_LEVEL_COUNT] = {
        [NMT_LEVEL_DETAIL] = NMT_FIGURE_HISTORY | NMT_FIGURE_BLOCKS | NMT_FIGURE_SITES,
        [NMT_LEVEL_SUMMARY] = NMT_FIGURE_HISTORY | NMT_FIGURE_BLOCKS,
        [NMT_LEVEL_PAGES] = NMT_FIGURE_HISTORY | NMT_FIGURE_SITES | NMT_FIGURE_TOUCHES};

    return figures[level];
}

void nmt_layout_code(struct nmt_codec *codec, struct nmt_snapshot *snapshot)
{
    uint32_t count = snapshot->processes->len;

    codec->strings = snapshot->strings;
    nmt_codec_enum(codec, &snapshot->level, NMT_LEVEL_COUNT);
    if (!codec->output)
        snapshot->figures = nmt_version_1_figures(snapshot->level);
    nmt_codec_bool(codec, &snapshot->is_system);
    nmt_codec_i64(codec, &snapshot->started);
    nmt_codec_i64(codec, &snapshot->time);
    nmt_codec_u64(codec, &snapshot->duration);
    nmt_codec_string(codec, &snapshot->host);
    nmt_codec_string(codec, &snapshot->kernel);
    nmt_codec_array(codec, snapshot->exits, code_exits, NULL);
    nmt_codec_u32(codec, &count, MAX_PROCESSES);
    nmt_codec_claim(codec, (uint64_t)count * EMPTY_PROCESS_BYTES);
    for (uint32_t i = 0; i < count && !codec->failed; i++) {
        if (!codec->output)
            g_ptr_array_add(snapshot->processes, nmt_process_info_new());
        code_process(codec, snapshot->processes->pdata[i]);
    }
}
