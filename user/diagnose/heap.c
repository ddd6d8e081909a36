#include "diagnose/heap.h"

#include <inttypes.h>

#include "base/arithmetic.h"
#include "diagnose/retention.h"

#define MAX_LOST_GROUPS 2
#define MAX_HOLDERS 3
/* A busy process can have this much called lost in error. */
#define LEAST_LOST_PERCENT 0.5
#define LEAST_HELD_PERCENT 5
#define LEAST_FREE_PERCENT 20

struct finding {
    uint64_t bytes;
    char *text;
};

/* All that is reached from one root. */
struct holding {
    uint64_t bytes;
    uint64_t count;
    char *root;
    const struct nmt_census_group *largest;
    const struct nmt_census_group *largest_named;
};

static void add(GArray *findings, uint64_t bytes, GString *text)
{
    g_array_append_vals(findings, &(struct finding){bytes, g_string_free(text, FALSE)}, 1);
}

static int compare_largest_first(const void *one, const void *other)
{
    return nmt_compare_words(other, one);
}

char *nmt_group_origin(nmt_own_code_t *own, const struct nmt_process_info *process,
                       const struct nmt_census_group *group)
{
    const struct nmt_group_site *sites = (const struct nmt_group_site *)group->sites->data;
    struct nmt_group_site sum = {0};

    if (!group->sites->len)
        return NULL;
    struct nmt_own_frame most = nmt_own_frame_of(own, nmt_process_site(process, sites->site_ref));
    for (guint i = 0; i < group->sites->len; i++) {
        if (nmt_own_frame_of(own, nmt_process_site(process, sites[i].site_ref)).function !=
            most.function)
            continue;
        sum.estimate += sites[i].estimate;
        sum.inferred += sites[i].inferred;
        sum.samples += sites[i].samples;
    }
    g_autofree char *label = nmt_own_frame_label(most.function ? most.function : "an unnamed site",
                                                 most.file, most.line);
    double percent = nmt_percent(sum.estimate, group->resident);
    return sum.inferred > sum.estimate / 100
               ? g_strdup_printf("%s, for %.0f%% of it, as inferred from %" PRIu64 " samples",
                                 label, percent, sum.samples)
               : g_strdup_printf("%s, for %.0f%% of it", label, percent);
}

static void append_origin(GString *text, const struct nmt_review *review,
                          const struct nmt_census_group *group)
{
    g_autofree char *origin = nmt_group_origin(review->own, review->process, group);

    if (origin)
        g_string_append_printf(text, " From %s.", origin);
}

static struct nmt_label amount(const struct nmt_review *review, uint64_t bytes)
{
    return bytes < review->scale ? nmt_size_label(bytes) : nmt_review_amount(review, bytes);
}

static GString *describe_lost(const struct nmt_review *review, const struct nmt_census_group *group)
{
    GString *text = g_string_new(NULL);

    g_string_printf(text, "Lost: nothing points to %" PRIu64 " x %s, %s",
                    group->count - group->indirect_count, group->type,
                    amount(review, group->bytes).text);
    if (group->indirect_count)
        g_string_append_printf(text, " with the %" PRIu64 " blocks that they hold",
                               group->indirect_count);
    g_string_append_c(text, '.');
    append_origin(text, review, group);
    if (!review->process->census.has_registers)
        g_string_append(text, " Registers were not read, and one of them may be the holder.");
    return text;
}

/* A process that has stopped has no false alarms, so all that it lost is worth a word. */
static void find_lost(const struct nmt_review *review, GArray *findings)
{
    const struct nmt_census_info *census = &review->process->census;
    uint64_t rest = census->lost_bytes;
    uint64_t rest_count = census->lost_count;
    guint before = findings->len;

    if (!review->process->exited && nmt_percent(rest, census->bytes) < LEAST_LOST_PERCENT)
        return;
    for (guint i = 0; i < census->groups->len && findings->len - before < MAX_LOST_GROUPS; i++) {
        const struct nmt_census_group *group =
            &g_array_index(census->groups, struct nmt_census_group, i);

        if (!group->is_lost || (findings->len > before && group->bytes < census->lost_bytes / 10))
            continue;
        add(findings, group->bytes, describe_lost(review, group));
        rest = nmt_excess(rest, group->bytes);
        rest_count = nmt_excess(rest_count, group->count);
    }
    if (findings->len > before && rest > census->lost_bytes / 10) {
        GString *text = g_string_new(NULL);

        g_string_printf(text, "Lost: another %s in %" PRIu64 " blocks of other types.",
                        amount(review, rest).text, rest_count);
        add(findings, MIN(rest, g_array_index(findings, struct finding, findings->len - 1).bytes),
            text);
    }
}

