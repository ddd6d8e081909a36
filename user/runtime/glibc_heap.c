#include "runtime/glibc_heap.h"

#include <string.h>
#include <sys/mman.h>

#include "base/arithmetic.h"
#include "base/spans.h"

#define FAST_BINS 10
#define BINS 127
#define HEAP_RESERVATION (64 * NMT_MIB)
#define NONCONTIGUOUS 2
#define CHUNK_ALIGNMENT 16
#define MIN_CHUNK 32
#define MAX_ARENAS 4096
#define MAX_DATA_BYTES (16 * NMT_MIB)
#define MAX_READS 8000000
#define ATTEMPTS 4

/* struct malloc_state, heap_info and malloc_chunk, as they lie in memory. */
struct arena {
    int32_t mutex, flags, have_fast_chunks, padding;
    uint64_t fast_bins[FAST_BINS];
    uint64_t top, last_remainder;
    struct {
        uint64_t forward, back;
    } bins[BINS];
    uint32_t bin_map[4];
    uint64_t next, next_free, attached_threads, system_bytes, max_system_bytes;
};

struct heap_header {
    uint64_t arena, previous, size;
};

struct chunk {
    uint64_t previous_size, size, forward, back;
};

struct mmap_counts {
    int32_t mmaps, limit, most, fixed_threshold;
};

/* The end of struct malloc_par. From glibc 2.35 an int before the counts leaves padding after. */
struct parameters {
    union {
        struct {
            int32_t earlier[2];
            struct mmap_counts counts;
        } old;
        struct {
            int32_t huge_page_flags;
            struct mmap_counts counts;
            int32_t padding;
        } new;
    };
    uint64_t mmapped, most_mmapped, first_break;
};

struct walk {
    const struct nmt_target_memory *memory;
    struct nmt_glibc_heap heap;
    uint64_t mapped_bytes; /* all that the process has, which no figure can exceed */
    uint64_t reads;
    bool met_swap;
};

static bool fetch(struct walk *walk, uint64_t address, void *buffer, size_t size)
{
    const struct nmt_vma *vma = nmt_ranges_find(walk->memory->vmas, address);

    if (++walk->reads > MAX_READS || !vma || !(vma->prot & PROT_WRITE) || vma->shared)
        return false;
    if (vma->swap && nmt_spans_measure(walk->memory->resident, address, address + size) != size) {
        walk->met_swap = true;
        return false;
    }
    return walk->memory->read(walk->memory->data, address, buffer, size);
}

static uint64_t chunk_size(const struct chunk *chunk)
{
    return chunk->size & ~(uint64_t)7;
}

static bool fetch_chunk(struct walk *walk, const struct arena *arena, uint64_t address,
                        struct chunk *chunk)
{
    return address % CHUNK_ALIGNMENT == 0 && fetch(walk, address, chunk, sizeof(*chunk)) &&
           chunk_size(chunk) >= MIN_CHUNK && chunk_size(chunk) % CHUNK_ALIGNMENT == 0 &&
           chunk_size(chunk) <= MIN(arena->max_system_bytes, walk->mapped_bytes);
}

/* A bin's two pointers are laid out as if they were those of a chunk at this address. */
static uint64_t bin_address(uint64_t arena_address, unsigned bin)
{
    return arena_address + offsetof(struct arena, bins) + bin * 2 * sizeof(uint64_t) -
           offsetof(struct chunk, forward);
}

static void add_free(struct walk *walk, uint64_t address, uint64_t size)
{
    struct nmt_span span = {.start = address, .end = address + size};

    /* Never merged with the last, so that a list can be taken back. */
    g_array_append_val(walk->heap.free_spans, span);
    walk->heap.free_bytes += size;
}

static bool walk_bin(struct walk *walk, uint64_t address, const struct arena *arena, unsigned bin)
{
    uint64_t head = bin_address(address, bin);
    uint64_t previous = head;
    struct chunk chunk;

    for (uint64_t at = arena->bins[bin].forward; at != head; previous = at, at = chunk.forward) {
        if (!fetch_chunk(walk, arena, at, &chunk) || chunk.back != previous)
            return false;
        add_free(walk, at, chunk_size(&chunk));
    }
    return true;
}

