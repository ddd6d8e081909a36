#include "snapshot/merge.h"

#include <inttypes.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "snapshot/system.h"

/* Shared among the processes. Past it, neighbouring intervals become one. */
#define MAX_INTERVALS 100000
#define MIN_INTERVALS_EACH 100

struct subject {
    struct nmt_process_info *process;
    GHashTable *refs; /* of the modules, frames and stacks that events brought, by their text */
    uint64_t updated; /* when its usage is from, if that is later than the tables */
    bool has_ticks;
};

struct nmt_merge {
    struct nmt_snapshot *snapshot;
    uint64_t tables_from;
    GHashTable *subjects; /* by identity */
};

static char *identity_of(const struct nmt_process_info *process)
{
    return g_strdup_printf("%u %" PRIu64, process->pid, process->began);
}

static void free_subject(void *data)
{
    g_hash_table_unref(((struct subject *)data)->refs);
    g_free(data);
}

static struct subject *add_subject(struct nmt_merge *merge, struct nmt_process_info *process)
{
    struct subject *subject = g_new(struct subject, 1);

    *subject = (struct subject){
        process, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), 0, false};
    g_hash_table_insert(merge->subjects, identity_of(process), subject);
    return subject;
}

struct nmt_merge *nmt_merge_begin(struct nmt_snapshot *tables)
{
    struct nmt_merge *merge = g_new(struct nmt_merge, 1);

    *merge =
        (struct nmt_merge){tables, tables->duration,
                           g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_subject)};
    for (guint i = 0; i < tables->processes->len; i++)
        add_subject(merge, tables->processes->pdata[i]);
    return merge;
}

/* It began after the tables were written. After an exec, it takes the old program's place. */
static struct subject *add_newcomer(struct nmt_merge *merge, const struct nmt_process_info *seen)
{
    GPtrArray *processes = merge->snapshot->processes;
    struct nmt_process_info *process = nmt_process_info_new();
    guint place = processes->len;

    process->pid = seen->pid;
    process->began = seen->began;
    for (guint i = 0; i < processes->len && place == processes->len; i++)
        if (((const struct nmt_process_info *)processes->pdata[i])->pid == seen->pid &&
            !((const struct nmt_process_info *)processes->pdata[i])->exited)
            place = i;
    if (place < processes->len) {
        g_autofree char *identity = identity_of(processes->pdata[place]);

        g_hash_table_remove(merge->subjects, identity);
        g_ptr_array_remove_index(processes, place);
    }
    g_ptr_array_insert(processes, (int)place, process);
    return add_subject(merge, process);
}

/* Takes over `key`. Appends `element` to `table` unless it is there; returns its index. */
static uint32_t intern(struct subject *subject, char *key, GArray *table, const void *elements,
                       guint count)
{
    void *index;

    if (!g_hash_table_lookup_extended(subject->refs, key, NULL, &index)) {
        index = GUINT_TO_POINTER(table->len);
        g_array_append_vals(table, elements, count);
    }
    g_hash_table_insert(subject->refs, key, index);
    return GPOINTER_TO_UINT(index);
}

static uint32_t import_module(struct subject *subject, const struct nmt_module_info *module)
{
    struct nmt_process_info *process = subject->process;
    struct nmt_module_info copy = {nmt_snapshot_string(process->strings, module->path),
                                   nmt_snapshot_string(process->strings, module->name),
                                   nmt_snapshot_string(process->strings, module->build_id),
                                   module->bias};

    for (guint ref = 1; ref <= process->modules->len; ref++)
        if (nmt_process_module(process, ref)->bias == copy.bias &&
            g_str_equal(nmt_process_module(process, ref)->path, copy.path))
            return ref;
    return g_array_append_val(process->modules, copy)->len;
}

static uint32_t import_frame(struct subject *subject, const struct nmt_process_info *source,
                             struct nmt_frame_info frame)
{
    GStringChunk *strings = subject->process->strings;

