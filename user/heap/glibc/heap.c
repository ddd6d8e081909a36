#include "heap/glibc/heap.h"

#include <string.h>
#include <sys/mman.h>

#include "base/spans.h"
#include "heap/glibc/sweep.h"

#define MAX_ARENAS 4096
#define MAX_DATA_BYTES (16 * NMT_MIB)
#define MAX_FREE_CHUNKS 16000000
/* A large read counts as one for each BYTES_PER_READ, which take about as long. */
#define MAX_READS 8000000
#define BYTES_PER_READ (8 * NMT_KIB)
/* An arena's lists are followed until that has cost this share of what a sweep would. */
#define SWEEP_SHARE 4
#define MIN_LIST_READS 1000
#define ATTEMPTS 4
#define TOP_ATTEMPTS 32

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
    struct nmt_heap heap;
    uint64_t mapped_bytes; /* all that the process has, which no figure can exceed */
    uint64_t reads;
    uint64_t read_limit;
    bool met_swap;
    uint64_t shift; /* FAST_BINS_BYTES if the arenas lack those, or else 0 */
    struct nmt_glibc_layout *layout;
    struct nmt_fast_index *fast; /* of the arena in hand, if it was swept */
};

static bool fetch(struct walk *walk, uint64_t address, void *buffer, size_t size)
{
    const struct nmt_vma *vma = nmt_ranges_find(walk->memory->vmas, address);

    walk->reads += 1 + size / BYTES_PER_READ;
    /* A heap that has grown since the mappings were listed ends past them, or in its reserve. */
    if (walk->reads > walk->read_limit ||
        (vma && (vma->shared || (vma->path && !(vma->prot & PROT_WRITE)))))
        return false;
    if (((vma && vma->swap) || walk->memory->missing) &&
        nmt_target_hides(walk->memory, address, address + size)) {
        walk->met_swap = true;
        return false;
    }
    return walk->memory->read(walk->memory->data, address, buffer, size);
}

static bool fetch_arena(struct walk *walk, uint64_t address, struct arena *arena)
{
    uint8_t *real = (uint8_t *)arena + walk->shift;

    if (!fetch(walk, address + walk->shift, real, sizeof(*arena) - walk->shift))
        return false;
    if (walk->shift) {
        memcpy(arena, real, offsetof(struct arena, have_fast_chunks));
        memset((uint8_t *)arena + offsetof(struct arena, have_fast_chunks), 0, walk->shift);
        arena->next -= walk->shift;
    }
    return true;
}

/* Stops short of pages that are not resident, as reading them would map them. */
static size_t fetch_piece(void *data, uint64_t address, void *buffer, size_t size)
{
    struct walk *walk = data;
    const struct nmt_span *resident = nmt_ranges_find(walk->memory->resident, address);
    const struct nmt_vma *vma = nmt_ranges_find(walk->memory->vmas, address);
    uint64_t end = resident && vma ? MIN(resident->end, vma->end) : address;

    size = MIN(size, MAX(sizeof(struct chunk), end - address));
    return fetch(walk, address, buffer, size) ? size : 0;
}

static bool fetch_chunk(struct walk *walk, const struct arena *arena, uint64_t address,
                        struct chunk *chunk)
{
    return address % CHUNK_ALIGNMENT == 0 && fetch(walk, address, chunk, sizeof(*chunk)) &&
           chunk_size(chunk) >= MIN_CHUNK && chunk_size(chunk) % CHUNK_ALIGNMENT == 0 &&
           chunk_size(chunk) <= MIN(arena->max_system_bytes, walk->mapped_bytes);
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

/* Counts the chunk, if it has that size, and any after it that the index knows. */
static bool add_fast(struct walk *walk, const struct arena *arena, uint64_t at, uint64_t size,
                     struct nmt_fast_run *run)
{
    struct chunk chunk;

