#include "census/groups.h"

#include <stdlib.h>

#include "census/result.h"

#define MAX_GROUPS 2000
#define PEEKED_BYTES 256
#define MIN_SAMPLE_BYTES 6
#define MAX_SAMPLE_BYTES 64

struct tally {
    uint64_t bytes;
    uint64_t count;
    uint32_t path;
    uint32_t last_block;
    uint32_t group;
};

struct grouping {
    struct nmt_census_info *info;
    GStringChunk *strings;
    const struct nmt_paths *paths;
    GHashTable *indices; /* by holder and type */
    GHashTable *listed_roots;
};

static void append_way(const struct nmt_paths *paths, const struct nmt_path *path, GString *text)
{
    const struct nmt_path *parent = nmt_paths_get(paths, path->parent);

    if (parent->parent) {
        append_way(paths, parent, text);
        g_string_append(text, NMT_HOLDER_ARROW);
    }
    g_string_append_printf(text, "%s%s", parent->name, path->members);
}

/* Past the limit, the small groups of each root are merged, and then the small roots. */
static uint32_t group_of(const struct grouping *grouping, const struct nmt_path *path)
{
    GArray *groups = grouping->info->groups;
    g_autoptr(GString) holder = g_string_new(NULL);
    const struct nmt_path *root = path;
    const char *type = path->name;

    while (root->parent)
        root = nmt_paths_get(grouping->paths, root->parent);
    if (groups->len >= MAX_GROUPS) {
        type = path->is_object && groups->len < 2 * MAX_GROUPS ? type : "(other types)";
        g_string_assign(holder, !root->name ? ""
                                : g_hash_table_contains(grouping->listed_roots, root)
                                    ? root->name
                                    : "(other holders)");
    } else if (root->name) {
        append_way(grouping->paths, path, holder);
        g_hash_table_add(grouping->listed_roots, (void *)root);
    }
    char *key = g_strdup_printf("%d%s\n%s", root->is_lost, holder->str, type);
    void *index = GUINT_TO_POINTER(groups->len);

    if (!g_hash_table_lookup_extended(grouping->indices, key, NULL, &index)) {
        struct nmt_census_group *group = nmt_schema_append(&nmt_census_group_schema, groups);

        group->type = g_string_chunk_insert_const(grouping->strings, type);
        group->holder =
            root->name ? g_string_chunk_insert_const(grouping->strings, holder->str) : NULL;
        group->is_lost = root->is_lost;
        group->root_span = root->span;
        if (root->name && root->is_variable && g_str_has_prefix(holder->str, root->name))
            group->root_length = (uint32_t)strlen(root->name);
        index = GUINT_TO_POINTER(groups->len - 1);
    }
    g_hash_table_insert(grouping->indices, key, index);
    return GPOINTER_TO_UINT(index);
}

/* The longest printable stretch near the block's start. */
static const char *sample_of(GStringChunk *strings, struct nmt_window *window, uint64_t start,
                             uint64_t size)
{
    size = MIN(size, PEEKED_BYTES);
    const char *bytes = nmt_window_at(window, start, size);
    const char *best = NULL;
    size_t most = MIN_SAMPLE_BYTES;

    for (size_t at = 0, length = 0; at < size; at++) {
        length = g_ascii_isprint(bytes[at]) ? length + 1 : 0;
        if (length > most) {
            most = length;
            best = bytes + at + 1 - length;
        }
    }
    return best ? g_string_chunk_insert_len(strings, best, (gssize)MIN(most, MAX_SAMPLE_BYTES))
                : NULL;
}

static void add_tally(const struct grouping *grouping, struct tally *tally)
{
    struct nmt_census_info *info = grouping->info;
    const struct nmt_path *path = nmt_paths_get(grouping->paths, tally->path);
    uint64_t count = path->is_part ? 0 : tally->count;

    tally->group = group_of(grouping, path->is_indirect || path->is_part
                                          ? nmt_paths_get(grouping->paths, path->parent)
                                          : path);
    struct nmt_census_group *group =
        &g_array_index(info->groups, struct nmt_census_group, tally->group);
    group->bytes += tally->bytes;
    group->count += count;
    group->indirect_bytes += path->is_indirect ? tally->bytes : 0;
    group->indirect_count += path->is_indirect ? tally->count : 0;
    info->bytes += tally->bytes;
    info->count += count;
    info->lost_bytes += group->is_lost ? tally->bytes : 0;
    info->lost_count += group->is_lost ? count : 0;
}

