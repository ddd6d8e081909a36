#include "snapshot/views.h"

#include "base/arithmetic.h"

#define UNTOUCHED_SHARE 100

const char *const nmt_grouping_names[] = {"module", "thread", "size", "function", NULL};

uint64_t nmt_site_weight(uint32_t figures, uint8_t kind, const struct nmt_usage *usage)
{
    return (figures & NMT_FIGURE_TOUCHES) || kind >= NMT_SITE_FAULT ? usage->resident
                                                                    : nmt_usage_committed(usage);
}

int64_t nmt_site_growth(uint32_t figures, const struct nmt_site_info *site)
{
    uint64_t committed = nmt_usage_committed(&site->usage);

    if (!(figures & NMT_FIGURE_TOUCHES) || site->kind == NMT_SITE_FAULT ||
        site->usage.resident >= committed)
        return site->growth;
    return (int64_t)((long double)site->growth * ((long double)site->usage.resident / committed));
}

int nmt_site_kind_rank(uint32_t figures, uint8_t kind)
{
    if (figures & NMT_FIGURE_TOUCHES)
        return 0;
    if (nmt_site_kind_is_of_runtime(kind))
        return NMT_SITE_MALLOC;
    return kind == NMT_SITE_MMAP ? NMT_SITE_KIND_COUNT : kind;
}

static int compare_weights(uint32_t figures, const struct nmt_site_info *a,
                           const struct nmt_site_info *b)
{
    const uint64_t keys[][2] = {{figures & NMT_FIGURE_SAMPLES ? a->inferred_bytes : 0,
                                 figures & NMT_FIGURE_SAMPLES ? b->inferred_bytes : 0},
                                {nmt_site_weight(figures, a->kind, &a->usage),
                                 nmt_site_weight(figures, b->kind, &b->usage)},
                                {a->usage.mmap.reserved, b->usage.mmap.reserved},
                                {a->usage.malloc.peak_bytes, b->usage.malloc.peak_bytes},
                                {a->usage.mmap.peak_committed, b->usage.mmap.peak_committed}};

    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (keys[i][0] != keys[i][1])
            return NMT_COMPARE(keys[i][1], keys[i][0]);
    return 0;
}

static int compare_sizes(const void *one, const void *other, void *data)
{
    const struct nmt_site_info *a = *(const void *const *)one;
    const struct nmt_site_info *b = *(const void *const *)other;
    uint32_t figures = *(const uint32_t *)data;
    int order = nmt_site_kind_rank(figures, a->kind) - nmt_site_kind_rank(figures, b->kind);

    return order ? order : compare_weights(figures, a, b);
}

/* Where sites are ranked by resident bytes, a mapping that is hardly touched leaks no RSS, however
 * fast it grows. */
static int trend_rank(uint32_t figures, const struct nmt_site_info *site)
{
    bool is_untouched = (figures & NMT_FIGURE_TOUCHES) &&
                        site->usage.resident <= nmt_usage_committed(&site->usage) / UNTOUCHED_SHARE;

    return is_untouched ? NMT_TREND_COUNT : site->trend;
}

static int compare_leaks(const void *one, const void *other, void *data)
{
    const struct nmt_site_info *a = *(const void *const *)one;
    const struct nmt_site_info *b = *(const void *const *)other;
    uint32_t figures = *(const uint32_t *)data;
    int rank = trend_rank(figures, a);

    if (rank != trend_rank(figures, b))
        return rank - trend_rank(figures, b);
    /* The allocator's own mappings grow with the blocks in them, and would say the same again. */
    if (figures & NMT_FIGURE_SAMPLES && !a->inferred_bytes != !b->inferred_bytes)
        return a->inferred_bytes ? -1 : 1;
    if (rank == NMT_TREND_GROWING && nmt_site_growth(figures, a) != nmt_site_growth(figures, b))
        return NMT_COMPARE(nmt_site_growth(figures, b), nmt_site_growth(figures, a));
    return compare_sizes(one, other, data);
}

