/*
 * A variable lists a pool of each size class. A pool knows the index of its arena, which tells the
 * table of all arenas from the module's other pointers.
 */
#include "heap/pymalloc/reader.h"

#include <string.h>

#include "heap/runs.h"

#define CLASSES 32
#define CLASS_BYTES 16
#define LIST_WORDS (2 * CLASSES)
#define SMALL_POOL_BYTES (4 * NMT_KIB)
#define LARGE_POOL_BYTES (16 * NMT_KIB)
#define POOLS_IN_ARENA 64
#define FIRST_ARENAS 16
#define MAX_ARENAS (UINT32_C(1) << 24)
#define MOST_STARTS 8
/* A thread that is in the middle of a call has changed the count or the list, and not both. */
#define MOST_MISCOUNT 2

struct pool {
    uint32_t count, padding;
    uint64_t free_block, next, previous;
    uint32_t arena, class, next_offset, last_offset;
};

struct arena {
    uint64_t address, next_pool;
    uint32_t free_pools, pools;
    uint64_t first_free_pool, next, previous;
};

struct reader {
    struct nmt_walk *walk;
    uint64_t pool_bytes;
    uint64_t some_pool;
    uint32_t its_arena;
    uint64_t table;
    uint8_t bytes[LARGE_POOL_BYTES];
};

static uint64_t block_size(const struct pool *pool)
{
    return ((uint64_t)pool->class + 1) * CLASS_BYTES;
}

/* An empty list points at a pool whose links would be the list's own two words. */
static bool is_empty_list(const struct nmt_static_data *data, size_t word)
{
    uint64_t address = data->start + word * sizeof(uint64_t);

    return data->words[word] == address - offsetof(struct pool, next) ||
           data->words[word] == address - offsetof(struct pool, previous);
}

/* Pools come and go meanwhile, so most are enough. */
static bool has_lists_at(struct reader *reader, const struct nmt_static_data *data, size_t first)
{
    int balance = 0;

    for (uint32_t class = 0; class < CLASSES; class ++) {
        size_t word = first + 2 * (size_t) class;
        struct pool pool = {0};

        if (is_empty_list(data, word))
            continue;
        nmt_walk_fetch(reader->walk, data->words[word], &pool, sizeof(pool));
        uint64_t bytes = pool.last_offset + block_size(&pool);
        if (pool.class != class || (bytes != SMALL_POOL_BYTES && bytes != LARGE_POOL_BYTES)) {
            if (--balance < -CLASSES / 8)
                return false;
            continue;
        }
        balance++;
        reader->pool_bytes = bytes;
        reader->some_pool = data->words[word];
        reader->its_arena = pool.arena;
    }
    return balance > 0;
}

static bool has_lists(struct reader *reader, const struct nmt_static_data *data)
{
    for (size_t word = 0, run = 0; word < nmt_static_words(data); word++) {
        bool is_pool = data->words[word] && data->words[word] % SMALL_POOL_BYTES == 0;

        run = is_pool || is_empty_list(data, word) ? run + 1 : 0;
        if (run - LIST_WORDS < MOST_STARTS && has_lists_at(reader, data, word + 1 - LIST_WORDS))
            return true;
    }
    return false;
}

static uint64_t arena_end(const struct reader *reader, const struct arena *arena)
{
    return arena->address + POOLS_IN_ARENA * reader->pool_bytes;
}

static uint64_t first_pool(const struct reader *reader, const struct arena *arena)
{
    return (arena->address + reader->pool_bytes - 1) & ~(reader->pool_bytes - 1);
}

static struct arena arena_at(const struct reader *reader, uint64_t index)
{
    struct arena arena = {0};

    nmt_walk_fetch(reader->walk, reader->table + index * sizeof(arena), &arena, sizeof(arena));
    return arena;
}

static bool is_in_use(const struct reader *reader, const struct arena *arena)
{
    return arena->address &&
           arena->pools == POOLS_IN_ARENA - (first_pool(reader, arena) != arena->address) &&
           arena->next_pool % reader->pool_bytes == 0 && arena->next_pool >= arena->address &&
           arena->next_pool <= arena_end(reader, arena);
}

static bool find_table(struct reader *reader, unsigned module)
{
    const GArray *statics = reader->walk->statics;

    NMT_FOR_STATICS (data, statics) {
        for (size_t i = 0; data->module == module && i < nmt_static_words(data); i++) {
            const struct nmt_vma *vma;

            reader->table = data->words[i];
            if (!reader->table || reader->table % CLASS_BYTES ||
                !(vma = nmt_ranges_find(reader->walk->memory->vmas, reader->table)) || vma->inode)
                continue;
            struct arena arena = arena_at(reader, reader->its_arena);
            if (is_in_use(reader, &arena) && reader->some_pool >= arena.address &&
                reader->some_pool < arena.next_pool)
                return true;
        }
    }
    return false;
}