static bool walk_fast_bin(struct walk *walk, const struct arena *arena, unsigned bin)
{
    uint64_t size = MIN_CHUNK + bin * (uint64_t)CHUNK_ALIGNMENT;
    uint64_t at = arena->fast_bins[bin];
    uint64_t plain = at;
    uint64_t landmark = 0;
    struct chunk chunk;

    for (uint64_t count = 1; at && plain; count++) {
        if (!fetch_chunk(walk, arena, at, &chunk) || chunk_size(&chunk) != size) {
            if (plain == at || !fetch_chunk(walk, arena, plain, &chunk) ||
                chunk_size(&chunk) != size)
                return false;
            at = plain;
        }
        /* The landmark moves at each power of two, so a cycle of any length runs into it. */
        if (at == landmark)
            return false;
        if ((count & (count - 1)) == 0)
            landmark = at;
        add_free(walk, at, size);
        /* From glibc 2.32 the link is masked with its own address. */
        plain = chunk.forward;
        at = plain ^ (at + offsetof(struct chunk, forward)) >> 12;
    }
    return true;
}

/* A list that changes under us shows as a broken link, and is read again from its head. */
static bool walk_list(struct walk *walk, uint64_t address, struct arena *arena, unsigned list)
{
    guint span_count = walk->heap.free_spans->len;
    uint64_t free_bytes = walk->heap.free_bytes;

    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (list < BINS ? walk_bin(walk, address, arena, list)
                        : walk_fast_bin(walk, arena, list - BINS))
            return true;
        g_array_set_size(walk->heap.free_spans, span_count);
        walk->heap.free_bytes = free_bytes;
        walk->heap.state = NMT_HEAP_CHANGING;
        if (!fetch(walk, address, arena, sizeof(*arena)))
            break;
    }
    return false;
}

static bool add_mapped_heaps(struct walk *walk, uint64_t address, const struct arena *arena)
{
    struct heap_header header;
    uint64_t total = 0;

    for (uint64_t at = arena->top & ~(HEAP_RESERVATION - 1); at; at = header.previous) {
        if (at % HEAP_RESERVATION || !fetch(walk, at, &header, sizeof(header)) ||
            header.arena != address || !header.size || header.size > HEAP_RESERVATION ||
            header.previous == at || total > arena->max_system_bytes)
            return false;
        total += header.size;
        struct nmt_span reserve = {.start = at + header.size, .end = at + HEAP_RESERVATION};
        nmt_spans_add(walk->heap.arenas, at, reserve.end);
        g_array_append_val(walk->heap.free_spans, reserve);
    }
    return true;
}

static bool add_top(struct walk *walk, uint64_t address, struct arena *arena, bool is_main)
{
    struct chunk top;

    for (int attempt = 1; !fetch_chunk(walk, arena, arena->top, &top); attempt++)
        if (attempt == ATTEMPTS || !fetch(walk, address, arena, sizeof(*arena)))
            return false;
    uint64_t end = arena->top + chunk_size(&top);
    add_free(walk, arena->top, chunk_size(&top));
    if (!is_main)
        return add_mapped_heaps(walk, address, arena);
    /* Once brk has failed, the main arena is scattered, and its extent is unknown. */
    if (!(arena->flags & NONCONTIGUOUS))
        nmt_spans_add(walk->heap.arenas, nmt_excess(end, arena->system_bytes), end);
    return true;
}

static bool walk_arena(struct walk *walk, uint64_t address, struct arena *arena, bool is_main)
{
    uint64_t free_before = walk->heap.free_bytes;
    struct arena after;

    if (!fetch(walk, address, arena, sizeof(*arena)))
        return false;
    walk->heap.arena_count++;
    if (!arena->system_bytes)
        return true;
    for (unsigned list = 0; list < BINS + FAST_BINS; list++)
        if (!walk_list(walk, address, arena, list))
            return false;
    if (!add_top(walk, address, arena, is_main) || !fetch(walk, address, &after, sizeof(after)) ||
        walk->heap.free_bytes - free_before > arena->max_system_bytes ||
        walk->heap.free_bytes > walk->mapped_bytes ||
        arena->system_bytes > walk->mapped_bytes - walk->heap.in_use)
        return false;
    if (after.mutex || memcmp(arena, &after, sizeof(after)) != 0)
        walk->heap.state = NMT_HEAP_CHANGING;
    walk->heap.in_use += nmt_excess(arena->system_bytes, walk->heap.free_bytes - free_before);
    return true;
}

static bool leads_back(struct walk *walk, uint64_t address)
{
    uint64_t next = address;

    for (int count = 0; count < MAX_ARENAS; count++) {
        if (!fetch(walk, next + offsetof(struct arena, next), &next, sizeof(next)))
            return false;
        if (next == address)
            return true;
    }
    return false;
}

