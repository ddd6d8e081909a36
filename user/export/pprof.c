#include "export/exports.h"
#include "export/holder_stacks.h"
#include "export/pprof_profile.h"
#include "export/stacks.h"
#include "snapshot/staleness.h"

#define GO_COLUMNS 4
#define MOST_LABELS 5

struct column {
    enum nmt_weight weight;
    const char *name;
    const char *unit;
};

struct writer {
    struct nmt_profile *profile;
    struct column columns[GO_COLUMNS + 1];
    size_t column_count;
    bool names_processes;
};

/* One process of one snapshot. */
struct source {
    const struct writer *writer;
    const struct nmt_process_info *process;
    enum nmt_side side;
    uint64_t *mappings;  /* by module ref */
    uint64_t *locations; /* by the index of their innermost frame; 0 until one is needed */
};

static void add_comment(const struct writer *writer, char *text)
{
    int64_t index = nmt_profile_text(writer->profile, text);

    nmt_profile_add(writer->profile,
                    NMT_PPROF(Profile, profile, .n_comment_texts = 1, .comment_texts = &index));
    g_free(text);
}

/* Go's four columns, and a fifth for a weight that is none of them. */
static struct writer begin(const struct nmt_snapshot *snapshot, enum nmt_weight asked,
                           enum nmt_weight weight)
{
    enum nmt_weight in_use = asked == NMT_WEIGHT_USUAL ? weight : NMT_WEIGHT_MALLOC;
    struct writer writer = {nmt_profile_new(),
                            {{NMT_WEIGHT_ALLOCATIONS, "alloc_objects", "count"},
                             {NMT_WEIGHT_ALLOCATED, "alloc_space", "bytes"},
                             {NMT_WEIGHT_COUNT, "inuse_objects", "count"},
                             {in_use, "inuse_space", "bytes"},
                             {weight, nmt_weight_names[weight], "bytes"}},
                            GO_COLUMNS,
                            nmt_export_names_processes(snapshot)};
    size_t chosen = 0;

    while (writer.columns[chosen].weight != weight)
        chosen++;
    writer.column_count += chosen == GO_COLUMNS;
    for (size_t i = 0; i < writer.column_count; i++) {
        int64_t name = nmt_profile_text(writer.profile, writer.columns[i].name);
        NmtPprof__Column *column =
            NMT_PPROF(Column, column, .name_text = name,
                      .unit_text = nmt_profile_text(writer.profile, writer.columns[i].unit));

        nmt_profile_add(writer.profile,
                        NMT_PPROF(Profile, profile, .n_columns = 1, .columns = &column,
                                  .default_column_text = i == chosen ? name : 0));
    }
    /* As in Go's heap profiles there is no duration, which pprof would divide the sizes by. */
    nmt_profile_add(writer.profile,
                    NMT_PPROF(Profile, profile,
                              .epoch_nanoseconds = (int64_t)((uint64_t)snapshot->time * 1000)));
    add_comment(&writer,
                g_strdup_printf(
                    "nmtrace on %s, level %s%s", snapshot->host, nmt_snapshot_level_name(snapshot),
                    in_use == NMT_WEIGHT_RESIDENT ? ": inuse_space is resident bytes" : ""));
    return writer;
}

/* The frames are all named here, so pprof need not look for the binaries. */
static uint64_t add_mapping(struct nmt_profile *profile, const struct nmt_module_info *module,
                            uint64_t end)
{
    return nmt_profile_mapping(
        profile, NMT_PPROF(Mapping, mapping, .start = module->bias, .end = end,
                           .path_text = nmt_profile_text(profile, module->path),
                           .build_id_text = nmt_profile_text(profile, module->build_id),
                           .has_functions = true, .has_files = true, .has_lines = true,
                           .has_inlines = true));
}

static uint64_t *add_mappings(struct nmt_profile *profile, const struct nmt_process_info *process)
{
    g_autofree uint64_t *ends = g_new0(uint64_t, process->modules->len + 1);
    uint64_t *ids = g_new0(uint64_t, process->modules->len + 1);

    for (guint i = 0; i < process->frames->len; i++) {
        const struct nmt_frame_info *frame =
            &g_array_index(process->frames, struct nmt_frame_info, i);

        ends[frame->module_ref] = MAX(ends[frame->module_ref], frame->address + 1);
    }
    for (guint ref = 1; ref <= process->modules->len; ref++) {
        const struct nmt_module_info *module = nmt_process_module(process, ref);

        if (ends[ref] || ref == 1)
            ids[ref] = add_mapping(profile, module, MAX(ends[ref], module->bias + 1));
    }
    /* pprof takes the first mapping for the program, and complains if there is none. */
    if (!process->modules->len)
        add_mapping(profile, &(struct nmt_module_info){.path = process->comm}, 1);
    return ids;
}

