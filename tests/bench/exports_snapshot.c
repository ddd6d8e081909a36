/*
 * Usage: exports-snapshot FILE SITES [GROUPS]
 * Saves what a large C++ service might leave: distinct stacks of 16 to 64 frames with long names,
 * and a recording of an hour, with a timed event for every tenth site. With GROUPS, it has ten
 * censuses of that many groups too.
 */
#include <stdio.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "snapshot/storage.h"

#define CATEGORIES 30
#define FRAMES 50000
#define INTERVALS 3600
#define CENSUSES 10
#define CODE_START 0x550000000000

static const char *kept(const struct nmt_process_info *process, char *text)
{
    const char *copy = nmt_snapshot_string(process->strings, text);

    g_free(text);
    return copy;
}

static void add_code(struct nmt_process_info *process)
{
    struct nmt_module_info module = {"/opt/service/bin/service", "service", "c0ffee", CODE_START};

    g_array_append_val(process->modules, module);
    for (uint32_t i = 0; i < FRAMES; i++) {
        struct nmt_frame_info frame = {
            .address = CODE_START + 64 * i,
            .function =
                kept(process, g_strdup_printf("service::storage::Table%u::insert(Key const&, "
                                              "unsigned long)",
                                              i / 4)),
            .file = kept(process, g_strdup_printf("/src/service/storage/table%u.cc", i / 40)),
            .offset = 64 * (i % 4),
            .module_ref = 1,
            .line = 10 + i % 40};

        g_array_append_val(process->frames, frame);
    }
}

static void add_with_peaks(struct nmt_usage *sum, const struct nmt_usage *part)
{
    nmt_usage_add(sum, part, +1);
    sum->malloc.peak_bytes = sum->malloc.bytes;
    sum->malloc.peak_count = sum->malloc.count;
}

/* Stacks share their outer frames, as a program's do, and part more and more toward the leaf. */
static void add_site(struct nmt_process_info *process, GRand *random)
{
    uint64_t bytes = g_rand_int_range(random, 1024, 65536);
    struct nmt_site_info site = {.category = g_rand_int_range(random, 0, CATEGORIES),
                                 .owner_ref = 1,
                                 .first_frame = process->stack_frames->len,
                                 .frame_count = g_rand_int_range(random, 16, 65),
                                 .usage = {bytes, {bytes, 4, bytes, 4, 40, 10 * bytes}, {0}}};
    uint64_t path = 0;

    g_array_set_size(process->stack_frames, site.first_frame + site.frame_count);
    for (uint32_t level = 0; level < site.frame_count; level++) {
        path = nmt_hash_word(path + 1 + g_rand_int_range(random, 0, (int)(1 + level / 4)));
        g_array_index(process->stack_frames, uint32_t,
                      site.first_frame + site.frame_count - 1 - level) = path % FRAMES;
    }
    g_array_append_val(process->sites, site);
    add_with_peaks(
        &g_array_index(process->categories, struct nmt_category_info, site.category).usage,
        &site.usage);
    add_with_peaks(&process->total, &site.usage);
}

static void add_timeline(struct nmt_process_info *process)
{
    struct nmt_group_info rows[CATEGORIES];

    for (uint32_t i = 0; i < CATEGORIES; i++)
        rows[i] = (struct nmt_group_info){nmt_process_category(process, i)->name,
                                          nmt_process_category(process, i)->usage};
    for (uint64_t second = 0; second < INTERVALS; second++)
        nmt_timeline_add(&process->timeline,
                         &(struct nmt_interval_info){.start = second * NMT_SECOND,
                                                     .end = (second + 1) * NMT_SECOND,
                                                     .total = process->total,
                                                     .row_count = CATEGORIES},
                         rows);
    for (uint32_t ref = 1; ref <= process->sites->len; ref += 10) {
        const struct nmt_site_info *site = nmt_process_site(process, ref);
        struct nmt_timed_info event = {.tid = process->pid,
                                       .start =
                                           ref * (INTERVALS * NMT_SECOND / process->sites->len),
                                       .duration = NMT_MILLISECOND,
                                       .bytes = site->usage.malloc.bytes,
                                       .call = "malloc",
                                       .thread = process->comm,
                                       .category = rows[site->category].name,
                                       .first_frame = site->first_frame,
                                       .frame_count = site->frame_count};

        g_array_append_val(process->timeline.events, event);
    }
}