static void add_samples(const struct grouping *grouping, const struct tally *tallies,
                        uint32_t count, const struct nmt_block_list *blocks,
                        const struct nmt_target_memory *memory)
{
    struct nmt_window window;

    nmt_window_init(&window, memory);
    for (const struct tally *tally = tallies; tally < tallies + count && tally->count; tally++) {
        struct nmt_census_group *group =
            &g_array_index(grouping->info->groups, struct nmt_census_group, tally->group);

        if (!group->sample)
            group->sample =
                sample_of(grouping->strings, &window, nmt_block_start(blocks, tally->last_block),
                          nmt_block_size(blocks, tally->last_block));
    }
    nmt_window_clear(&window);
}

static int compare_tallies(const void *one, const void *other)
{
    return NMT_COMPARE(((const struct tally *)other)->bytes, ((const struct tally *)one)->bytes);
}

static int compare_groups(const void *one, const void *other, void *groups)
{
    return NMT_COMPARE(
        g_array_index((GArray *)groups, struct nmt_census_group, *(const uint32_t *)other).bytes,
        g_array_index((GArray *)groups, struct nmt_census_group, *(const uint32_t *)one).bytes);
}

/* Returns each group's new index, by its old one. */
static uint32_t *sort_groups(GArray *groups)
{
    g_autofree struct nmt_census_group *old = g_memdup2(groups->data, groups->len * sizeof(*old));
    g_autofree uint32_t *order = g_new(uint32_t, groups->len + 1);
    uint32_t *places = g_new0(uint32_t, groups->len + 1);

    for (uint32_t i = 0; i < groups->len; i++)
        order[i] = i;
    qsort_r(order, groups->len, sizeof(*order), compare_groups, groups);
    for (uint32_t i = 0; i < groups->len; i++) {
        g_array_index(groups, struct nmt_census_group, i) = old[order[i]];
        places[order[i]] = i;
    }
    return places;
}

static uint32_t marks_of(const struct nmt_path *path)
{
    return (path->is_indirect ? NMT_CENSUS_INDIRECT : 0) |
           (path->is_object && !path->is_free
                ? (uint32_t)(path->offset / NMT_OBJECT_STEP + 1) << NMT_CENSUS_OBJECT_SHIFT
                : 0);
}

void nmt_groups_make(struct nmt_census_info *info, GStringChunk *strings,
                     const struct nmt_paths *paths, const struct nmt_block_list *blocks,
                     uint32_t *path_of, const struct nmt_target_memory *memory)
{
    uint32_t count = nmt_paths_count(paths) + 1;
    g_autofree struct tally *tallies = g_new0(struct tally, count);
    g_autofree uint32_t *groups = g_new0(uint32_t, count);
    g_autoptr(GHashTable) indices = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) listed_roots = g_hash_table_new(NULL, NULL);
    struct grouping grouping = {info, strings, paths, indices, listed_roots};

    for (uint32_t block = 0; block < blocks->count; block++) {
        struct tally *tally = &tallies[path_of[block]];

        *tally = (struct tally){tally->bytes + nmt_block_size(blocks, block), tally->count + 1,
                                path_of[block], block, 0};
    }
    qsort(tallies, count, sizeof(*tallies), compare_tallies);
    for (uint32_t i = 0; i < count && tallies[i].count; i++)
        add_tally(&grouping, &tallies[i]);
    if (memory)
        add_samples(&grouping, tallies, count, blocks, memory);

    g_autofree uint32_t *places = sort_groups(info->groups);
    for (uint32_t i = 0; i < count && tallies[i].count; i++)
        groups[tallies[i].path] =
            places[tallies[i].group] | marks_of(nmt_paths_get(paths, tallies[i].path));
    for (uint32_t block = 0; block < blocks->count; block++)
        path_of[block] = groups[path_of[block]];
}
