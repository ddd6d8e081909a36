#include "heap/glibc/fast_index.h"

#include "base/spans.h"

#define ENTRIES_PER_BUCKET 4
#define PREFETCH_DISTANCE 16
#define NONE INT32_MAX

struct entry {
    uint64_t address : 56;
    uint64_t size : 8;
    uint64_t forward;
};

struct link {
    uint32_t next : 31;
    uint32_t is_listed : 1;
};

struct nmt_fast_index {
    GArray *entries;
    guint max_chunks;
    /* The first entry in each bucket of 2^shift addresses, counted from `lowest`. */
    uint32_t *buckets;
    unsigned shift;
    uint64_t lowest, extent;
    /* Apart from the entries, as each step of a list waits for a cache miss in this array. */
    struct link *links;
};

static struct entry *entry_at(const struct nmt_fast_index *index, guint position)
{
    return &g_array_index(index->entries, struct entry, position);
}

struct nmt_fast_index *nmt_fast_index_new(guint max_chunks)
{
    struct nmt_fast_index *index = g_new0(struct nmt_fast_index, 1);

    index->entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
    index->max_chunks = max_chunks;
    return index;
}

void nmt_fast_index_add(struct nmt_fast_index *index, uint64_t address, const struct chunk *chunk)
{
    struct entry entry = {address, chunk_size(chunk), chunk->forward};

    if (index->entries->len < index->max_chunks && entry.address == address)
        g_array_append_val(index->entries, entry);
}

static const uint32_t *bucket_of(const struct nmt_fast_index *index, uint64_t address)
{
    return &index->buckets[MIN(address - index->lowest, index->extent) >> index->shift];
}

static uint32_t find(const struct nmt_fast_index *index, uint64_t address, uint64_t size)
{
    if (!index->buckets || address - index->lowest > index->extent)
        return NONE;
    guint low = bucket_of(index, address)[0];

    /* Written so that it compiles without a branch on the addresses, which no CPU can predict. */
    for (guint count = bucket_of(index, address)[1] - low; count > 1; count -= count / 2)
        low += entry_at(index, low + count / 2)->address <= address ? count / 2 : 0;
    return entry_at(index, low)->address == address && entry_at(index, low)->size == size ? low
                                                                                          : NONE;
}

static void fill_buckets(struct nmt_fast_index *index)
{
    guint count = index->entries->len;

    index->lowest = entry_at(index, 0)->address;
    index->extent = entry_at(index, count - 1)->address - index->lowest;
    index->shift = g_bit_storage(index->extent * ENTRIES_PER_BUCKET / count);

    uint64_t bucket_count = (index->extent >> index->shift) + 1;
    index->buckets = g_new(uint32_t, bucket_count + 1);
    for (guint bucket = 0, i = 0; bucket <= bucket_count; bucket++) {
        while (i < count && (entry_at(index, i)->address - index->lowest) >> index->shift < bucket)
            i++;
        index->buckets[bucket] = i;
    }
}

/* Where the link of that entry, or of the last, leads. Only one of its two readings is near. */
static uint64_t link_of(const struct nmt_fast_index *index, guint position)
{
    const struct entry *entry = entry_at(index, MIN(position, index->entries->len - 1));
    uint64_t unmasked = unmasked_link(entry->address, entry->forward);

    return unmasked % CHUNK_ALIGNMENT == 0 && unmasked - index->lowest <= index->extent
               ? unmasked
               : entry->forward;
}

void nmt_fast_index_seal(struct nmt_fast_index *index)
{
    if (!index->entries->len)
        return;
    fill_buckets(index);
    index->links = g_new(struct link, index->entries->len);
    for (guint i = 0; i < index->entries->len; i++) {
        const uint32_t *soon = bucket_of(index, link_of(index, i + PREFETCH_DISTANCE));

        __builtin_prefetch(bucket_of(index, link_of(index, i + 2 * PREFETCH_DISTANCE)));
        __builtin_prefetch(entry_at(index, soon[0]));
        __builtin_prefetch(entry_at(index, soon[1]));
        index->links[i] =
            (struct link){find(index, link_of(index, i), entry_at(index, i)->size), false};
    }
}

void nmt_fast_index_free(struct nmt_fast_index *index)
{
    g_array_unref(index->entries);
    g_free(index->buckets);
    g_free(index->links);
    g_free(index);
}

bool nmt_fast_index_follow(struct nmt_fast_index *index, uint64_t address, uint64_t size,
                           struct nmt_fast_run *run)
{
    uint32_t position = find(index, address, size);

    if (position == NONE)
        return false;
    for (uint64_t bytes = size; !index->links[position].is_listed; bytes += size) {
        index->links[position].is_listed = true;
        if (index->links[position].next == NONE) {
            const struct entry *last = entry_at(index, position);

            *run = (struct nmt_fast_run){bytes, last->address, last->forward, false};
            return true;
        }
        position = index->links[position].next;
    }
    *run = (struct nmt_fast_run){.is_cycle = true};
    return true;
}

void nmt_fast_index_unlist(struct nmt_fast_index *index, uint64_t size)
{
    for (guint i = 0; i < index->entries->len; i++)
        if (entry_at(index, i)->size == size)
            index->links[i].is_listed = false;
}

void nmt_fast_index_add_listed(const struct nmt_fast_index *index, GArray *spans)
{
    for (guint i = 0; i < index->entries->len; i++) {
        const struct entry *entry = entry_at(index, i);

        if (index->links[i].is_listed)
            nmt_spans_add(spans, entry->address, (uint64_t)entry->address + entry->size);
    }
}
