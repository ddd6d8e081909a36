#include "snapshot/snapshot.h"

#define STRING_CHUNK_BYTES 4096

struct nmt_snapshot *nmt_snapshot_new(void)
{
    struct nmt_snapshot *snapshot = g_atomic_rc_box_new0(struct nmt_snapshot);

    snapshot->host = snapshot->kernel = "";
    snapshot->processes = g_ptr_array_new_with_free_func((GDestroyNotify)nmt_process_info_unref);
    snapshot->exits = g_array_new(FALSE, TRUE, sizeof(struct nmt_exits_info));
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
    g_array_unref(snapshot->exits);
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
    return part;
}

struct nmt_process_info *nmt_process_info_new(void)
{
    struct nmt_process_info *process = g_atomic_rc_box_new0(struct nmt_process_info);

    process->comm = process->cmdline = "";
    process->warnings = g_array_new(FALSE, TRUE, sizeof(const char *));
    process->allocators = g_array_new(FALSE, TRUE, sizeof(const char *));
    process->modules = g_array_new(FALSE, TRUE, sizeof(struct nmt_module_info));
    process->frames = g_array_new(FALSE, TRUE, sizeof(struct nmt_frame_info));
    process->stack_frames = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    process->categories = g_array_new(FALSE, TRUE, sizeof(struct nmt_category_info));
    process->sites = g_array_new(FALSE, TRUE, sizeof(struct nmt_site_info));
    process->parts = g_array_new(FALSE, TRUE, sizeof(struct nmt_part_info));
    process->regions = g_array_new(FALSE, TRUE, sizeof(struct nmt_region_info));
    process->threads = g_array_new(FALSE, TRUE, sizeof(struct nmt_group_info));
    process->sizes = g_array_new(FALSE, TRUE, sizeof(struct nmt_group_info));
    process->arenas = g_array_new(FALSE, TRUE, sizeof(struct nmt_group_info));
    process->outside_nmt = g_array_new(FALSE, TRUE, sizeof(struct nmt_group_info));
    process->timeline = nmt_timeline_new();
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
    GArray *tables[] = {process->warnings,   process->allocators,   process->modules,
                        process->frames,     process->stack_frames, process->categories,
                        process->sites,      process->parts,        process->regions,
                        process->threads,    process->sizes,        process->arenas,
                        process->outside_nmt};

    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_array_unref(tables[i]);
    nmt_timeline_clear(&process->timeline);
    g_string_chunk_free(process->strings);
}

void nmt_process_info_unref(struct nmt_process_info *process)
{
    g_atomic_rc_box_release_full(process, clear_process);
}

const char *nmt_snapshot_string(GStringChunk *strings, const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;

    return valid ? g_string_chunk_insert_const(strings, valid) : NULL;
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

struct nmt_usage nmt_process_outside_nmt(const struct nmt_process_info *process)
{
    struct nmt_usage sum = {0};

    for (guint i = 0; i < process->outside_nmt->len; i++)
        nmt_usage_add(&sum, &g_array_index(process->outside_nmt, struct nmt_group_info, i).usage,
                      +1);
    return sum;
}

const struct nmt_malloc_usage *nmt_process_arenas(const struct nmt_process_info *process,
                                                  const char *category)
{
    for (guint i = 0; i < process->arenas->len; i++) {
        const struct nmt_group_info *row =
            &g_array_index(process->arenas, struct nmt_group_info, i);

        if (g_str_equal(row->name, category))
            return &row->usage.malloc;
    }
    return NULL;
}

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
}

void nmt_process_info_warn(struct nmt_process_info *process, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const char *kept = nmt_snapshot_string(process->strings, text);
    g_array_append_val(process->warnings, kept);
}
