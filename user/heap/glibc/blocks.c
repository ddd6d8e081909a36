#include "heap/glibc/blocks.h"

#include "heap/glibc/layout.h"
#include "heap/glibc/thread_cache.h"

#define IS_MMAPPED 2
#define HEADER_BYTES offsetof(struct chunk, forward)
/* After a damaged header, this many chunks in a row show that the walk has found its way again. */
#define CONVINCING_CHUNKS 8

struct cursor {
    struct nmt_walk *walk;
    const struct nmt_glibc_layout *layout;
    struct nmt_span segment;
    guint next_free; /* in the heap's free spans */
    GArray *caches;  /* uint64_t: threads' caches, and the blocks in them */
};

static struct chunk header_at(const struct cursor *cursor, uint64_t at)
{
    struct nmt_walk *walk = cursor->walk;
    /* Only the two sizes of the last header are sure to be mapped. */
    const uint64_t *words =
        nmt_window_at(&walk->window, at,
                      at < cursor->segment.end ? HEADER_BYTES + sizeof(uint64_t) : HEADER_BYTES);
    struct chunk chunk = {words[0], words[1], at < cursor->segment.end ? words[2] : 0, 0};

    if (!chunk.size)
        nmt_target_fetch(walk->memory, at, &chunk, HEADER_BYTES);
    return chunk;
}

/* A chunk ends past the last header if it has joined the top since the arena was read. */
static bool is_sound(const struct cursor *cursor, uint64_t at, const struct chunk *chunk)
{
    uint64_t size = chunk_size(chunk);

    return !(chunk->size & IS_MMAPPED) && size % CHUNK_ALIGNMENT == 0 &&
           size <= cursor->segment.end - at &&
           (size >= MIN_CHUNK || (size && at + size == cursor->segment.end));
}

static bool is_in_fast_bin(struct cursor *cursor, uint64_t at, const struct chunk *chunk)
{
    const GArray *free_spans = cursor->walk->heap.free_spans;

    if (!cursor->layout->has_fast_bins || chunk_size(chunk) > fast_size(FAST_BINS - 1))
        return false;
    while (free_spans && cursor->next_free < free_spans->len &&
           g_array_index(free_spans, struct nmt_span, cursor->next_free).end <= at)
        cursor->next_free++;
    if (free_spans && (cursor->next_free == free_spans->len ||
                       g_array_index(free_spans, struct nmt_span, cursor->next_free).start > at))
        return false;

    /* The lists were read earlier, or not at all, so the chunk must also have a link. */
    uint64_t link = unmasked_link(at, chunk->forward);
    return !link ||
           (link % CHUNK_ALIGNMENT == 0 && nmt_ranges_find(cursor->layout->segments, link)) ||
           (free_spans &&
            (!chunk->forward || nmt_ranges_find(cursor->layout->segments, chunk->forward)));
}

static void add_chunk(struct cursor *cursor, uint64_t at, const struct chunk *chunk)
{
    struct nmt_walk *walk = cursor->walk;
    uint64_t block = at + HEADER_BYTES;

    if (chunk_size(chunk) < MIN_CHUNK || is_in_fast_bin(cursor, at, chunk))
        return;
    if (nmt_glibc_may_be_thread_cache(chunk_size(chunk)))
        nmt_glibc_add_thread_cache(walk, block, chunk_size(chunk), cursor->caches);
    walk->heap.blocks++;
    if (walk->blocks)
        nmt_block_list_add(walk->blocks, block, chunk_size(chunk) - sizeof(uint64_t));
}

/* Returns where it lost its way, or the segment's end. Whether a chunk is free is in the next. */
static uint64_t add_chunks(struct cursor *cursor, uint64_t at)
{
    struct chunk chunk = header_at(cursor, at);

    while (at < cursor->segment.end && is_sound(cursor, at, &chunk)) {
        struct chunk next = header_at(cursor, at + chunk_size(&chunk));

        if (next.size & PREVIOUS_IN_USE)
            add_chunk(cursor, at, &chunk);
        else if (next.previous_size != chunk_size(&chunk))
            break;
        at += chunk_size(&chunk);
        chunk = next;
    }
    return at;
}

static bool leads_on(const struct cursor *cursor, uint64_t at)
{
    struct nmt_walk *walk = cursor->walk;
    struct chunk chunk = {.size = *(const uint64_t *)nmt_window_at(
                              &walk->window, at + sizeof(uint64_t), sizeof(uint64_t))};

    for (int count = 0; count < CONVINCING_CHUNKS && at < cursor->segment.end; count++) {
        uint64_t size = chunk_size(&chunk);

        if (!is_sound(cursor, at, &chunk) ||
            !nmt_walk_fetch(walk, at + size, &chunk, HEADER_BYTES) ||
            (!(chunk.size & PREVIOUS_IN_USE) && chunk.previous_size != size))
            return false;
        at += size;
    }
    return true;
}

