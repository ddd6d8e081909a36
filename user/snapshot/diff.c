#include "snapshot/diff.h"

#include <inttypes.h>

#include "base/arithmetic.h"
#include "snapshot/program.h"
#include "snapshot/staleness.h"
#include "snapshot/views.h"

/* Numbers equal texts alike, across both snapshots. */
static uint32_t number_of(GHashTable *numbers, char *text)
{
    void *number = g_hash_table_lookup(numbers, text);

    if (number) {
        g_free(text);
    } else {
        number = GUINT_TO_POINTER(g_hash_table_size(numbers) + 1);
        g_hash_table_insert(numbers, text, number);
    }
    return GPOINTER_TO_UINT(number);
}

static uint32_t *number_frames(GHashTable *numbers, const struct nmt_process_info *process)
{
    uint32_t *result = g_new(uint32_t, process->frames->len + 1);

    for (guint i = 0; i < process->frames->len; i++) {
        const struct nmt_frame_info *frame =
            &g_array_index(process->frames, struct nmt_frame_info, i);
        const struct nmt_module_info *module = nmt_process_module(process, frame->module_ref);

        result[i] =
            number_of(numbers, g_strdup_printf("%s/%s+%" PRIx64, module ? module->name : "",
                                               frame->function ? frame->function : "",
                                               frame->function
                                                   ? frame->offset
                                                   : frame->address - (module ? module->bias : 0)));
    }
    return result;
}

/* Takes over `key`. */
static void add_change(GArray *changes, GHashTable *indices, GBytes *key, struct nmt_change change,
                       enum nmt_side side, const struct nmt_usage *usage)
{
    void *index;

    if (g_hash_table_lookup_extended(indices, key, NULL, &index)) {
        g_bytes_unref(key);
    } else {
        index = GUINT_TO_POINTER(changes->len);
        g_hash_table_insert(indices, key, index);
        g_array_append_val(changes, change);
    }
    struct nmt_usage *sum =
        &g_array_index(changes, struct nmt_change, GPOINTER_TO_UINT(index)).usage[side];
    struct nmt_usage earlier = *sum;
    *sum = *usage;
    /* A library that was loaded twice has each of its sites twice. */
    nmt_usage_add(sum, &earlier, +1);
    sum->malloc.peak_bytes =
        MAX(MAX(sum->malloc.peak_bytes, earlier.malloc.peak_bytes), sum->malloc.bytes);
    sum->mmap.peak_committed = MAX(sum->mmap.peak_committed, sum->mmap.committed);
}

static void add_side(struct nmt_process_diff *diff, enum nmt_side side, GHashTable *numbers,
                     GHashTable *indices)
{
    const struct nmt_process_info *process = diff->sides[side];
    g_autofree uint32_t *frame_numbers = number_frames(numbers, process);

    diff->total.usage[side] = process->total;
    for (guint i = 0; i < process->categories->len; i++) {
        const struct nmt_category_info *category = nmt_process_category(process, i);
        uint32_t key = number_of(numbers, g_strdup(category->name));

        add_change(diff->categories, indices, g_bytes_new(&key, sizeof(key)),
                   (struct nmt_change){.category = category->name}, side, &category->usage);
    }
    for (guint ref = 1; ref <= process->sites->len; ref++) {
        const struct nmt_site_info *site = nmt_process_site(process, ref);
        const char *category = nmt_process_category(process, site->category)->name;
        size_t size = (site->frame_count + 2) * sizeof(uint32_t);
        uint32_t *key = g_malloc(size);

        key[0] = number_of(numbers, g_strdup(category));
        key[1] = site->kind;
        for (uint32_t depth = 0; depth < site->frame_count; depth++)
            key[depth + 2] = frame_numbers[nmt_site_frame_index(process, site, depth)];
        add_change(diff->sites, indices, g_bytes_new_take(key, size),
                   (struct nmt_change){.category = category, .process = process, .site = site},
                   side, &site->usage);
    }
}

static int64_t growth(uint32_t figures, const struct nmt_change *change)
{
    return (int64_t)(nmt_site_weight(figures, change->site->kind, &change->usage[NMT_NEW]) -
                     nmt_site_weight(figures, change->site->kind, &change->usage[NMT_OLD]));
}

static int compare_growth(const void *one, const void *other, void *data)
{
    const struct nmt_change *a = one;
    const struct nmt_change *b = other;
    uint32_t figures = *(const uint32_t *)data;
    int order =
        nmt_site_kind_rank(figures, a->site->kind) - nmt_site_kind_rank(figures, b->site->kind);

    return order ? order : NMT_COMPARE(growth(figures, b), growth(figures, a));
}

static void keep_changed(GArray *sites, uint32_t figures)
{
    guint kept = 0;

    for (guint i = 0; i < sites->len; i++) {
        const struct nmt_change *change = &g_array_index(sites, struct nmt_change, i);
        const struct nmt_usage *usage = change->usage;

        if (nmt_usage_committed(&usage[NMT_OLD]) != nmt_usage_committed(&usage[NMT_NEW]) ||
            usage[NMT_OLD].malloc.count != usage[NMT_NEW].malloc.count ||
            usage[NMT_OLD].mmap.reserved != usage[NMT_NEW].mmap.reserved ||
            usage[NMT_OLD].resident != usage[NMT_NEW].resident ||
            usage[NMT_OLD].malloc.peak_bytes != usage[NMT_NEW].malloc.peak_bytes ||
            usage[NMT_OLD].mmap.peak_committed != usage[NMT_NEW].mmap.peak_committed)
            g_array_index(sites, struct nmt_change, kept++) = *change;
    }
    g_array_sort_with_data(g_array_set_size(sites, kept), compare_growth, &figures);
}

