/*
 * All of jemalloc's metadata lies in base blocks, which are aligned to huge pages: a descriptor for
 * each extent, and the leaves of the tree that maps pages to descriptors. A descriptor that has
 * been merged away still looks live, so only those that a leaf refers to count.
 */
#include "heap/jemalloc/reader.h"

#include "heap/jemalloc/caches.h"
#include "heap/runs.h"

#define BASE_ALIGNMENT (2 * NMT_MIB)
#define DESCRIPTOR_ALIGNMENT 64
#define ARENA_MASK 0xfff
#define SLAB_BIT (1 << 12)
#define CLASS_BITS 8
#define OLDER_CLASS_SHIFT 18
#define NEWER_CLASS_SHIFT 20 /* from 5.3 */
#define FREE_COUNT_MASK 0x3ff
#define MAX_SLAB_BLOCKS 512
#define ADDRESS_BITS 48
/* How many size classes there are, if sizes go up in steps of 16 bytes or of 8. */
#define CLASSES_BY_16 232
#define CLASSES_BY_8 235
#define MAX_CANDIDATES 100000

struct descriptor {
    uint64_t bits, address, size, links[5];
    uint64_t free_map[MAX_SLAB_BLOCKS / 64];
};

struct base_header {
    uint64_t size, next, bits, unused_start, unused_size;
};

struct extent {
    uint64_t start, end;
    uint64_t descriptor;
    bool is_active;
    bool is_slab;
};

struct reading {
    struct nmt_walk *walk;
    GArray *bases; /* a span set */
    unsigned class_shift;
    unsigned class_count; /* also the class of an extent that is free */
    GArray *references;   /* uint64_t: descriptors that leaves refer to */
    GArray *candidates;   /* for jemalloc/caches.h */
    GArray *extents;
};

static unsigned class_in(uint64_t bits, unsigned shift)
{
    return bits >> shift & ((1 << CLASS_BITS) - 1);
}

/* Four classes to each doubling. */
static uint64_t class_size(const struct reading *reading, unsigned class)
{
    bool by_16 = reading->class_count == CLASSES_BY_16;
    uint64_t step = by_16 ? 16 : 8;

    if (by_16 && !class --)
        return 8;
    return class < 4 ? step * (class + 1) : (step << (class / 4 - 1)) * (5 + class % 4);
}

/* The header's own descriptor has a class that no block has, which shows where that field is. */
static void note_base(uint64_t address, const void *bytes, void *data)
{
    static const unsigned shifts[] = {NEWER_CLASS_SHIFT, OLDER_CLASS_SHIFT};
    const struct base_header *header = bytes;
    struct reading *reading = data;

    if (header->size % BASE_ALIGNMENT || (header->bits & ARENA_MASK) != ARENA_MASK ||
        header->unused_start - address > header->size ||
        header->unused_start + header->unused_size != address + header->size)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(shifts); i++) {
        unsigned count = class_in(header->bits, shifts[i]);

        if ((count == CLASSES_BY_16 || count == CLASSES_BY_8) &&
            nmt_runs_claim_table(reading->walk, address, address + header->size)) {
            reading->class_shift = shifts[i];
            reading->class_count = count;
            nmt_spans_add(reading->bases, address, header->unused_start);
        }
    }
}

/* With addresses of 57 bits, a leaf's class and flags take a word of their own. */
static bool is_leaf_class(uint64_t word)
{
    return word && !(word & ~(UINT64_C(1) << 32 | 0x1fff));
}

static void note_word(struct reading *reading, uint64_t word, bool has_class_after)
{
    uint64_t pointer = word & ((UINT64_C(1) << ADDRESS_BITS) - DESCRIPTOR_ALIGNMENT);
    uint64_t class = word >> ADDRESS_BITS;

    if (class > reading->class_count)
        return;
    if (!nmt_ranges_find(reading->bases, pointer)) {
        if (!class && word % NMT_PAGE_SIZE && word % sizeof(uint64_t) == 0 &&
            reading->candidates->len < MAX_CANDIDATES &&
            nmt_ranges_find(reading->walk->memory->resident, word))
            g_array_append_val(reading->candidates, word);
    } else if (class || word & 1 || has_class_after) {
        /* A leaf's lowest bit marks a slab, so none of one word is a plain pointer. */
        g_array_append_val(reading->references, pointer);
    }
}

static void scan_bases(struct reading *reading)
{
    struct nmt_walk *walk = reading->walk;

    for (guint i = 0; i < reading->bases->len; i++) {
        const struct nmt_span *base = &g_array_index(reading->bases, struct nmt_span, i);

        nmt_walk_need(walk, base->start, base->end);
        NMT_FOR_PIECES (at, size, walk->memory, base->start, base->end) {
            const uint64_t *words = nmt_window_at(&walk->window, at, size);

            for (size_t k = 0; k < size / sizeof(*words); k++)
                if (words[k] >= BASE_ALIGNMENT && (!k || words[k] != words[k - 1]))
                    note_word(reading, words[k], k % 2 == 0 && is_leaf_class(words[k + 1]));
        }
    }
    g_array_sort(reading->references, nmt_compare_words);
}