/* Ten to a type and a hundred to a variable, each from one site. One in fifty is lost. */
static void add_group(struct nmt_process_info *process, GRand *random)
{
    struct nmt_census_info *census = &process->census;
    guint index = census->groups->len;
    struct nmt_census_group *group = nmt_schema_append(&nmt_census_group_schema, census->groups);
    struct nmt_group_site site = {.site_ref = 1 + index % process->sites->len};

    group->is_lost = index % 50 == 0;
    group->type = kept(process, g_strdup_printf("service::storage::Row%u", index / 10));
    group->holder =
        group->is_lost
            ? NULL
            : kept(process, g_strdup_printf("tables%u" NMT_HOLDER_ARROW
                                            "hash node.second" NMT_HOLDER_ARROW "Table%u.column%u",
                                            index / 100, index / 10, index % 10));
    group->count = 4;
    group->bytes = group->resident = site.bytes = site.estimate =
        g_rand_int_range(random, 1024, 65536);
    g_array_append_val(group->sites, site);
    for (uint64_t i = 1; i <= CENSUSES; i++)
        g_array_append_vals(group->history, &(struct nmt_past_size){group->resident * i / CENSUSES},
                            1);
    census->bytes += group->bytes;
    census->count += group->count;
    census->lost_bytes += group->is_lost ? group->bytes : 0;
    census->lost_count += group->is_lost ? group->count : 0;
}

static void add_census(struct nmt_process_info *process, GRand *random, uint64_t groups)
{
    struct nmt_census_info *census = &process->census;

    census->is_taken = census->has_holders = census->knows_lost = true;
    while (groups--)
        add_group(process, random);
    for (uint64_t i = 1; i <= CENSUSES; i++)
        g_array_append_vals(census->moments,
                            &(struct nmt_census_moment){i * INTERVALS / CENSUSES * NMT_SECOND, true,
                                                        census->bytes * i / CENSUSES},
                            1);
}

int main(int argc, char **argv)
{
    struct nmt_snapshot *snapshot = nmt_snapshot_new();
    struct nmt_process_info *process = nmt_process_info_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GError) error = NULL;
    guint64 sites;
    guint64 groups = 0;

    if (argc < 3 || argc > 4 ||
        !g_ascii_string_to_unsigned(argv[2], 10, 1, 5000000, &sites, NULL) ||
        (argc == 4 && !g_ascii_string_to_unsigned(argv[3], 10, 1, 5000000, &groups, NULL))) {
        fputs("Usage: exports-snapshot FILE SITES [GROUPS]\n", stderr);
        return 2;
    }
    snapshot->host = snapshot->kernel = process->comm = process->cmdline = "service";
    snapshot->figures = NMT_FIGURE_HISTORY | NMT_FIGURE_BLOCKS | NMT_FIGURE_SITES;
    snapshot->duration = INTERVALS * NMT_SECOND;
    snapshot->time = (int64_t)INTERVALS * G_USEC_PER_SEC;
    g_ptr_array_add(snapshot->processes, process);
    process->pid = 1000;
    process->exact = process->kernel.known = true;
    add_code(process);
    for (unsigned i = 0; i < CATEGORIES; i++)
        g_array_append_vals(
            process->categories,
            &(struct nmt_category_info){.name = kept(process, g_strdup_printf("Part %u", i))}, 1);
    while (sites--)
        add_site(process, random);
    add_timeline(process);
    if (groups)
        add_census(process, random, groups);
    if (!nmt_snapshot_save(snapshot, argv[1], &error))
        fprintf(stderr, "%s\n", error->message);
    nmt_snapshot_free(snapshot);
    return error != NULL;
}
