/* One process of a snapshot or a diff, in the public structs. */
#include "api/view.h"

#include <errno.h>

#include "api/boundary.h"
#include "diagnose/own_code.h"
#include "export/exports.h"

G_STATIC_ASSERT(NMTRACE_LEVEL_DETAIL + NMT_LEVEL_INSPECT == NMTRACE_LEVEL_INSPECT);
G_STATIC_ASSERT((int)NMTRACE_SITE_FAULT == NMT_SITE_FAULT && NMT_SITE_KIND_COUNT == 5);
G_STATIC_ASSERT((int)NMTRACE_TREND_CHURN == NMT_TREND_CHURN && NMT_TREND_COUNT == 3);

static struct nmtrace_usage publish(const struct nmt_usage *usage, uint32_t present)
{
    const struct nmt_malloc_usage *blocks = &usage->malloc;

    return (struct nmtrace_usage){
        nmt_usage_reserved(usage),
        nmt_usage_committed(usage),
        present & NMTRACE_RESIDENCY ? usage->resident : 0,
        {blocks->bytes, blocks->count, blocks->peak_bytes, blocks->peak_count, blocks->allocations,
         blocks->allocated_bytes},
        {usage->mmap.reserved, usage->mmap.committed, usage->mmap.peak_committed}};
}

static uint32_t parts_of(const struct nmtrace_snapshot *snapshot,
                         const struct nmt_process_info *process)
{
    uint32_t parts = snapshot->parts & NMTRACE_ALL;

    if (!process->kernel.known)
        parts &= ~(uint32_t)(NMTRACE_RESIDENCY | NMTRACE_THREAD_STACKS);
    if (!nmt_snapshot_has(snapshot->frozen, NMT_FIGURE_SITES))
        parts &= ~(uint32_t)NMTRACE_SITES;
    if (!process->timeline.intervals->len)
        parts &= ~(uint32_t)NMTRACE_TIMELINE;
    parts |= (process->census.is_taken ? NMTRACE_HEAP : 0) |
             (process->census.knows_lost ? NMTRACE_LOST : 0);
    return parts | (nmt_export_has_malloc(snapshot->frozen, process) ? NMTRACE_MALLOC : 0);
}

static struct nmtrace_view begin_view(const struct nmt_snapshot *snapshot,
                                      const struct nmt_process_info *process, uint32_t present)
{
    struct nmtrace_view view = {.storage = g_new0(struct nmtrace_view_storage, 1),
                                .present = present,
                                .level = NMTRACE_LEVEL_DETAIL + snapshot->level,
                                .pid = (pid_t)process->pid,
                                .exact = process->exact,
                                .exited = process->exited,
                                .oom_killed = process->oom_killed,
                                .comm = process->comm,
                                .cmdline = process->cmdline,
                                .time = snapshot->time,
                                .duration = snapshot->duration,
                                .began = process->began,
                                .reading_age = process->kernel.age,
                                .lost_events = process->lost_events,
                                .lost_stacks = process->lost_stacks,
                                .grown = process->grown,
                                .warning_count = process->warnings->len,
                                .warnings = (const char *const *)process->warnings->data};

    view.storage->process = process;
    g_mutex_init(&view.storage->lock);
    view.storage->own_codes =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)nmt_own_code_free);
    view.storage->categories = g_ptr_array_new_with_free_func(g_free);
    if (present & NMTRACE_THREAD_STACKS) {
        struct nmt_usage stacks = nmt_process_stack_usage(process);

        view.thread_count = process->kernel.threads;
        view.thread_stacks.reserved = stacks.mmap.reserved;
        view.thread_stacks.committed = stacks.mmap.committed;
        view.thread_stacks.resident = stacks.resident;
    }
    return view;
}

static void add_category(struct nmtrace_view *view, const char *name, const struct nmt_usage *usage,
                         const struct nmt_usage *old)
{
    struct nmtrace_category category = {name, publish(usage, view->present),
                                        publish(old, view->present)};
    GPtrArray *categories = view->storage->categories;

    g_ptr_array_add(categories, g_memdup2(&category, sizeof(category)));
    view->categories = (const struct nmtrace_category *const *)categories->pdata;
    view->category_count = categories->len;
}