/* The last bin is never used, so in an arena that is set up it points at itself. */
static uint64_t find_main_arena(struct walk *walk, const struct nmt_vma *vma, const uint8_t *data)
{
    for (uint64_t at = vma->start; at + sizeof(struct arena) <= vma->end; at += sizeof(uint64_t)) {
        const struct arena *arena = (const struct arena *)(data + (at - vma->start));
        uint64_t last_bin = bin_address(at, BINS - 1);

        if (arena->bins[BINS - 1].forward == last_bin && arena->bins[BINS - 1].back == last_bin &&
            arena->system_bytes <= arena->max_system_bytes && leads_back(walk, at))
            return at;
    }
    return 0;
}

static bool counts_fit(const struct mmap_counts *counts)
{
    return counts->limit >= 0 && counts->mmaps > 0 && counts->mmaps <= counts->most &&
           (unsigned)counts->fixed_threshold <= 1 && (counts->limit || counts->fixed_threshold);
}

/* Many other words look like the parameters with nothing mapped, so only a figure is a find. */
static void find_mmapped(struct walk *walk, const uint8_t *data, size_t size)
{
    for (size_t at = 0; at + sizeof(struct parameters) <= size; at += sizeof(uint64_t)) {
        const struct parameters *found = (const struct parameters *)(data + at);
        const struct nmt_vma *vma = nmt_ranges_find(walk->memory->vmas, found->first_break);

        if (vma && !nmt_vma_is_file(vma) && found->mmapped &&
            found->mmapped <= MIN(found->most_mmapped, walk->mapped_bytes) &&
            (found->mmapped | found->most_mmapped) % NMT_PAGE_SIZE == 0 &&
            (counts_fit(&found->old.counts) || counts_fit(&found->new.counts)) &&
            (g_strcmp0(vma->path, "[heap]") == 0 || found->first_break % NMT_PAGE_SIZE == 0)) {
            walk->heap.mmapped = found->mmapped;
            return;
        }
    }
}

static void walk_arenas(struct walk *walk, uint64_t main_arena)
{
    struct arena arena;
    uint64_t address = main_arena;

    walk->heap.state = NMT_HEAP_READ;
    walk->heap.arenas = nmt_spans_new();
    walk->heap.free_spans = nmt_spans_new();
    do {
        if (walk->heap.arena_count == MAX_ARENAS ||
            !walk_arena(walk, address, &arena, address == main_arena)) {
            nmt_glibc_heap_clear(&walk->heap);
            walk->heap.state = walk->met_swap ? NMT_HEAP_SWAPPED : NMT_HEAP_TORN;
            return;
        }
        address = arena.next;
    } while (address != main_arena);

    nmt_spans_seal(walk->heap.free_spans);
    nmt_spans_seal(walk->heap.arenas);
}

static bool search_data(struct walk *walk, const struct nmt_vma *vma)
{
    size_t size = vma->end - vma->start;
    uint8_t *data = g_malloc0(size);

    for (uint64_t page = vma->start; page < vma->end; page += NMT_PAGE_SIZE)
        if (nmt_spans_measure(walk->memory->resident, page, page + 1))
            fetch(walk, page, data + (page - vma->start), NMT_PAGE_SIZE);
    uint64_t main_arena = find_main_arena(walk, vma, data);
    if (main_arena) {
        find_mmapped(walk, data, size);
        walk_arenas(walk, main_arena);
    }
    g_free(data);
    return main_arena;
}

static bool is_libc(const struct nmt_vma *vma)
{
    const char *name = strrchr(vma->path, '/');

    return g_str_has_prefix(name, "/libc.so") || g_str_has_prefix(name, "/libc-2.");
}

struct nmt_glibc_heap nmt_glibc_heap_read(const struct nmt_target_memory *memory)
{
    struct walk walk = {.memory = memory};
    const struct nmt_vma *first_data = NULL;

    for (guint i = 0; i < memory->vmas->len; i++)
        walk.mapped_bytes += g_array_index(memory->vmas, struct nmt_vma, i).end -
                             g_array_index(memory->vmas, struct nmt_vma, i).start;
    for (guint i = 0; i < memory->vmas->len; i++) {
        const struct nmt_vma *vma = &g_array_index(memory->vmas, struct nmt_vma, i);

        if (!nmt_vma_is_file(vma) || vma->prot != (PROT_READ | PROT_WRITE) || vma->shared ||
            vma->end - vma->start > MAX_DATA_BYTES)
            continue;
        if (is_libc(vma) && search_data(&walk, vma))
            return walk.heap;
        if (!first_data)
            first_data = vma;
    }
    /* A static program has the arena in its own data. */
    if (first_data)
        search_data(&walk, first_data);
    return walk.heap;
}

void nmt_glibc_heap_clear(struct nmt_glibc_heap *heap)
{
    g_clear_pointer(&heap->arenas, g_array_unref);
    g_clear_pointer(&heap->free_spans, g_array_unref);
    *heap = (struct nmt_glibc_heap){0};
}