GPtrArray *nmt_view_sites(const struct nmt_process_info *process, uint32_t figures, bool leaks)
{
    GPtrArray *sites = g_ptr_array_sized_new(process->sites->len);

    for (guint i = 0; i < process->sites->len; i++)
        g_ptr_array_add(sites, &g_array_index(process->sites, struct nmt_site_info, i));
    g_ptr_array_sort_with_data(sites, leaks ? compare_leaks : compare_sizes, &figures);
    return sites;
}

static void add_to_group(GArray *groups, GHashTable *indices, const char *name,
                         const struct nmt_usage *usage)
{
    void *index;

    if (!g_hash_table_lookup_extended(indices, name, NULL, &index)) {
        struct nmt_group_info group = {.name = name};

        index = GUINT_TO_POINTER(groups->len);
        g_hash_table_insert(indices, (void *)name, index);
        g_array_append_val(groups, group);
    }
    nmt_usage_add(&g_array_index(groups, struct nmt_group_info, GPOINTER_TO_UINT(index)).usage,
                  usage, +1);
}

static int compare_groups(const void *one, const void *other)
{
    const struct nmt_usage *a = &((const struct nmt_group_info *)one)->usage;
    const struct nmt_usage *b = &((const struct nmt_group_info *)other)->usage;

    return a->malloc.bytes == b->malloc.bytes ? NMT_COMPARE(b->resident, a->resident)
                                              : NMT_COMPARE(b->malloc.bytes, a->malloc.bytes);
}

static GArray *add_rest(GArray *groups, const struct nmt_process_info *process, const char *name)
{
    struct nmt_group_info rest = {name, {0}};

    nmt_usage_add(&rest.usage, &process->total, +1);
    for (guint i = 0; i < groups->len; i++)
        nmt_usage_add(&rest.usage, &g_array_index(groups, struct nmt_group_info, i).usage, -1);
    /* Between two of a recording's tables, the groups are older than the total, and may exceed it.
     */
    uint64_t *amounts[] = {&rest.usage.resident, &rest.usage.malloc.bytes, &rest.usage.malloc.count,
                           &rest.usage.mmap.reserved, &rest.usage.mmap.committed};
    for (size_t i = 0; i < G_N_ELEMENTS(amounts); i++)
        *amounts[i] = (uint64_t)MAX((int64_t)*amounts[i], 0);
    /* Freed blocks leave no size, and exited threads no row; their calls are in no group. */
    rest.usage.malloc.allocations = rest.usage.malloc.allocated_bytes = 0;
    g_array_append_val(groups, rest);
    return groups;
}

GArray *nmt_view_named_sites(const struct nmt_process_info *process,
                             const char *(*name_of)(void *data, const struct nmt_site_info *site),
                             void *data)
{
    GArray *groups = g_array_new(FALSE, FALSE, sizeof(struct nmt_group_info));
    g_autoptr(GHashTable) indices = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint ref = 1; ref <= process->sites->len; ref++)
        add_to_group(groups, indices, name_of(data, nmt_process_site(process, ref)),
                     &nmt_process_site(process, ref)->usage);
    g_array_sort(groups, compare_groups);
    return add_rest(groups, process, "(no call site)");
}

static const char *module_of(void *process, const struct nmt_site_info *site)
{
    const struct nmt_module_info *owner = nmt_process_module(process, site->owner_ref);

    return owner ? owner->name : "(unknown module)";
}

GArray *nmt_view_groups(const struct nmt_process_info *process, enum nmt_grouping grouping)
{
    if (grouping == NMT_BY_MODULE)
        return nmt_view_named_sites(process, module_of, (void *)process);

    const GArray *stored = grouping == NMT_BY_THREAD ? process->threads : process->sizes;
    GArray *groups = g_array_new(FALSE, FALSE, sizeof(struct nmt_group_info));
    g_autoptr(GHashTable) indices = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < stored->len; i++)
        add_to_group(groups, indices, g_array_index(stored, struct nmt_group_info, i).name,
                     &g_array_index(stored, struct nmt_group_info, i).usage);
    if (grouping != NMT_BY_SIZE)
        g_array_sort(groups, compare_groups);
    return add_rest(groups, process, "(not malloc)");
}