int nmtrace_snapshot_view(const struct nmtrace_snapshot *snapshot, size_t index,
                          struct nmtrace_view *view)
{
    if (!snapshot || !nmt_api_is_sized(view, NMT_VIEW_SIZE))
        return -EINVAL;
    if (index >= snapshot->frozen->processes->len)
        return -ERANGE;

    const struct nmt_process_info *process = snapshot->frozen->processes->pdata[index];
    struct nmtrace_view ours = begin_view(snapshot->frozen, process, parts_of(snapshot, process));
    ours.storage->snapshot = g_atomic_rc_box_acquire((void *)snapshot);
    ours.total = publish(&process->total, ours.present);
    for (guint i = 0; i < process->categories->len; i++) {
        const struct nmt_category_info *category = nmt_process_category(process, i);

        add_category(&ours, category->name, &category->usage, &(struct nmt_usage){0});
    }
    if (ours.present & NMTRACE_SITES) {
        ours.storage->sites = nmt_view_sites(process, snapshot->frozen->figures, false);
        ours.site_count = process->sites->len;
    }
    nmt_api_give(view, &ours, sizeof(ours));
    return 0;
}

int nmtrace_diff_view(const struct nmtrace_diff *diff, size_t index, struct nmtrace_view *view)
{
    if (!diff || !nmt_api_is_sized(view, NMT_VIEW_SIZE))
        return -EINVAL;
    if (index >= diff->changes->processes->len)
        return -ERANGE;

    const struct nmt_process_diff *changes =
        &g_array_index(diff->changes->processes, struct nmt_process_diff, index);
    uint32_t present =
        diff->parts | NMTRACE_MALLOC | (changes->groups ? NMTRACE_HEAP | NMTRACE_LOST : 0);
    bool exact = true;
    for (enum nmt_side side = NMT_OLD; side < NMT_SIDES; side++) {
        if (changes->sides[side]) {
            present &= parts_of(diff->sides[side], changes->sides[side]);
            exact &= changes->sides[side]->exact;
        }
    }
    struct nmtrace_view ours =
        begin_view(diff->sides[NMT_NEW]->frozen, nmt_diff_process(changes), present | NMTRACE_OLD);
    ours.storage->diff = g_atomic_rc_box_acquire((void *)diff);
    ours.exact = exact;
    ours.total = publish(&changes->total.usage[NMT_NEW], present);
    ours.old_total = publish(&changes->total.usage[NMT_OLD], present);
    for (guint i = 0; i < changes->categories->len; i++) {
        const struct nmt_change *row = &g_array_index(changes->categories, struct nmt_change, i);

        add_category(&ours, row->category, &row->usage[NMT_NEW], &row->usage[NMT_OLD]);
    }
    if (!diff->is_of_one_trace || !changes->sides[NMT_OLD] || !changes->sides[NMT_NEW]) {
        ours.storage->warnings = nmt_diff_warnings(diff->changes, changes);
        ours.warnings = (const char *const *)ours.storage->warnings;
        ours.warning_count = g_strv_length(ours.storage->warnings);
    }
    ours.storage->changed_groups = changes->groups;
    ours.storage->changed_sites = changes->sites;
    ours.site_count = present & NMTRACE_SITES ? changes->sites->len : 0;
    nmt_api_give(view, &ours, sizeof(ours));
    return 0;
}

void nmtrace_view_release(struct nmtrace_view *view)
{
    struct nmtrace_view_storage *storage =
        nmt_api_is_sized(view, NMT_VIEW_SIZE) ? view->storage : NULL;

    if (!storage)
        return;
    g_ptr_array_unref(storage->categories);
    g_clear_pointer(&storage->sites, g_ptr_array_unref);
    g_clear_pointer(&storage->causes, g_array_unref);
    g_hash_table_unref(storage->own_codes);
    g_mutex_clear(&storage->lock);
    g_strfreev(storage->warnings);
    nmtrace_snapshot_free(storage->snapshot);
    nmtrace_diff_free(storage->diff);
    g_free(storage);
    nmt_api_give(view, &(struct nmtrace_view){0}, sizeof(struct nmtrace_view));
}