    if (walk->fast && nmt_fast_index_follow(walk->fast, at, size, run)) {
        walk->heap.free_bytes += run->bytes;
        return true;
    }
    if (!fetch_chunk(walk, arena, at, &chunk) || chunk_size(&chunk) != size)
        return false;
    add_free(walk, at, size);
    *run = (struct nmt_fast_run){.bytes = size, .last = at, .forward = chunk.forward};
    return true;
}

static bool walk_fast_bin(struct walk *walk, const struct arena *arena, unsigned bin)
{
    uint64_t size = fast_size(bin);
    uint64_t at = arena->fast_bins[bin];
    uint64_t plain = at; /* the link as glibc before 2.32 would mean it */
    uint64_t landmark = 0;

    for (uint64_t count = 1; at && plain; count++) {
        struct nmt_fast_run run;

        if (!add_fast(walk, arena, at, size, &run) &&
            (plain == at || !add_fast(walk, arena, plain, size, &run)))
            return false;
        /* The landmark moves at each power of two, so a cycle of any length runs into it. */
        if (run.is_cycle || run.last == landmark)
            return false;
        if ((count & (count - 1)) == 0)
            landmark = run.last;
        plain = run.forward;
        at = unmasked_link(run.last, run.forward);
    }
    return true;
}

struct progress {
    guint span_count;
    uint64_t free_bytes;
};

static struct progress progress_of(const struct walk *walk)
{
    return (struct progress){walk->heap.free_spans->len, walk->heap.free_bytes};
}

static void take_back(struct walk *walk, struct progress earlier)
{
    g_array_set_size(walk->heap.free_spans, earlier.span_count);
    walk->heap.free_bytes = earlier.free_bytes;
}

/* A list that changes under us shows as a broken link, and is read again from its head. */
static bool walk_list(struct walk *walk, uint64_t address, struct arena *arena, unsigned list)
{
    struct progress before = progress_of(walk);

    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (list < BINS ? walk_bin(walk, address, arena, list)
                        : walk_fast_bin(walk, arena, list - BINS))
            return true;
        take_back(walk, before);
        if (walk->fast)
            nmt_fast_index_unlist(walk->fast, fast_size(list - BINS));
        if (!fetch_arena(walk, address, arena))
            break;
        walk->heap.state = NMT_HEAP_CHANGING;
    }
    return false;
}

static bool walk_lists(struct walk *walk, uint64_t address, struct arena *arena, unsigned first)
{
    for (unsigned list = first; list < BINS + FAST_BINS; list++)
        if (!walk_list(walk, address, arena, list))
            return false;
    return true;
}

/* Calls `visit` for each heap of an arena other than the main one, the newest first. */
static bool each_mapped_heap(struct walk *walk, uint64_t address, const struct arena *arena,
                             void (*visit)(uint64_t start, uint64_t end, void *data), void *data)
{
    struct heap_header header;
    uint64_t total = 0;

    for (uint64_t at = arena->top & ~(HEAP_RESERVATION - 1); at; at = header.previous) {
        if (at % HEAP_RESERVATION || !fetch(walk, at, &header, sizeof(header)) ||
            header.arena != address + walk->shift || !header.size ||
            header.size > HEAP_RESERVATION || header.previous == at ||
            total > arena->max_system_bytes)
            return false;
        total += header.size;
        visit(at, at + header.size, data);
    }
    return true;
}

static void add_mapped_heap(uint64_t start, uint64_t end, void *data)
{
    struct nmt_heap *heap = data;
    struct nmt_span reserve = {.start = end, .end = start + HEAP_RESERVATION};

    nmt_spans_add(heap->arenas, start, reserve.end);
    g_array_append_val(heap->free_spans, reserve);
}

/* Where the top was a moment ago there may be another chunk. The top ends at a page's end. */
static bool fetch_top(struct walk *walk, uint64_t address, struct arena *arena, struct chunk *top)
{
    for (int attempt = 1; !fetch_chunk(walk, arena, arena->top, top) ||
                          (arena->top + chunk_size(top)) % NMT_PAGE_SIZE;
         attempt++)
        if (attempt == TOP_ATTEMPTS || !fetch_arena(walk, address, arena))
            return false;
    return true;
}

static bool add_top(struct walk *walk, uint64_t address, struct arena *arena, bool is_main)
{
    struct chunk top;

    if (!fetch_top(walk, address, arena, &top))
        return false;
    uint64_t end = arena->top + chunk_size(&top);
    add_free(walk, arena->top, chunk_size(&top));
    if (!is_main)
        return each_mapped_heap(walk, address, arena, add_mapped_heap, &walk->heap);
    /* Once brk has failed, the main arena is scattered, and its extent is unknown. */
    if (!(arena->flags & NONCONTIGUOUS))
        nmt_spans_add(walk->heap.arenas, nmt_excess(end, arena->system_bytes), end);
    return true;
}

struct segment_search {
    uint64_t arena_address, arena_size, top;
    GArray *segments;
};

/* The first heap has the arena after its header, which shows how long headers are. */
static void add_segment(uint64_t start, uint64_t end, void *data)
{
    const struct segment_search *search = data;
    uint64_t first = start + search->arena_address % HEAP_RESERVATION;

    nmt_spans_add(search->segments,
                  chunk_aligned(first + (first == search->arena_address ? search->arena_size : 0)),
                  search->top - start < HEAP_RESERVATION ? search->top : end - CHUNK_ALIGNMENT);
}