/* Those that are not in use are a list, of which only one is the last. */
static bool table_has(const struct reader *reader, uint32_t index)
{
    for (uint32_t at = index; at < index + 2; at++) {
        struct arena arena = arena_at(reader, at);
        uint64_t next = arena.next - reader->table;

        if (is_in_use(reader, &arena) ||
            (!arena.address && next % sizeof(arena) == 0 && next / sizeof(arena) < MAX_ARENAS))
            return true;
    }
    return false;
}

/* How many blocks the free list has, or -1 if it strays. */
static int64_t mark_free(struct reader *reader, uint64_t address, const struct pool *pool,
                         uint8_t *is_free)
{
    uint64_t size = block_size(pool);
    int64_t count = 0;

    if (pool->free_block &&
        !nmt_target_fetch(reader->walk->memory, address, reader->bytes, pool->next_offset))
        return -1;
    /* The header that was read with the list is the one that fits it. */
    uint64_t at = pool->free_block;
    if (at && memcmp(reader->bytes, pool, sizeof(*pool)) != 0)
        memcpy(&at, reader->bytes + offsetof(struct pool, free_block), sizeof(at));
    for (; at; count++) {
        uint64_t offset = at - address - sizeof(*pool);

        if (offset >= pool->next_offset - sizeof(*pool) || offset % size || is_free[offset / size])
            return -1;
        is_free[offset / size] = true;
        memcpy(&at, reader->bytes + (at - address), sizeof(at));
    }
    return count;
}

static bool add_pool(struct reader *reader, uint64_t address, uint32_t arena, int64_t tolerance)
{
    uint8_t is_free[LARGE_POOL_BYTES / CLASS_BYTES] = {0};
    struct pool pool;

    if (!nmt_target_fetch(reader->walk->memory, address, &pool, sizeof(pool)))
        return false;
    if (!pool.count)
        return true;
    uint64_t size = block_size(&pool);
    if (pool.arena != arena || pool.class >= CLASSES || pool.next_offset > reader->pool_bytes ||
        pool.next_offset < sizeof(pool) + size || (pool.next_offset - sizeof(pool)) % size)
        return false;
    struct nmt_run run = {address + sizeof(pool), size,
                          (uint32_t)((reader->pool_bytes - sizeof(pool)) / size), is_free, NULL};
    uint32_t carved = (uint32_t)((pool.next_offset - sizeof(pool)) / size);
    int64_t free_count = mark_free(reader, address, &pool, is_free);

    if (free_count < 0 || llabs(carved - free_count - pool.count) > tolerance)
        return false;
    memset(is_free + carved, true, run.count - carved);
    nmt_runs_claim_table(reader->walk, address, run.start);
    nmt_runs_add(reader->walk, &run);
    return true;
}

static void add_arena(struct reader *reader, const struct arena *arena, uint32_t index)
{
    struct nmt_walk *walk = reader->walk;

    if (!nmt_runs_claim(walk, arena->address, arena_end(reader, arena)))
        return;
    nmt_walk_need(walk, first_pool(reader, arena), first_pool(reader, arena) + sizeof(struct pool));
    for (uint64_t at = first_pool(reader, arena);
         at < arena->next_pool && nmt_walk_spend(walk, sizeof(struct pool));
         at += reader->pool_bytes) {
        int tries = 0;

        while (tries < NMT_WALK_ATTEMPTS &&
               !add_pool(reader, at, index, tries + 1 < NMT_WALK_ATTEMPTS ? 0 : MOST_MISCOUNT))
            tries++;
        if (tries == NMT_WALK_ATTEMPTS) {
            nmt_walk_need(walk, at, at + reader->pool_bytes);
            nmt_runs_give_up(walk, at, at + reader->pool_bytes);
        }
    }
}

struct listed_arena {
    struct arena arena;
    uint32_t index;
};

/* The table doubles, and may move then, so all of it is read before any pool. */
static void add_arenas(struct reader *reader)
{
    g_autoptr(GArray) arenas = g_array_new(FALSE, FALSE, sizeof(struct listed_arena));

    for (uint32_t index = 0, count = FIRST_ARENAS;
         index < MAX_ARENAS && nmt_walk_spend(reader->walk, sizeof(struct arena)); index++) {
        struct listed_arena listed = {arena_at(reader, index), index};

        if (index == count && !table_has(reader, index))
            break;
        count *= index == count ? 2 : 1;
        if (is_in_use(reader, &listed.arena))
            g_array_append_val(arenas, listed);
    }
    g_array_sort(arenas, nmt_compare_words);
    for (guint i = 0; i < arenas->len; i++) {
        const struct listed_arena *listed = &g_array_index(arenas, struct listed_arena, i);

        if (!i || listed->arena.address >= arena_end(reader, &listed[-1].arena))
            add_arena(reader, &listed->arena, listed->index);
    }
}

void nmt_pymalloc_read(struct nmt_walk *walk)
{
    g_autofree struct reader *reader = g_new0(struct reader, 1);

    reader->walk = walk;
    NMT_FOR_STATICS (data, walk->statics) {
        if (!has_lists(reader, data))
            continue;
        if (!find_table(reader, data->module)) {
            walk->heap.state = NMT_HEAP_TORN;
            return;
        }
        add_arenas(reader);
        nmt_runs_close(walk);
        return;
    }
}