static struct extent extent_of(const struct reading *reading, const struct descriptor *descriptor)
{
    uint64_t start = nmt_page_floor(descriptor->address);
    /* The state has the two or three bits before the class. */
    uint64_t state = descriptor->bits % (UINT64_C(1) << reading->class_shift) >>
                     (reading->class_shift == NEWER_CLASS_SHIFT ? 17 : 16);

    return (struct extent){.start = start,
                           .end = start + nmt_page_floor(descriptor->size),
                           .is_active = !state && class_in(descriptor->bits, reading->class_shift) <
                                                      reading->class_count,
                           .is_slab = descriptor->bits & SLAB_BIT};
}

static void list_extents(struct reading *reading)
{
    const uint64_t *references = (const uint64_t *)reading->references->data;

    for (guint i = 0; i < reading->references->len; i++) {
        uint64_t address = references[i];

        if (i && references[i - 1] == address)
            continue;
        const struct descriptor *descriptor =
            nmt_window_at(&reading->walk->window, address, sizeof(*descriptor));
        struct extent extent = extent_of(reading, descriptor);

        extent.descriptor = address;
        if ((descriptor->bits & ARENA_MASK) != ARENA_MASK &&
            nmt_runs_claim(reading->walk, extent.start, extent.end) && extent.is_active)
            g_array_append_val(reading->extents, extent);
    }
    g_array_sort(reading->extents, nmt_compare_words);
}

static bool add_slab(struct reading *reading, const struct descriptor *descriptor,
                     struct nmt_run run)
{
    uint8_t is_free[MAX_SLAB_BLOCKS];
    uint64_t count = nmt_page_floor(descriptor->size) / run.block_size;
    uint64_t free_count = 0;

    if (count > MAX_SLAB_BLOCKS || count * run.block_size != nmt_page_floor(descriptor->size))
        return false;
    for (size_t i = 0; i < count; i++)
        free_count += is_free[i] = descriptor->free_map[i / 64] >> i % 64 & 1;
    if (free_count != (descriptor->bits >> (reading->class_shift + CLASS_BITS) & FREE_COUNT_MASK))
        return false;
    run.count = (uint32_t)count;
    run.is_free = is_free;
    nmt_runs_add(reading->walk, &run);
    return true;
}

/* A large block has a spare page, so that it can begin at a random cache line. */
static bool add_extent(struct reading *reading, const struct extent *extent)
{
    struct descriptor descriptor;

    if (!nmt_walk_fetch(reading->walk, extent->descriptor, &descriptor, sizeof(descriptor)))
        return false;
    struct extent now = extent_of(reading, &descriptor);
    if (now.start != extent->start || now.end != extent->end || !now.is_active)
        return false;

    struct nmt_run run = {.start = descriptor.address,
                          .block_size =
                              class_size(reading, class_in(descriptor.bits, reading->class_shift)),
                          .count = 1};
    if (now.is_slab)
        return add_slab(reading, &descriptor, run);
    if (run.block_size > now.end - run.start)
        run.block_size = nmt_excess(now.end - now.start, NMT_PAGE_SIZE);
    nmt_runs_add(reading->walk, &run);
    return true;
}

static void add_extents(struct reading *reading)
{
    struct nmt_walk *walk = reading->walk;
    g_autoptr(GArray) homes = nmt_jemalloc_add_caches(walk, reading->candidates);
    guint home = 0;

    for (guint i = 0; i < reading->extents->len; i++) {
        const struct extent *extent = &g_array_index(reading->extents, struct extent, i);

        while (home < homes->len && g_array_index(homes, uint64_t, home) < extent->start)
            home++;
        bool is_done = !extent->is_slab && home < homes->len &&
                       g_array_index(homes, uint64_t, home) < extent->end &&
                       nmt_runs_claim_table(walk, extent->start, extent->end);
        for (int attempt = 0; !is_done && attempt < NMT_WALK_ATTEMPTS; attempt++) {
            if (attempt)
                nmt_walk_forget(walk);
            is_done = add_extent(reading, extent);
        }
        if (!is_done)
            nmt_runs_give_up(walk, extent->start, extent->end);
    }
}

void nmt_jemalloc_read(struct nmt_walk *walk)
{
    g_autoptr(GArray) bases = nmt_spans_new();
    g_autoptr(GArray) references = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) extents = g_array_new(FALSE, FALSE, sizeof(struct extent));
    struct reading reading = {walk, bases, 0, 0, references, candidates, extents};

    nmt_walk_aligned(walk, BASE_ALIGNMENT, sizeof(struct base_header), note_base, &reading);
    if (!bases->len)
        return;
    nmt_spans_seal(bases);
    scan_bases(&reading);
    list_extents(&reading);
    add_extents(&reading);
    nmt_runs_close(walk);
    /* No extent at all means that it is unused, or has a layout that we do not know. */
    if (!walk->claimed->len && walk->heap.state == NMT_HEAP_READ)
        walk->heap.state = NMT_HEAP_UNKNOWN;
}