static void add_process(struct nmt_diff *diff, const struct nmt_process_info *old,
                        const struct nmt_process_info *new)
{
    struct nmt_process_diff process = {
        .sides = {old, new},
        .categories = g_array_new(FALSE, FALSE, sizeof(struct nmt_change)),
        .sites = g_array_new(FALSE, FALSE, sizeof(struct nmt_change))};
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) indices =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);

    if (new)
        add_side(&process, NMT_NEW, numbers, indices);
    if (old)
        add_side(&process, NMT_OLD, numbers, indices);
    if (old && new && old->census.is_taken &&new->census.is_taken)
        process.groups = nmt_census_diff(&old->census, &new->census);
    keep_changed(process.sites, diff->sides[NMT_NEW]->figures);
    g_array_append_val(diff->processes, process);
}

enum match {
    SAME_PID_AND_NAME,
    SAME_NAME,
    THE_ONLY_ONES
};

static const struct nmt_process_info *
take_match(GPtrArray *candidates, const struct nmt_process_info *process, enum match match)
{
    for (guint i = 0; i < candidates->len; i++) {
        const struct nmt_process_info *candidate = candidates->pdata[i];

        if (match == THE_ONLY_ONES || (g_str_equal(candidate->comm, process->comm) &&
                                       (match == SAME_NAME || candidate->pid == process->pid)))
            return g_ptr_array_remove_index(candidates, i);
    }
    return NULL;
}

static void clear_process_diff(void *data)
{
    struct nmt_process_diff *process = data;

    g_array_unref(process->categories);
    g_array_unref(process->sites);
    g_clear_pointer(&process->groups, g_array_unref);
}

struct nmt_diff *nmt_diff_new(const struct nmt_snapshot *old, const struct nmt_snapshot *new)
{
    struct nmt_diff *diff = g_new(struct nmt_diff, 1);
    g_autoptr(GPtrArray) unmatched = g_ptr_array_new();
    g_autofree const void **partners = g_new0(const void *, new->processes->len + 1);
    enum match loosest =
        old->processes->len == 1 && new->processes->len == 1 ? THE_ONLY_ONES : SAME_NAME;

    *diff =
        (struct nmt_diff){{old, new}, g_array_new(FALSE, FALSE, sizeof(struct nmt_process_diff))};
    g_array_set_clear_func(diff->processes, clear_process_diff);
    g_ptr_array_extend(unmatched, old->processes, NULL, NULL);
    for (enum match match = SAME_PID_AND_NAME; match <= loosest; match++)
        for (guint i = 0; i < new->processes->len; i++)
            if (!partners[i])
                partners[i] = take_match(unmatched, new->processes->pdata[i], match);
    for (guint i = 0; i < new->processes->len; i++)
        add_process(diff, partners[i], new->processes->pdata[i]);
    for (guint i = 0; i < unmatched->len; i++)
        add_process(diff, unmatched->pdata[i], NULL);
    return diff;
}

void nmt_diff_free(struct nmt_diff *diff)
{
    g_array_unref(diff->processes);
    g_free(diff);
}

char **nmt_diff_warnings(const struct nmt_diff *diff, const struct nmt_process_diff *process)
{
    static const char *const side_names[] = {"old", "new"};
    const struct nmt_process_info *old = process->sides[NMT_OLD];
    const struct nmt_process_info *new = process->sides[NMT_NEW];
    GPtrArray *warnings = g_ptr_array_new();
    char *mismatch = old && new ? nmt_program_mismatch(old, new) : NULL;

    if (mismatch)
        g_ptr_array_add(warnings, mismatch);
    if (old && new && old->census.is_taken != new->census.is_taken)
        g_ptr_array_add(warnings,
                        g_strdup("only one of them has a census (--heap), so no groups compare"));
    else if (process->groups && old && new &&
             (old->census.has_holders != new->census.has_holders ||
              old->census.knows_lost != new->census.knows_lost))
        g_ptr_array_add(
            warnings,
            g_strdup(
                "one census lacks holders or lost blocks, so blocks seem to move between groups"));
    if (diff->sides[NMT_OLD]->figures != diff->sides[NMT_NEW]->figures)
        g_ptr_array_add(warnings,
                        g_strdup_printf("the levels differ (%s, then %s): only the totals compare",
                                        nmt_snapshot_level_name(diff->sides[NMT_OLD]),
                                        nmt_snapshot_level_name(diff->sides[NMT_NEW])));
    else if (old && new && old->pid == new->pid &&new->has_start &&
             diff->sides[NMT_NEW]->time - (double)diff->sides[NMT_NEW]->duration / 1000 >
                 (double)diff->sides[NMT_OLD]->time)
        g_ptr_array_add(warnings,
                        g_strdup("these are two traces of one process: blocks that the first "
                                 "saw are Before Attach in the second, and were not "
                                 "necessarily freed"));
    for (enum nmt_side side = NMT_OLD; side < NMT_SIDES; side++) {
        const struct nmt_process_info *info = process->sides[side];
        g_autofree char *stale = info ? nmt_process_stale_notice(info) : NULL;

        if (stale)
            g_ptr_array_add(warnings, g_strdup_printf("%s snapshot: %s", side_names[side], stale));
        if (!info)
            g_ptr_array_add(
                warnings, g_strdup_printf("the %s snapshot lacks this process", side_names[side]));
        for (guint i = 0; info && i < info->warnings->len; i++)
            g_ptr_array_add(warnings,
                            g_strdup_printf("%s snapshot: %s", side_names[side],
                                            g_array_index(info->warnings, const char *, i)));
    }
    g_ptr_array_add(warnings, NULL);
    return (char **)g_ptr_array_free(warnings, FALSE);
}
