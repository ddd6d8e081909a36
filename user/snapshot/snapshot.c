#include "snapshot/snapshot.h"

#define STRING_CHUNK_BYTES 4096

struct nmt_snapshot *nmt_snapshot_new(void)
{
    struct nmt_snapshot *snapshot = g_atomic_rc_box_new0(struct nmt_snapshot);

    nmt_schema_init(&nmt_snapshot_schema, snapshot);
    snapshot->processes = g_ptr_array_new_with_free_func((GDestroyNotify)nmt_process_info_unref);
    snapshot->strings = g_string_chunk_new(STRING_CHUNK_BYTES);
    return snapshot;
}

struct nmt_snapshot *nmt_snapshot_ref(struct nmt_snapshot *snapshot)
{
    return g_atomic_rc_box_acquire(snapshot);
}

static void clear_snapshot(void *data)
{
    struct nmt_snapshot *snapshot = data;

    g_ptr_array_unref(snapshot->processes);
    nmt_schema_clear(&nmt_snapshot_schema, snapshot);
    g_string_chunk_free(snapshot->strings);
}

void nmt_snapshot_free(struct nmt_snapshot *snapshot)
{
    if (snapshot)
        g_atomic_rc_box_release_full(snapshot, clear_snapshot);
}

struct nmt_snapshot *nmt_snapshot_narrow(const struct nmt_snapshot *snapshot, pid_t pid)
{
    struct nmt_snapshot *part = nmt_snapshot_new();
    struct nmt_snapshot copy = *snapshot;

    copy.processes = part->processes;
    copy.exits = part->exits;
    copy.cgroups = part->cgroups;
    copy.strings = part->strings;
    copy.level_name = nmt_snapshot_string(copy.strings, copy.level_name);
    copy.host = nmt_snapshot_string(copy.strings, copy.host);
    copy.kernel = nmt_snapshot_string(copy.strings, copy.kernel);
    *part = copy;
    for (guint i = 0; i < snapshot->processes->len; i++) {
        struct nmt_process_info *process = snapshot->processes->pdata[i];

        if (!pid || process->pid == (uint32_t)pid)
            g_ptr_array_add(part->processes, nmt_process_info_ref(process));
    }
    for (guint i = 0; !pid && i < snapshot->exits->len; i++) {
        struct nmt_exits_info exits = g_array_index(snapshot->exits, struct nmt_exits_info, i);

        exits.comm = nmt_snapshot_string(part->strings, exits.comm);
        g_array_append_val(part->exits, exits);
    }
    for (guint i = 0; i < snapshot->cgroups->len; i++)
        nmt_cgroup_copy(part->cgroups, part->strings, nmt_cgroup_at(snapshot->cgroups, i));
    return part;
}

struct nmt_process_info *nmt_process_info_new(void)
{
    struct nmt_process_info *process = g_atomic_rc_box_new0(struct nmt_process_info);

    nmt_schema_init(&nmt_process_schema, process);
    process->strings = g_string_chunk_new(STRING_CHUNK_BYTES);
    return process;
}

struct nmt_process_info *nmt_process_info_ref(struct nmt_process_info *process)
{
    return g_atomic_rc_box_acquire(process);
}

static void clear_process(void *data)
{
    struct nmt_process_info *process = data;

    nmt_schema_clear(&nmt_process_schema, process);
    g_string_chunk_free(process->strings);
}

void nmt_process_info_unref(struct nmt_process_info *process)
{
    g_atomic_rc_box_release_full(process, clear_process);
}

const struct nmt_usage *nmt_process_fixed_usage(const struct nmt_process_info *process,
                                                enum nmt_category category)
{
    static const struct nmt_usage nothing;

    for (guint i = 0; i < process->categories->len; i++)
        if (g_str_equal(nmt_process_category(process, i)->name, nmt_category_names[category]))
            return &nmt_process_category(process, i)->usage;
    return &nothing;
}

const struct nmt_heap_info *nmt_process_heaps(const struct nmt_process_info *process, size_t *count)
{
    *count = process->heaps->len
                 ? process->heaps->len
                 : process->heap.allocator && process->heap.state != NMT_HEAP_UNKNOWN;
    return process->heaps->len ? (const struct nmt_heap_info *)process->heaps->data
                               : &process->heap;
}

const struct nmt_heap_info *nmt_process_heap_of(const struct nmt_process_info *process,
                                                const char *allocator)
{
    size_t count;
    const struct nmt_heap_info *heaps = nmt_process_heaps(process, &count);

    for (size_t i = 0; i < count; i++)
        if (g_str_equal(heaps[i].allocator, allocator))
            return &heaps[i];
    return NULL;
}

struct nmt_usage nmt_process_stack_usage(const struct nmt_process_info *process)
{
    struct nmt_usage usage = {0};

    for (guint i = 0; i < process->regions->len; i++) {
        const struct nmt_region_info *region =
            &g_array_index(process->regions, struct nmt_region_info, i);

        if (region->kind == NMT_MAPPING_STACK) {
            usage.mmap.reserved += region->end - region->start;
            usage.mmap.committed += region->committed;
            usage.resident += region->resident;
        }
    }
    return usage;
}

const struct nmt_section_info *nmt_process_section(const struct nmt_process_info *process,
                                                   const char *runtime)
{
    const struct nmt_section_info *sections = (const void *)process->sections->data;

    for (guint i = 0; i < process->sections->len; i++)
        if (g_str_equal(sections[i].runtime, runtime))
            return &sections[i];
    return NULL;
}

const GArray *nmt_section_table(const struct nmt_section_info *section, const char *name)
{
    for (guint i = 0; section && i < section->tables->len; i++)
        if (g_str_equal(g_array_index(section->tables, struct nmt_table_info, i).name, name))
            return g_array_index(section->tables, struct nmt_table_info, i).rows;
    return NULL;
}

struct nmt_section_info *nmt_process_add_section(struct nmt_process_info *process,
                                                 const char *runtime, const char *version)
{
    struct nmt_section_info *section = nmt_schema_append(&nmt_section_schema, process->sections);

    section->runtime = runtime;
    section->version = nmt_snapshot_string(process->strings, version ? version : "");
    return section;
}

GArray *nmt_section_add_table(struct nmt_section_info *section, const char *name)
{
    struct nmt_table_info *table = nmt_schema_append(&nmt_table_schema, section->tables);

    table->name = name;
    return table->rows;
}

void nmt_process_info_warn(struct nmt_process_info *process, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const char *kept = nmt_snapshot_string(process->strings, text);
    for (guint i = 0; i < process->warnings->len; i++)
        if (g_str_equal(g_array_index(process->warnings, const char *, i), kept))
            return;
    g_array_append_val(process->warnings, kept);
}
