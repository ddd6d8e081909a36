#include "heap/glibc/sweep.h"

#include "base/spans.h"

#define MIN_PIECE (4 * NMT_KIB)
#define MAX_PIECE (256 * NMT_KIB)
/* Past a chunk this large, a new read is cheaper than copying what lies between. */
#define WORTH_SKIPPING (8 * NMT_KIB)
#define MAX_RETRIES 3

struct cursor {
    struct nmt_glibc_sweep *sweep;
    const struct arena *arena;
    uint64_t lowest, highest; /* of the arena's chunks */
    uint8_t *piece;
    uint64_t piece_start, piece_end;
    /* Each link is added as one end has it and taken off as the other has it, in any order. */
    uint64_t link_balance;
};

static uint64_t hash_link(uint64_t from, uint64_t to)
{
    return nmt_hash_word(nmt_hash_word(from) + to);
}

static void balance_links(struct cursor *cursor, uint64_t at, uint64_t forward, uint64_t back)
{
    cursor->link_balance += hash_link(at, forward) - hash_link(back, at);
}

/* Pieces double in size while chunks are small, and start small again after a large one. */
static const struct chunk *header_at(struct cursor *cursor, uint64_t at, uint64_t last_header)
{
    if (at < cursor->piece_start || at + sizeof(struct chunk) > cursor->piece_end) {
        bool is_near = nmt_excess(at, cursor->piece_end) < WORTH_SKIPPING;
        uint64_t size = is_near ? 2 * (cursor->piece_end - cursor->piece_start) : 0;

        /* Only the two sizes of the last header are sure to be mapped. */
        size = MIN(CLAMP(size, MIN_PIECE, MAX_PIECE),
                   last_header + offsetof(struct chunk, forward) - at);
        size = cursor->sweep->read(cursor->sweep->data, at, cursor->piece, size);
        cursor->piece_start = at;
        cursor->piece_end = at + size;
        if (!size)
            return NULL;
    }
    return (const struct chunk *)(cursor->piece + (at - cursor->piece_start));
}

static bool may_be_chunk(const struct cursor *cursor, uint64_t address)
{
    return address % CHUNK_ALIGNMENT == 0 && address >= cursor->lowest && address < cursor->highest;
}

static void note_used(struct cursor *cursor, uint64_t at, const struct chunk *chunk)
{
    uint64_t bin = (chunk_size(chunk) - MIN_CHUNK) / CHUNK_ALIGNMENT;
    uint64_t unmasked = unmasked_link(at, chunk->forward);

    if (bin < FAST_BINS && cursor->arena->fast_bins[bin] &&
        (!unmasked || may_be_chunk(cursor, unmasked) || may_be_chunk(cursor, chunk->forward)))
        nmt_fast_index_add(cursor->sweep->fast, at, chunk);
}

static void note_free(struct cursor *cursor, uint64_t at, const struct chunk *chunk)
{
    struct nmt_span span = {.start = at, .end = at + chunk_size(chunk)};

    g_array_append_val(cursor->sweep->free_spans, span);
    cursor->sweep->free_bytes += chunk_size(chunk);
    balance_links(cursor, at, chunk->forward, chunk->back);
}

/* A full heap ends with a chunk that is only a header, and then a header of size 0. */
static bool is_sound(const struct cursor *cursor, uint64_t at, const struct chunk *chunk,
                     uint64_t last_header)
{
    uint64_t size = chunk_size(chunk);

    return size % CHUNK_ALIGNMENT == 0 && size <= cursor->arena->max_system_bytes &&
           size <= UINT64_MAX - at &&
           (size >= MIN_CHUNK || (size && at + size == last_header) || at == last_header);
}

/* Whether a chunk is free is written in the header of the next. */
static bool sweep_segment(struct cursor *cursor, uint64_t at, uint64_t last_header)
{
    const struct chunk *first = header_at(cursor, at, last_header);
    unsigned retries = 0;

    if (!first || !is_sound(cursor, at, first, last_header))
        return false;
    /* A chunk ends past the last header if it has joined the top since the arena was read. */
    for (struct chunk chunk = *first; at < last_header && chunk_size(&chunk) <= last_header - at;) {
        uint64_t next_at = at + chunk_size(&chunk);
        const struct chunk *next = header_at(cursor, next_at, last_header);

        if (!next || cursor->sweep->free_spans->len >= cursor->sweep->max_chunks)
            return false;
        if (!is_sound(cursor, next_at, next, last_header)) {
            /* It may have been caught in the middle of a split. */
            cursor->piece_end = cursor->piece_start;
            next = ++retries > MAX_RETRIES ? NULL : header_at(cursor, at, last_header);
            if (!next || !is_sound(cursor, at, next, last_header))
                return false;
            chunk = *next;
            continue;
        }
        if (next->size & PREVIOUS_IN_USE)
            note_used(cursor, at, &chunk);
        else if (next->previous_size == chunk_size(&chunk))
            note_free(cursor, at, &chunk);
        at = next_at;
        chunk = *next;
        retries = 0;
    }
    return true;
}

bool nmt_glibc_sweep_run(struct nmt_glibc_sweep *sweep, uint64_t arena_address,
                         const struct arena *arena, const GArray *segments)
{
    const struct nmt_span *all = (const struct nmt_span *)segments->data;
    g_autofree uint8_t *piece = g_malloc0(MAX_PIECE + sizeof(struct chunk));
    struct cursor cursor = {.sweep = sweep, .arena = arena, .piece = piece};

    sweep->fast = nmt_fast_index_new(sweep->max_chunks);
    for (guint i = 0; i < segments->len; i++) {
        cursor.lowest = all[0].start;
        cursor.highest = all[segments->len - 1].end;
        if ((all[i].start | all[i].end) % CHUNK_ALIGNMENT ||
            !sweep_segment(&cursor, all[i].start, all[i].end))
            return false;
    }
    for (unsigned bin = 0; bin < BINS; bin++)
        balance_links(&cursor, bin_address(arena_address, bin), arena->bins[bin].forward,
                      arena->bins[bin].back);
    sweep->links_agree = !cursor.link_balance;
    nmt_fast_index_seal(sweep->fast);
    return true;
}