static struct nmt_change site_at(const struct nmtrace_view_storage *storage, size_t index)
{
    if (storage->diff)
        return g_array_index(storage->changed_sites, struct nmt_change, index);

    const struct nmt_site_info *site = storage->sites->pdata[index];
    return (struct nmt_change){.usage[NMT_NEW] = site->usage,
                               .category =
                                   nmt_process_category(storage->process, site->category)->name,
                               .process = storage->process,
                               .site = site};
}

static size_t own_depth_of(struct nmtrace_view_storage *storage, const struct nmt_change *row)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&storage->lock);
    nmt_own_code_t *own = g_hash_table_lookup(storage->own_codes, row->process);

    if (!own)
        g_hash_table_insert(storage->own_codes, (void *)row->process,
                            own = nmt_own_code_new(row->process));
    return nmt_own_frame_of(own, row->site).depth;
}

int nmtrace_view_site(const struct nmtrace_view *view, size_t index, struct nmtrace_site *site)
{
    if (!nmt_api_is_sized(view, NMT_VIEW_SIZE) || !nmt_api_is_sized(site, NMT_SITE_SIZE))
        return -EINVAL;
    if (index >= view->site_count)
        return -ERANGE;

    struct nmt_change row = site_at(view->storage, index);
    struct nmtrace_site ours = {.source = {row.process, row.site},
                                .category = row.category,
                                .kind = row.site->kind,
                                .trend = row.site->trend,
                                .growth = row.site->growth,
                                .usage = publish(&row.usage[NMT_NEW], view->present),
                                .old_usage = publish(&row.usage[NMT_OLD], view->present),
                                .resident_error = row.site->resident_error,
                                .truncated = row.site->end != NMT_END_ENTRY,
                                .frame_count = row.site->frame_count,
                                .own_depth = own_depth_of(view->storage, &row),
                                .inferred_bytes = row.site->inferred_bytes};
    nmt_api_give(site, &ours, sizeof(ours));
    return 0;
}

int nmtrace_site_frame(const struct nmtrace_site *site, size_t depth, struct nmtrace_frame *frame)
{
    if (!nmt_api_is_sized(site, NMT_SITE_SIZE) || !nmt_api_is_sized(frame, NMT_FRAME_SIZE))
        return -EINVAL;
    if (depth >= site->frame_count)
        return -ERANGE;

    const struct nmt_process_info *process = site->source[0];
    const struct nmt_frame_info *info = nmt_site_frame(process, site->source[1], (uint32_t)depth);
    const struct nmt_module_info *module = nmt_process_module(process, info->module_ref);
    struct nmtrace_frame ours = {.address = info->address,
                                 .function = info->function,
                                 .module = module ? module->name : NULL,
                                 .file = info->file,
                                 .line = info->line,
                                 .inlined = info->inlined,
                                 .offset = info->function ? info->offset
                                           : module       ? info->address - module->bias
                                                          : 0};
    nmt_api_give(frame, &ours, sizeof(ours));
    return 0;
}

int nmtrace_site_field(const struct nmtrace_site *site, size_t index, struct nmtrace_field *field)
{
    if (!nmt_api_is_sized(site, NMT_SITE_SIZE) || !site->source[1] ||
        !nmt_api_is_sized(field, NMT_FIELD_SIZE))
        return -EINVAL;

    const struct nmt_site_info *info = site->source[1];
    NMT_FOR_FIELDS (next, &nmt_site_schema) {
        if (!next->shown_as || !nmt_field_applies(next, info) || index--)
            continue;

        struct nmtrace_field ours = {
            .name = next->shown_as,
            .text = nmt_field_text(next, info),
            .number = nmt_field_is_number(next) ? (int64_t)nmt_field_number(next, info) : 0};
        nmt_api_give(field, &ours, sizeof(ours));
        return 0;
    }
    return -ERANGE;
}