/* `count` frames from `depth` outward share an address: all but the last are inlined. */
static uint64_t add_location(const struct source *source, const struct nmt_site_info *site,
                             uint32_t depth, uint32_t count)
{
    struct nmt_profile *profile = source->writer->profile;
    const struct nmt_frame_info *first = nmt_site_frame(source->process, site, depth);
    g_autofree NmtPprof__Line *lines = g_new(NmtPprof__Line, count);
    g_autofree NmtPprof__Line **pointers = g_new(NmtPprof__Line *, count);

    for (uint32_t i = 0; i < count; i++) {
        const struct nmt_frame_info *frame = nmt_site_frame(source->process, site, depth + i);
        g_autofree char *name = nmt_stacks_frame_name(source->process, frame);

        lines[i] = *NMT_PPROF(Line, line, .number = frame->line,
                              .function = nmt_profile_function(profile, name, frame->file));
        pointers[i] = &lines[i];
    }
    return nmt_profile_location(
        profile, NMT_PPROF(Location, location, .mapping = source->mappings[first->module_ref],
                           .address = first->address, .n_lines = count, .lines = pointers));
}

static GArray *locate(const struct source *source, const struct nmt_site_info *site)
{
    GArray *ids = g_array_sized_new(FALSE, FALSE, sizeof(uint64_t), site->frame_count + 2);
    struct nmt_profile *profile = source->writer->profile;

    for (uint32_t depth = 0, count = 1; depth < site->frame_count; depth += count, count = 1) {
        uint64_t *id = &source->locations[nmt_site_frame_index(source->process, site, depth)];

        while (depth + count < site->frame_count &&
               nmt_site_frame(source->process, site, depth + count - 1)->inlined)
            count++;
        if (!*id)
            *id = add_location(source, site, depth, count);
        g_array_append_vals(ids, id, 1);
    }
    if (!site->frame_count) {
        g_autofree char *category = nmt_stacks_category_name(source->process, site);

        g_array_append_vals(ids, &(uint64_t){nmt_profile_marker(profile, category)}, 1);
    }
    if (nmt_stacks_ending(site))
        g_array_append_vals(ids, &(uint64_t){nmt_profile_marker(profile, nmt_stacks_ending(site))},
                            1);
    return ids;
}

static size_t set_labels(const struct source *source, const struct nmt_site_info *site,
                         NmtPprof__Label *labels, NmtPprof__Label **pointers)
{
    const struct nmt_process_info *process = source->process;
    struct nmt_profile *profile = source->writer->profile;
    bool is_named = source->writer->names_processes;
    char pid[16];
    const char *const texts[MOST_LABELS][2] = {
        {"category", nmt_process_category(process, site->category)->name},
        {"pid", is_named ? pid : NULL},
        {"comm", is_named ? process->comm : NULL},
        {"state", !is_named         ? NULL
                  : process->exited ? "exited"
                                    : "running"},
        /* With this, pprof gives percentages of the old total, as under -diff_base. */
        {"pprof::base", source->side == NMT_OLD ? "true" : NULL}};
    size_t count = 0;

    snprintf(pid, sizeof(pid), "%u", process->pid);
    for (size_t i = 0; i < MOST_LABELS; i++) {
        if (!texts[i][1])
            continue;
        labels[count] =
            *NMT_PPROF(Label, label, .name_text = nmt_profile_text(profile, texts[i][0]),
                       .value_text = nmt_profile_text(profile, texts[i][1]));
        pointers[count] = &labels[count];
        count++;
    }
    return count;
}

/* A runtime's own profile keeps its figures, so that this one equals it. */
static uint64_t value_of(const struct writer *writer, size_t column,
                         const struct nmt_site_info *site)
{
    const uint64_t profiled[GO_COLUMNS] = {site->profile_allocations, site->profile_allocated_bytes,
                                           site->profile_count, site->profile_bytes};

    return site->profile_allocations && column < GO_COLUMNS
               ? profiled[column]
               : nmt_weight_of(writer->columns[column].weight, &site->usage);
}

