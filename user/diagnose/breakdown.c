#include "diagnose/breakdown.h"

#include <string.h>

#include "base/arithmetic.h"

struct source {
    struct nmt_breakdown *breakdown;
    enum nmt_side side;
    const struct nmt_process_info *process;
    nmt_own_code_t *own;
};

static void free_portion(void *data)
{
    struct nmt_portion *portion = data;

    g_array_unref(portion->sites);
    g_free(portion->label);
    g_free(portion->function);
    g_free(portion->file);
    g_free(portion);
}

struct nmt_breakdown *nmt_breakdown_new(nmt_ignored_t *ignored)
{
    struct nmt_breakdown *breakdown = g_new(struct nmt_breakdown, 1);

    *breakdown = (struct nmt_breakdown){
        .portions = g_ptr_array_new_with_free_func(free_portion),
        .ignored = ignored,
        .by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return breakdown;
}

void nmt_breakdown_free(struct nmt_breakdown *breakdown)
{
    g_hash_table_unref(breakdown->by_name);
    g_ptr_array_unref(breakdown->portions);
    g_free(breakdown);
}

static struct nmt_portion *credit(struct nmt_breakdown *breakdown, enum nmt_side side,
                                  const char *name, struct nmt_amount amount)
{
    struct nmt_portion *portion = g_hash_table_lookup(breakdown->by_name, name);

    if (!portion) {
        portion = g_new(struct nmt_portion, 1);
        *portion = (struct nmt_portion){.label = g_strdup(name),
                                        .sites = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
        g_hash_table_insert(breakdown->by_name, g_strdup(name), portion);
        g_ptr_array_add(breakdown->portions, portion);
    }
    portion->amounts[side].bytes += amount.bytes;
    portion->amounts[side].count += amount.count;
    breakdown->totals[side].bytes += amount.bytes;
    breakdown->totals[side].count += amount.count;
    return portion;
}

void nmt_breakdown_add_other(struct nmt_breakdown *breakdown, enum nmt_side side, const char *label,
                             struct nmt_amount amount)
{
    if (amount.bytes || amount.count)
        credit(breakdown, side, label, amount);
}

/* `name` is that of a category or a type. */
static void add_unsited(const struct source *source, const char *name, struct nmt_amount amount)
{
    g_autofree char *label = g_strconcat(name, ", with no call site", NULL);

    if (amount.bytes && nmt_ignores_name(source->breakdown->ignored, name))
        source->breakdown->spared[source->side] += amount.bytes;
    else
        nmt_breakdown_add_other(source->breakdown, source->side, label, amount);
}

static void add_site(const struct source *source, uint32_t ref, struct nmt_amount amount)
{
    if (!amount.bytes && !amount.count)
        return;
    const struct nmt_site_info *site = nmt_process_site(source->process, ref);
    struct nmt_own_frame frame = nmt_own_frame_of(source->own, site);

    if (nmt_ignores_site(source->breakdown->ignored, source->process, site, frame.depth)) {
        source->breakdown->spared[source->side] += amount.bytes;
        return;
    }
    if (!frame.function) {
        add_unsited(source, nmt_process_category(source->process, site->category)->name, amount);
        return;
    }
    struct nmt_portion *portion = credit(source->breakdown, source->side, frame.function, amount);
    /* The line is the new side's, where there is one. */
    bool is_largest = source->side == NMT_NEW && amount.bytes > portion->largest;

    if (source->side == NMT_NEW)
        g_array_append_val(portion->sites, ref);
    if (portion->function && !is_largest)
        return;
    g_free(portion->label);
    g_free(portion->function);
    g_free(portion->file);
    portion->label = nmt_own_frame_label(frame.function, frame.file, frame.line);
    portion->function = g_strdup(frame.function);
    portion->file = g_strdup(frame.file);
    portion->line = frame.line;
    portion->largest = is_largest ? amount.bytes : 0;
}

static void take_away(struct nmt_amount *rest, struct nmt_amount part)
{
    *rest = (struct nmt_amount){nmt_excess(rest->bytes, part.bytes),
                                nmt_excess(rest->count, part.count)};
}

void nmt_breakdown_add_rows(struct nmt_breakdown *breakdown, enum nmt_side side,
                            const struct nmt_process_info *process, nmt_measure *measure)
{
    g_autoptr(nmt_own_code_t) own = nmt_own_code_new(process);
    g_autofree struct nmt_amount *rests = g_new0(struct nmt_amount, process->categories->len + 1);
    struct source source = {breakdown, side, process, own};

    for (guint i = 0; i < process->categories->len; i++)
        rests[i] = measure(&nmt_process_category(process, i)->usage);
    for (guint ref = 1; ref <= process->sites->len; ref++) {
        const struct nmt_site_info *site = nmt_process_site(process, ref);

        add_site(&source, ref, measure(&site->usage));
        take_away(&rests[site->category], measure(&site->usage));
    }
    for (guint i = 0; i < process->categories->len; i++)
        add_unsited(&source, nmt_process_category(process, i)->name, rests[i]);
}

/* A trace that saw the blocks has their sizes, also if they were never touched. */
static double weight_in(const struct nmt_census_group *group, const struct nmt_group_site *site)
{
    /* Of a lost structure, it is the block at the top that nobody freed. */
    if (group->indirect_count && !site->top_samples)
        return 0;
    return (double)(site->inferred ? site->estimate : MAX(site->bytes, 1));
}

static void add_group(const struct source *source, const struct nmt_census_group *group)
{
    const struct nmt_group_site *sites = (const void *)group->sites->data;
    struct nmt_amount rest = {group->bytes, group->count};
    double weights = 0;
    double placed = 0;

    for (guint i = 0; i < group->sites->len; i++) {
        weights += weight_in(group, &sites[i]);
        placed += (double)sites[i].estimate;
    }
    bool is_all_traced = !source->process->has_start && source->process->exact;
    double share = is_all_traced || !group->resident ? 1 : MIN(placed / (double)group->resident, 1);
    struct nmt_amount left = {(uint64_t)(share * (double)rest.bytes),
                              (uint64_t)(share * (double)rest.count)};

    /* Each takes its part of what is left, so that rounding loses nothing. */
    for (guint i = 0; weights > 0 && i < group->sites->len; i++) {
        double fraction = MIN(weight_in(group, &sites[i]) / weights, 1);
        struct nmt_amount part = {(uint64_t)(fraction * (double)left.bytes + 0.5),
                                  (uint64_t)(fraction * (double)left.count + 0.5)};

        add_site(source, sites[i].site_ref, part);
        take_away(&left, part);
        take_away(&rest, part);
        weights -= weight_in(group, &sites[i]);
    }
    add_unsited(source, group->type, rest);
}

void nmt_breakdown_add_census(struct nmt_breakdown *breakdown, enum nmt_side side,
                              const struct nmt_process_info *process, bool only_lost)
{
    g_autoptr(nmt_own_code_t) own = nmt_own_code_new(process);
    struct source source = {breakdown, side, process, own};
    uint64_t rest = only_lost ? process->census.lost_bytes : process->census.bytes;

    for (guint i = 0; i < process->census.groups->len; i++) {
        const struct nmt_census_group *group =
            &g_array_index(process->census.groups, struct nmt_census_group, i);

        if (only_lost && !group->is_lost)
            continue;
        rest = nmt_excess(rest, group->bytes);
        if (nmt_ignores_name(breakdown->ignored, group->type))
            breakdown->spared[side] += group->bytes;
        else
            add_group(&source, group);
    }
    nmt_breakdown_add_other(breakdown, side, "Other blocks", (struct nmt_amount){rest, 0});
}

static int compare_portions(const void *one, const void *other)
{
    const struct nmt_portion *a = *(const struct nmt_portion *const *)one;
    const struct nmt_portion *b = *(const struct nmt_portion *const *)other;
    int order = NMT_COMPARE(nmt_amounts_change(b->amounts), nmt_amounts_change(a->amounts));

    return order ? order : strcmp(a->label, b->label);
}

void nmt_breakdown_sort(struct nmt_breakdown *breakdown)
{
    g_ptr_array_sort(breakdown->portions, compare_portions);
}