/* Where the arena's chunks lie side by side: a sealed span set, or NULL if that is unknown. */
static GArray *find_segments(struct walk *walk, uint64_t address, struct arena *arena, bool is_main)
{
    g_autoptr(GArray) segments = nmt_spans_new();
    struct chunk top;

    if (!fetch_arena(walk, address, arena) || !fetch_top(walk, address, arena, &top) ||
        (is_main && arena->flags & NONCONTIGUOUS))
        return NULL;
    if (is_main)
        nmt_spans_add(segments,
                      chunk_aligned(nmt_excess(arena->top + chunk_size(&top), arena->system_bytes)),
                      arena->top);
    else if (!each_mapped_heap(walk, address, arena, add_segment,
                               &(struct segment_search){address + walk->shift,
                                                        sizeof(*arena) - walk->shift, arena->top,
                                                        segments}))
        return NULL;
    nmt_spans_seal(segments);
    return g_steal_pointer(&segments);
}

/* Reads the arena again. True if it is in use, or has been since it was last read. */
static bool has_moved_on(struct walk *walk, uint64_t address, struct arena *arena)
{
    struct arena before = *arena;

    return fetch_arena(walk, address, arena) &&
           (arena->mutex || memcmp(arena, &before, sizeof(before)) != 0);
}

static bool add_swept(struct walk *walk, uint64_t address, struct arena *arena,
                      const struct nmt_glibc_sweep *sweep)
{
    if (has_moved_on(walk, address, arena))
        walk->heap.state = NMT_HEAP_CHANGING;
    else if (!sweep->links_agree)
        return false; /* it has taken something else for chunks */
    walk->heap.free_bytes += sweep->free_bytes;
    walk->fast = sweep->fast;
    bool is_whole = walk_lists(walk, address, arena, BINS);
    walk->fast = NULL;
    if (is_whole)
        nmt_fast_index_add_listed(sweep->fast, walk->heap.free_spans);
    return is_whole;
}

static bool sweep_arena(struct walk *walk, uint64_t address, struct arena *arena, bool is_main)
{
    g_autoptr(GArray) segments = find_segments(walk, address, arena, is_main);
    struct nmt_glibc_sweep sweep = {.read = fetch_piece,
                                    .data = walk,
                                    .max_chunks = MAX_FREE_CHUNKS,
                                    .free_spans = walk->heap.free_spans};
    bool is_whole = segments && nmt_glibc_sweep_run(&sweep, address, arena, segments) &&
                    add_swept(walk, address, arena, &sweep);

    g_clear_pointer(&sweep.fast, nmt_fast_index_free);
    return is_whole;
}

/* The lists come first, as they are usually short, and last, for an arena that cannot be swept. */
static bool add_free_chunks(struct walk *walk, uint64_t address, struct arena *arena, bool is_main)
{
    struct progress before = progress_of(walk);
    uint64_t affordable = MAX(arena->system_bytes / BYTES_PER_READ / SWEEP_SHARE, MIN_LIST_READS);

    walk->read_limit = MIN(walk->reads + affordable, MAX_READS);
    bool is_whole = walk_lists(walk, address, arena, 0);
    walk->read_limit = MAX_READS;
    if (is_whole || walk->met_swap)
        return is_whole;

    /* A sweep can lose its way where chunks are being merged, and is then worth another try. */
    for (int attempt = 0; attempt < ATTEMPTS && (!attempt || has_moved_on(walk, address, arena));
         attempt++) {
        take_back(walk, before);
        if (sweep_arena(walk, address, arena, is_main))
            return true;
        if (walk->heap.free_spans->len >= MAX_FREE_CHUNKS)
            return false;
    }
    take_back(walk, before);
    walk->met_swap = false;
    return fetch_arena(walk, address, arena) && walk_lists(walk, address, arena, 0);
}

static bool walk_arena(struct walk *walk, uint64_t address, struct arena *arena, bool is_main)
{
    uint64_t free_before = walk->heap.free_bytes;
    struct arena after;

    if (!fetch_arena(walk, address, arena))
        return false;
    walk->heap.arena_count++;
    if (!arena->system_bytes)
        return true;
    if (!add_free_chunks(walk, address, arena, is_main) ||
        !add_top(walk, address, arena, is_main) || !fetch_arena(walk, address, &after) ||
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
        next -= walk->shift;
        if (next == address)
            return true;
    }
    return false;
}

static bool is_main_arena(struct walk *walk, uint64_t address, uint64_t shift)
{
    walk->shift = shift;
    return leads_back(walk, address);
}