static GArray *sum_by_root(const struct nmt_census_info *census)
{
    GArray *holdings = g_array_new(FALSE, FALSE, sizeof(struct holding));
    g_autoptr(GHashTable) indices = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < census->groups->len; i++) {
        const struct nmt_census_group *group =
            &g_array_index(census->groups, struct nmt_census_group, i);
        void *index = GUINT_TO_POINTER(holdings->len);

        if (!group->holder ||
            (*group->holder == '(' && !g_str_equal(group->holder, NMT_UNREACHED_HOLDER)))
            continue;
        g_autofree char *root = nmt_holder_root(group->holder);
        if (!g_hash_table_lookup_extended(indices, root, NULL, &index)) {
            index = GUINT_TO_POINTER(holdings->len);
            g_hash_table_insert(indices, root, index);
            g_array_append_vals(
                holdings, &(struct holding){.root = g_steal_pointer(&root), .largest = group}, 1);
        }
        struct holding *holding = &g_array_index(holdings, struct holding, GPOINTER_TO_UINT(index));
        holding->bytes += group->bytes;
        holding->count += group->count;
        if (!holding->largest_named && nmt_type_is_of_program(group->type))
            holding->largest_named = group;
    }
    g_array_sort(holdings, compare_largest_first);
    return holdings;
}

static GString *describe_held(const struct nmt_review *review, const struct holding *holding)
{
    const struct nmt_census_group *main =
        holding->largest_named && holding->largest_named->bytes > holding->largest->bytes / 10
            ? holding->largest_named
            : holding->largest;
    GString *text = g_string_new(NULL);

    if (g_str_equal(holding->root, NMT_UNREACHED_HOLDER))
        g_string_printf(text,
                        "Perhaps lost: no pointer was found to %s in %" PRIu64
                        " blocks, with %" PRIu64 " x %s. A warning says why that is not certain.",
                        amount(review, holding->bytes).text, holding->count, main->count,
                        main->type);
    else
        g_string_printf(
            text,
            "Held: %s keeps %s in %" PRIu64 " blocks, %.0f%% of the heap, with %" PRIu64 " x %s.",
            holding->root, amount(review, holding->bytes).text, holding->count,
            nmt_percent(holding->bytes, review->process->census.bytes), main->count, main->type);
    append_origin(text, review, main);
    return text;
}

static void find_held(const struct nmt_review *review, GArray *findings)
{
    g_autoptr(GArray) holdings = sum_by_root(&review->process->census);

    for (guint i = 0; i < holdings->len; i++) {
        const struct holding *holding = &g_array_index(holdings, struct holding, i);

        if (i < MAX_HOLDERS && nmt_review_is_notable(review, holding->bytes, LEAST_HELD_PERCENT))
            add(findings, holding->bytes, describe_held(review, holding));
        g_free(holding->root);
    }
}

static GString *describe_free(const struct nmt_review *review, const struct nmt_heap_info *heap)
{
    g_autofree char *remedy = nmt_retention_remedy(review->process, heap->allocator);
    GString *text = g_string_new(NULL);

    g_string_printf(
        text, "Retention: %s holds %s that is free but resident, %.0f%% of RSS, beside %s in use. ",
        heap->allocator, amount(review, heap->free_resident).text,
        nmt_percent(heap->free_resident, review->process->total.resident),
        amount(review, nmt_heap_live_bytes(heap)).text);
    return g_string_append(text, remedy);
}

bool nmt_review_heap(const struct nmt_review *review)
{
    g_autoptr(GArray) findings = g_array_new(FALSE, FALSE, sizeof(struct finding));
    size_t count;
    const struct nmt_heap_info *heaps = nmt_process_heaps(review->process, &count);

    for (size_t i = 0; i < count && !review->is_stale; i++)
        if (nmt_review_is_notable(review, heaps[i].free_resident, LEAST_FREE_PERCENT))
            add(findings, heaps[i].free_resident, describe_free(review, &heaps[i]));
    bool has_retention = findings->len;
    find_lost(review, findings);
    find_held(review, findings);
    g_array_sort(findings, compare_largest_first);
    for (guint i = 0; i < findings->len; i++)
        g_ptr_array_add(review->findings, g_array_index(findings, struct finding, i).text);
    return has_retention;
}