static void add_sample(const struct source *source, const struct nmt_site_info *site)
{
    const struct writer *writer = source->writer;
    int64_t values[GO_COLUMNS + 1];
    bool weighs = false;

    for (size_t i = 0; i < writer->column_count; i++) {
        uint64_t value = value_of(writer, i, site);

        values[i] = (int64_t)(source->side == NMT_OLD ? -value : value);
        weighs |= value != 0;
    }
    if (!weighs)
        return;

    g_autoptr(GArray) locations = locate(source, site);
    NmtPprof__Label labels[MOST_LABELS];
    NmtPprof__Label *pointers[MOST_LABELS];
    NmtPprof__Sample *sample = NMT_PPROF(
        Sample, sample, .n_locations = locations->len, .locations = (void *)locations->data,
        .n_values = writer->column_count, .values = values,
        .n_labels = set_labels(source, site, labels, pointers), .labels = pointers);
    nmt_profile_add(writer->profile,
                    NMT_PPROF(Profile, profile, .n_samples = 1, .samples = &sample));
}

static void add_warning(const struct writer *writer, const struct nmt_process_info *process,
                        const char *warning)
{
    add_comment(writer, g_strdup_printf("%s (%u): %s", process->comm, process->pid, warning));
}

static void add_process(const struct writer *writer, const struct nmt_snapshot *snapshot,
                        const struct nmt_process_info *process, enum nmt_side side)
{
    g_autoptr(GArray) sites = nmt_stacks_sites(process);
    g_autofree uint64_t *mappings = add_mappings(writer->profile, process);
    g_autofree uint64_t *locations = g_new0(uint64_t, process->frames->len + 1);
    struct source source = {writer, process, side, mappings, locations};

    for (guint i = 0; i < sites->len; i++)
        add_sample(&source, &g_array_index(sites, struct nmt_site_info, i));
    if (!process->exact)
        add_warning(writer, process, side == NMT_OLD ? "old figures are inexact" : "inexact");
    if (!nmt_export_has_malloc(snapshot, process))
        add_warning(writer, process, "malloc was not measured");
}

static void write_report(FILE *stream, const struct nmt_snapshot *snapshot,
                         const struct nmt_report_options *options)
{
    struct writer writer =
        begin(snapshot, options->weight, nmt_weight_resolve(options->weight, snapshot));

    for (guint i = 0; i < snapshot->processes->len; i++) {
        const struct nmt_process_info *process = snapshot->processes->pdata[i];
        g_autofree char *stale = nmt_process_stale_notice(process);

        add_process(&writer, snapshot, process, NMT_NEW);
        if (stale)
            add_warning(&writer, process, stale);
        for (guint index = 0; index < process->warnings->len; index++)
            add_warning(&writer, process, g_array_index(process->warnings, const char *, index));
    }
    nmt_profile_finish(writer.profile, stream);
}

/* Both sides whole, the old one negative. pprof adds them up by function. */
static void write_diff(FILE *stream, const struct nmt_diff *diff,
                       const struct nmt_report_options *options)
{
    struct writer writer = begin(diff->sides[NMT_NEW], options->weight,
                                 nmt_weight_resolve_diff(options->weight, diff));

    writer.names_processes |= nmt_export_names_processes(diff->sides[NMT_OLD]);
    for (guint i = 0; i < diff->processes->len; i++) {
        const struct nmt_process_diff *process =
            &g_array_index(diff->processes, struct nmt_process_diff, i);
        g_auto(GStrv) warnings = nmt_diff_warnings(diff, process);

        for (enum nmt_side side = NMT_OLD; side < NMT_SIDES; side++)
            if (process->sides[side])
                add_process(&writer, diff->sides[side], process->sides[side], side);
        for (char **warning = warnings; *warning; warning++)
            add_warning(&writer, nmt_diff_process(process), *warning);
    }
    nmt_profile_finish(writer.profile, stream);
}

void nmt_pprof_report(FILE *stream, const struct nmt_snapshot *snapshot,
                      const struct nmt_report_options *options)
{
    nmt_holder_stacks_report(write_report, stream, snapshot, options);
}

void nmt_pprof_diff(FILE *stream, const struct nmt_diff *diff,
                    const struct nmt_report_options *options)
{
    nmt_holder_stacks_diff(write_diff, stream, diff, options);
}
