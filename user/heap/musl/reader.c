/* musl keeps a descriptor for each group of up to 32 slots, in a list of pages with a secret. */
#include "heap/musl/reader.h"

#include "heap/runs.h"

#define UNIT 16
#define SLOT_HEADER_BYTES 4
#define MAX_SLOTS 32
#define SMALL_CLASSES 48
/* In the top bits of a slot's header, where otherwise the number of spare bytes is. */
#define SPARE_AT_END 5
#define BLOCK_IS_FURTHER 7

struct context {
    uint64_t secret;
    uint32_t is_set_up, mmap_count;
    uint64_t spare[5];
    uint64_t first_area, last_area;
};

struct group {
    uint64_t previous, next, memory;
    uint32_t available, freed;
    uint64_t last_slot : 5, may_be_freed : 1, class : 6, pages : 52;
};

#define AREA_GROUPS ((NMT_PAGE_SIZE - 3 * sizeof(uint64_t)) / sizeof(struct group))

struct area {
    uint64_t secret, next, count;
    struct group groups[AREA_GROUPS];
};

struct slot_header {
    uint8_t overflow, index : 5, spare : 3;
    uint16_t offset;
};

static uint64_t slot_size(const struct group *group)
{
    static const uint16_t units[SMALL_CLASSES] = {
        1,    2,    3,    4,    5,    6,    7,    8,    9,    10,   12,   15,
        18,   20,   25,   31,   36,   42,   50,   63,   72,   84,   102,  127,
        146,  170,  204,  255,  292,  340,  409,  511,  584,  682,  818,  1023,
        1169, 1364, 1637, 2047, 2340, 2730, 3276, 4095, 4680, 5460, 6552, 8191};

    if (!group->last_slot && group->pages)
        return group->pages * NMT_PAGE_SIZE - UNIT;
    return group->class < SMALL_CLASSES ? units[group->class] * (uint64_t)UNIT : 0;
}

static struct slot_header header_before(struct nmt_walk *walk, uint64_t address)
{
    return *(const struct slot_header *)nmt_window_at(&walk->window, address - SLOT_HEADER_BYTES,
                                                      SLOT_HEADER_BYTES);
}

/* A block lies at a varying offset in its slot, and its header gives the size that was asked for.
 */
static struct nmt_span narrow(struct nmt_walk *walk, struct nmt_span slot)
{
    struct nmt_span block = {.start = slot.start, .end = slot.end - SLOT_HEADER_BYTES};
    struct slot_header header = header_before(walk, block.start);

    if (header.spare == BLOCK_IS_FURTHER &&
        header.offset * (uint64_t)UNIT < block.end - block.start) {
        block.start += header.offset * (uint64_t)UNIT;
        header = header_before(walk, block.start);
    }
    uint64_t spare = header.spare != SPARE_AT_END
                         ? header.spare
                         : *(const uint32_t *)nmt_window_at(
                               &walk->window, block.end - sizeof(uint32_t), sizeof(uint32_t));
    block.end -= spare <= block.end - block.start ? spare : 0;
    return block;
}

static int compare_groups(const void *one, const void *other)
{
    return NMT_COMPARE(((const struct group *)one)->memory, ((const struct group *)other)->memory);
}

static void list_groups(struct nmt_walk *walk, const struct context *context, GArray *groups)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    struct area area;

    for (uint64_t at = context->first_area; at; at = area.next) {
        if (!g_hash_table_add(seen, GSIZE_TO_POINTER(at)) ||
            !nmt_walk_fetch(walk, at, &area, sizeof(area)) || area.secret != context->secret) {
            walk->budget = 0;
            return;
        }
        nmt_runs_claim_table(walk, at, at + NMT_PAGE_SIZE);
        for (size_t i = 0; i < G_N_ELEMENTS(area.groups); i++)
            if (area.groups[i].memory)
                g_array_append_val(groups, area.groups[i]);
    }
}

/* A small group lies in a slot of another, which is then no block. `groups` are in order. */
static void add_group(struct nmt_walk *walk, const GArray *groups, guint index)
{
    const struct group *group = &g_array_index(groups, struct group, index);
    uint8_t is_free[MAX_SLOTS];
    struct nmt_run run = {group->memory + UNIT, slot_size(group), group->last_slot + 1U, is_free,
                          narrow};
    uint64_t end = run.start + run.block_size * run.count;

    if (!run.block_size || group->memory % UNIT || group->pages > UINT32_MAX ||
        !nmt_runs_claim(walk, group->memory,
                        MAX(end, group->memory + group->pages * NMT_PAGE_SIZE)))
        return;
    for (uint32_t slot = 0; slot < run.count; slot++)
        is_free[slot] = (group->available | group->freed) >> slot & 1;
    for (guint next = index + 1; next < groups->len && nmt_walk_spend(walk, 1); next++) {
        uint64_t inner = g_array_index(groups, struct group, next).memory;

        if (inner >= end)
            break;
        if (inner >= run.start)
            is_free[(inner - run.start) / run.block_size] = NMT_HOLDS_RUN;
    }
    nmt_runs_add(walk, &run);
}

/*
 * The secret alone is no proof: any word that a page also starts with would pass for one. The last
 * area may be newer than the list of mappings, so the first is looked at.
 */
static bool is_context(struct nmt_walk *walk, const struct context *context)
{
    return context->is_set_up == 1 && context->secret && context->first_area &&
           (context->first_area | context->last_area) % NMT_PAGE_SIZE == 0 &&
           nmt_ranges_find(walk->memory->resident, context->first_area) &&
           nmt_walk_word(walk, context->first_area) == context->secret &&
           nmt_walk_word(walk, context->first_area + offsetof(struct area, count)) == AREA_GROUPS;
}

void nmt_musl_read(struct nmt_walk *walk)
{
    g_autoptr(GArray) groups = g_array_new(FALSE, FALSE, sizeof(struct group));
    bool is_found = false;

    NMT_FOR_STATICS (data, walk->statics) {
        for (size_t i = 0; i + sizeof(struct context) / sizeof(uint64_t) <= nmt_static_words(data);
             i++) {
            if (is_context(walk, (const struct context *)(data->words + i))) {
                is_found = true;
                list_groups(walk, (const struct context *)(data->words + i), groups);
            }
        }
    }
    g_array_sort(groups, compare_groups);
    for (guint i = 0; i < groups->len; i++)
        add_group(walk, groups, i);
    if (is_found)
        nmt_runs_close(walk);
}