/* The last bin is never used, so in an arena that is set up it points at itself. */
static uint64_t find_main_arena(struct walk *walk, const struct nmt_vma *vma, const uint8_t *data)
{
    for (uint64_t at = vma->start; at + sizeof(struct arena) <= vma->end; at += sizeof(uint64_t)) {
        const struct arena *arena = (const struct arena *)(data + (at - vma->start));
        uint64_t last_bin = bin_address(at, BINS - 1);

        if (arena->bins[BINS - 1].forward == last_bin && arena->bins[BINS - 1].back == last_bin &&
            arena->system_bytes <= arena->max_system_bytes &&
            (is_main_arena(walk, at, 0) || is_main_arena(walk, at, FAST_BINS_BYTES)))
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
static void find_mmapped(struct walk *walk, const uint8_t *data, size_t size, uint64_t top)
{
    for (size_t at = 0; at + sizeof(struct parameters) <= size; at += sizeof(uint64_t)) {
        const struct parameters *found = (const struct parameters *)(data + at);
        const struct nmt_vma *vma = nmt_ranges_find(walk->memory->vmas, found->first_break);

        if (vma && !nmt_vma_is_file(vma) && found->mmapped &&
            found->mmapped <= MIN(found->most_mmapped, walk->mapped_bytes) &&
            (found->mmapped | found->most_mmapped) % NMT_PAGE_SIZE == 0 &&
            (counts_fit(&found->old.counts) || counts_fit(&found->new.counts)) &&
            (g_strcmp0(vma->path, "[heap]") == 0 || found->first_break % NMT_PAGE_SIZE == 0 ||
             vma == nmt_ranges_find(walk->memory->vmas, top))) {
            walk->heap.mmapped = found->mmapped;
            if (walk->layout)
                walk->layout->mmapped_count =
                    (counts_fit(&found->new.counts) ? found->new.counts : found->old.counts).mmaps;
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
            nmt_heap_clear(&walk->heap);
            walk->heap.state = walk->met_swap ? NMT_HEAP_SWAPPED : NMT_HEAP_TORN;
            return;
        }
        address = arena.next;
    } while (address != main_arena);

    nmt_spans_seal(walk->heap.free_spans);
    nmt_spans_seal(walk->heap.arenas);
}

static void add_to_extent(uint64_t start, G_GNUC_UNUSED uint64_t end, void *extent)
{
    nmt_spans_add(extent, start, start + HEAP_RESERVATION);
}

static void find_layout(struct walk *walk, uint64_t main_arena)
{
    struct nmt_glibc_layout *layout = walk->layout;
    uint64_t address = main_arena;
    struct arena arena;
    struct chunk top;

    layout->segments = nmt_spans_new();
    layout->extent = nmt_spans_new();
    layout->has_fast_bins = !walk->shift;
    nmt_spans_add(layout->extent, main_arena + walk->shift, main_arena + sizeof(arena));
    walk->reads = 0;
    for (int count = 0; count < MAX_ARENAS && fetch_arena(walk, address, &arena); count++) {
        g_autoptr(GArray) segments = find_segments(walk, address, &arena, !count);

        if (segments && fetch_top(walk, address, &arena, &top)) {
            g_array_append_vals(layout->segments, segments->data, segments->len);
            g_array_append_vals(layout->extent, segments->data, segments->len);
            nmt_spans_add(layout->extent, arena.top, arena.top + chunk_size(&top));
            if (count)
                each_mapped_heap(walk, address, &arena, add_to_extent, layout->extent);
        }
        address = arena.next;
        if (address == main_arena)
            break;
    }
    nmt_spans_seal(layout->segments);
    nmt_spans_seal(layout->extent);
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
        find_mmapped(walk, data, size,
                     ((const struct arena *)(data + (main_arena - vma->start)))->top);
        walk_arenas(walk, main_arena);
        if (walk->layout)
            find_layout(walk, main_arena);
    }
    g_free(data);
    return main_arena;
}

static bool is_libc(const struct nmt_vma *vma)
{
    const char *name = strrchr(vma->path, '/');

    return g_str_has_prefix(name, "/libc.so") || g_str_has_prefix(name, "/libc-2.");
}

struct nmt_heap nmt_glibc_heap_read(const struct nmt_target_memory *memory,
                                    struct nmt_glibc_layout *layout)
{
    struct walk walk = {.memory = memory, .layout = layout, .read_limit = MAX_READS};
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

/* A block's last word may lie in the `previous_size` of the next chunk. */
struct nmt_span nmt_glibc_chunk_of(uint64_t address, uint64_t size)
{
    uint64_t start = address - offsetof(struct chunk, forward);

    return (struct nmt_span){.start = start,
                             .end = start + MAX(chunk_aligned(size + sizeof(uint64_t)), MIN_CHUNK)};
}