    frame.function = nmt_snapshot_string(strings, frame.function);
    frame.file = nmt_snapshot_string(strings, frame.file);
    if (frame.module_ref)
        frame.module_ref = import_module(subject, nmt_process_module(source, frame.module_ref));
    return intern(subject,
                  g_strdup_printf("frame %" PRIx64 " %u %u %p", frame.address, frame.module_ref,
                                  frame.line, frame.function),
                  subject->process->frames, &frame, 1);
}

static void import_events(struct subject *subject, const struct nmt_process_info *source)
{
    struct nmt_process_info *process = subject->process;
    g_autofree uint32_t *imported = g_new(uint32_t, source->frames->len + 1);

    for (guint i = 0; i < source->frames->len; i++)
        imported[i] =
            import_frame(subject, source, g_array_index(source->frames, struct nmt_frame_info, i));
    for (guint i = 0; i < source->timeline.events->len; i++) {
        struct nmt_timed_info event =
            g_array_index(source->timeline.events, struct nmt_timed_info, i);
        g_autofree uint32_t *stack = g_new(uint32_t, event.frame_count + 1);

        for (uint32_t depth = 0; depth < event.frame_count; depth++)
            stack[depth] =
                imported[g_array_index(source->stack_frames, uint32_t, event.first_frame + depth)];
        event.first_frame = intern(
            subject, g_base64_encode((const uint8_t *)stack, event.frame_count * sizeof(*stack)),
            process->stack_frames, stack, event.frame_count);
        event.call = nmt_snapshot_string(process->strings, event.call);
        event.thread = nmt_snapshot_string(process->strings, event.thread);
        event.category = nmt_snapshot_string(process->strings, event.category);
        g_array_append_val(process->timeline.events, event);
    }
}

static void update_usage(struct nmt_usage *usage, const struct nmt_usage *later)
{
    struct nmt_usage earlier = *usage;

    *usage = *later;
    nmt_usage_keep_peaks(usage, &earlier);
    usage->at_peak = earlier.at_peak;
}

static void update_categories(struct nmt_process_info *process, const struct nmt_timeline *timeline,
                              const struct nmt_interval_info *interval)
{
    g_autoptr(GHashTable) refs = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < process->categories->len; i++) {
        struct nmt_category_info *category =
            &g_array_index(process->categories, struct nmt_category_info, i);

        update_usage(&category->usage, &(struct nmt_usage){0});
        g_hash_table_insert(refs, (void *)category->name, GUINT_TO_POINTER(i + 1));
    }
    /* In a report the rows add up to the total. */
    process->total.resident = 0;
    for (uint32_t i = 0; i < interval->row_count; i++) {
        const struct nmt_group_info *row = nmt_interval_row(timeline, interval, i);
        struct nmt_category_info added = {.name = nmt_snapshot_string(process->strings, row->name)};
        guint ref = GPOINTER_TO_UINT(g_hash_table_lookup(refs, row->name));

        if (!ref)
            ref = g_array_append_val(process->categories, added)->len;
        update_usage(&g_array_index(process->categories, struct nmt_category_info, ref - 1).usage,
                     &row->usage);
        process->total.resident += row->usage.resident;
    }
}

static void update(struct subject *subject, const struct nmt_process_info *seen)
{
    struct nmt_process_info *process = subject->process;

    process->comm = nmt_snapshot_string(process->strings, seen->comm);
    process->grown = seen->grown;
    process->exited = seen->exited;
    process->oom_killed = seen->oom_killed;
    process->exact = seen->exact;
    process->lost_events = seen->lost_events;
    process->lost_stacks = seen->lost_stacks;
    process->kernel = seen->kernel;
    process->kernel.cgroup = nmt_snapshot_string(process->strings, seen->kernel.cgroup);
    if (seen->warnings->len)
        g_array_set_size(process->warnings, 0);
    for (guint i = 0; i < seen->warnings->len; i++)
        nmt_process_info_warn(process, "%s", g_array_index(seen->warnings, const char *, i));
    for (guint i = 0; i < seen->timeline.intervals->len; i++) {
        const struct nmt_interval_info *interval = nmt_timeline_interval(&seen->timeline, i);

        update_usage(&process->total, &interval->total);
        update_categories(process, &seen->timeline, interval);
        subject->updated = MAX(interval->end, 1);
    }
}