static uint64_t find_way(const struct cursor *cursor, uint64_t from)
{
    NMT_FOR_PIECES (piece, size, cursor->walk->memory, from, cursor->segment.end)
        for (uint64_t at = piece; at < piece + size; at += CHUNK_ALIGNMENT)
            if (leads_on(cursor, at))
                return at;
    return cursor->segment.end;
}

/* The chunk before a bad header may have been caught in the middle of a split or a merge. */
static void add_segment(struct cursor *cursor)
{
    struct nmt_walk *walk = cursor->walk;
    uint64_t at = cursor->segment.start;

    for (int attempt = 0; at < cursor->segment.end; nmt_walk_forget(walk)) {
        uint64_t stop = add_chunks(cursor, at);

        attempt = stop > at ? 1 : attempt + 1;
        at = stop;
        if (attempt < NMT_WALK_ATTEMPTS && nmt_walk_spend(walk, NMT_PAGE_SIZE))
            continue;
        at = walk->budget ? find_way(cursor, stop + CHUNK_ALIGNMENT) : cursor->segment.end;
        nmt_spans_add(walk->unread, stop, at);
        attempt = 0;
    }
}

/* From glibc 2.43 the size leaves out the header, and the word before it has a flag. */
static uint64_t mapping_size(const struct chunk *chunk)
{
    uint64_t size = chunk_size(chunk);

    if (chunk->previous_size > 1 || (chunk->size & 7) != IS_MMAPPED ||
        (size % NMT_PAGE_SIZE && (size + HEADER_BYTES) % NMT_PAGE_SIZE))
        return 0;
    return nmt_page_ceiling(size);
}

/* The kernel merges their mappings, so one may begin at any page. Returns how many bytes it found.
 */
static uint64_t add_mmapped(struct nmt_walk *walk, const struct nmt_vma *vma, uint64_t wanted)
{
    uint64_t found = 0;
    struct chunk chunk = {0};

    for (uint64_t at = vma->start;
         found < wanted && nmt_target_next_piece(walk->memory, &at, vma->end);) {
        const struct nmt_span *own = nmt_ranges_find(walk->heap.own, at);
        uint64_t size = !own && nmt_target_fetch(walk->memory, at, &chunk, HEADER_BYTES)
                            ? mapping_size(&chunk)
                            : 0;

        if (!size || size > wanted - found || !nmt_target_is_private(walk->memory, at, at + size)) {
            at = own ? nmt_page_ceiling(own->end) : at + NMT_PAGE_SIZE;
            continue;
        }
        nmt_block_list_add(walk->blocks, at + HEADER_BYTES, size - HEADER_BYTES);
        nmt_spans_add(walk->claimed, at, at + size);
        found += size;
        at += size;
    }
    return found;
}

static void add_all_mmapped(struct nmt_walk *walk)
{
    const GArray *vmas = walk->memory->vmas;
    uint64_t wanted = walk->heap.mmapped;

    for (guint i = 0; i < vmas->len && wanted; i++) {
        const struct nmt_vma *vma = &g_array_index(vmas, struct nmt_vma, i);

        if (!vma->inode && !vma->shared && vma->prot & PROT_WRITE)
            wanted -= add_mmapped(walk, vma, wanted);
    }
    nmt_spans_seal(walk->claimed);
    g_autoptr(GArray) arenas = walk->heap.own;
    walk->heap.own = nmt_spans_unite(arenas, walk->claimed);
}

void nmt_glibc_list_blocks(struct nmt_walk *walk, const struct nmt_glibc_layout *layout)
{
    g_autoptr(GArray) caches = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct cursor cursor = {.walk = walk, .layout = layout, .caches = caches};

    for (guint i = 0; i < layout->segments->len; i++) {
        cursor.segment = g_array_index(layout->segments, struct nmt_span, i);
        if (nmt_target_is_private(walk->memory, cursor.segment.start, cursor.segment.start + 1) &&
            cursor.segment.end <= INT64_MAX &&
            (cursor.segment.start | cursor.segment.end) % CHUNK_ALIGNMENT == 0)
            add_segment(&cursor);
        else
            nmt_spans_add(walk->unread, cursor.segment.start, cursor.segment.end);
    }
    walk->heap.blocks = nmt_excess(walk->heap.blocks, caches->len) + layout->mmapped_count;
    walk->heap.has_blocks = true;
    nmt_spans_seal(walk->unread);
    walk->heap.unread = nmt_spans_measure(walk->unread, 0, UINT64_MAX);
    if (!walk->blocks)
        return;
    for (guint i = 0; i < caches->len; i++)
        nmt_block_list_drop(walk->blocks, g_array_index(caches, uint64_t, i));
    walk->heap.own = nmt_spans_subtract(layout->extent, walk->unread);
    add_all_mmapped(walk);
}