static void add_intervals(const struct nmt_merge *merge, struct nmt_process_info *process,
                          const struct nmt_timeline *source)
{
    struct nmt_timeline *timeline = &process->timeline;
    guint most = MAX(MAX_INTERVALS / merge->snapshot->processes->len, MIN_INTERVALS_EACH);

    for (guint i = 0; i < source->intervals->len; i++)
        if (!timeline->intervals->len ||
            nmt_timeline_interval(source, i)->end >=
                nmt_timeline_interval(timeline, timeline->intervals->len - 1)->end)
            nmt_timeline_copy(timeline, process->strings, source, i);
    if (timeline->intervals->len > most)
        nmt_timeline_thin(timeline, most / 2);
}

void nmt_merge_tick(struct nmt_merge *merge, const struct nmt_snapshot *tick, unsigned parts)
{
    if (parts & NMT_MERGE_USAGE) {
        merge->snapshot->level = tick->level;
        merge->snapshot->level_name =
            nmt_snapshot_string(merge->snapshot->strings, tick->level_name);
        merge->snapshot->figures = tick->figures;
        merge->snapshot->time = tick->time;
        merge->snapshot->duration = tick->duration;
    }
    for (guint i = 0; i < tick->processes->len; i++) {
        const struct nmt_process_info *seen = tick->processes->pdata[i];
        g_autofree char *identity = identity_of(seen);
        struct subject *subject = g_hash_table_lookup(merge->subjects, identity);

        if (!subject && !(parts & NMT_MERGE_USAGE))
            continue;
        if (!subject)
            subject = add_newcomer(merge, seen);
        /* The tables of one that had exited come with a coarser timeline of their own. */
        if (!subject->has_ticks) {
            nmt_timeline_clear(&subject->process->timeline);
            subject->process->timeline = nmt_timeline_new();
        }
        subject->has_ticks = true;
        add_intervals(merge, subject->process, &seen->timeline);
        if (parts & NMT_MERGE_EVENTS)
            import_events(subject, seen);
        /* Tables of one that had exited are final, although its last tick may come after them. */
        if (parts & NMT_MERGE_USAGE && !subject->process->exited)
            update(subject, seen);
    }
}

void nmt_merge_end(struct nmt_merge *merge)
{
    g_autoptr(GList) subjects = g_hash_table_get_values(merge->subjects);

    for (const GList *next = subjects; next; next = next->next) {
        const struct subject *subject = next->data;
        struct nmt_process_info *process = subject->process;

        if (!subject->updated)
            continue;
        if (process->lost_events)
            nmt_process_info_warn(process,
                                  "by then %" PRIu64
                                  " events were lost, so any figure may be too high or too low",
                                  process->lost_events);
        if (process->regions->len)
            nmt_process_info_warn(
                process,
                "totals and categories are as recorded at %.1f s; call sites, the map "
                "and the other figures are from %.1f s",
                nmt_clock_seconds(subject->updated), nmt_clock_seconds(merge->tables_from));
        else
            nmt_process_info_warn(process, "its call sites and its map had not been recorded yet");
    }
    /* Ticks have no ledgers. */
    for (guint i = 0; i < merge->snapshot->cgroups->len; i++)
        g_array_index(merge->snapshot->cgroups, struct nmt_cgroup_info, i).age +=
            nmt_excess(merge->snapshot->duration, merge->tables_from);
    nmt_system_rank(merge->snapshot);
    g_hash_table_unref(merge->subjects);
    g_free(merge);
}
