/* mimalloc 2 keeps its pages in aligned segments, whose headers have a descriptor for each slice.
 */
#include "heap/mimalloc/pages.h"

#define SEGMENT_ALIGNMENT (32 * NMT_MIB)
#define MAX_SLICES 1024
#define HEADER_WORDS 80
#define HUGE_BLOCK (2 * NMT_GIB)

/* The end of a segment's header, before its slices. */
struct counts {
    uint64_t slices, info_slices, kind, entries, thread;
};

struct slice {
    uint32_t count, offset;
    uint16_t flags, capacity, reserved, more_flags;
    uint64_t free;
    union {
        struct {
            uint32_t used, block_size;
            uint64_t local_free, thread_free, rest[4];
        } old;
        struct {
            uint64_t local_free;
            uint16_t used;
            uint64_t block_size, start, thread_free, rest[4];
        } new; /* from 2.1.4 */
    };
};

#define OLD_SLICE_BYTES (offsetof(struct slice, old.rest) + 4 * sizeof(uint64_t))

struct segment {
    uint64_t start;
    uint64_t slices;
    size_t stride;
    struct counts counts;
    unsigned offset_rule;
};

#define OFFSET_RULES 4

/* Older descriptors do not say how far into the page its blocks begin. Releases differ in that. */
static uint64_t old_offset(unsigned rule, uint64_t size)
{
    const uint64_t offsets[OFFSET_RULES] = {size <= 1024 ? 384 : 0, size <= 1024 ? 128 : 0,
                                            size <= 64    ? 3 * size
                                            : size <= 512 ? size
                                                          : 0,
                                            0};

    return offsets[rule];
}

static bool read_page(struct nmt_walk *walk, uint64_t descriptor, const void *layout,
                      struct nmt_mimalloc_page *page)
{
    const struct segment *segment = layout;
    struct slice slice = {0};

    if (!nmt_walk_fetch(walk, descriptor, &slice, segment->stride))
        return false;
    *page = (struct nmt_mimalloc_page){slice.new.start,      slice.new.block_size, slice.reserved,
                                       slice.capacity,       slice.new.used,       slice.free,
                                       slice.new.local_free, slice.new.thread_free};
    if (segment->stride == OLD_SLICE_BYTES) {
        page->block_size =
            slice.old.block_size < HUGE_BLOCK ? slice.old.block_size : slice.count * SLICE_BYTES;
        page->start = segment->start +
                      (descriptor - segment->slices) / segment->stride * SLICE_BYTES +
                      old_offset(segment->offset_rule, page->block_size);
        page->used = slice.old.used;
        page->local_free = slice.old.local_free;
        page->thread_free = slice.old.thread_free;
    }
    return page->block_size && page->start - segment->start < segment->counts.slices * SLICE_BYTES;
}

/* Calls `visit` for each span of slices. Returns how many slices those cover. */
static uint64_t each_span(struct nmt_walk *walk, const struct segment *segment,
                          void (*visit)(struct nmt_walk *walk, const struct segment *segment,
                                        uint64_t descriptor, void *data),
                          void *data)
{
    uint64_t index = segment->counts.info_slices;

    while (index < segment->counts.entries) {
        uint64_t descriptor = segment->slices + index * segment->stride;
        uint64_t count_and_offset = nmt_walk_word(walk, descriptor);

        if (!count_and_offset || count_and_offset > segment->counts.slices - index)
            break;
        visit(walk, segment, descriptor, data);
        index += count_and_offset;
    }
    return index;
}

static void refute_rules(struct nmt_walk *walk, const struct segment *segment, uint64_t descriptor,
                         void *data)
{
    uint64_t *refutations = data;
    struct segment trial = *segment;
    struct nmt_mimalloc_page page;
    uint64_t bytes = (uint32_t)nmt_walk_word(walk, descriptor) * SLICE_BYTES;

    for (trial.offset_rule = 0; trial.offset_rule < OFFSET_RULES; trial.offset_rule++)
        if (read_page(walk, descriptor, &trial, &page))
            refutations[trial.offset_rule] +=
                (page.free && (page.free - page.start) % page.block_size) +
                (page.reserved != (bytes - page.start % SLICE_BYTES) / page.block_size);
}

static void add_page(struct nmt_walk *walk, const struct segment *segment, uint64_t descriptor,
                     G_GNUC_UNUSED void *data)
{
    nmt_mimalloc_add_page(walk, read_page, descriptor, segment);
}

/* Until 2.0.6 the last two are the other way round. */
static struct counts counts_at(const uint64_t *words)
{
    struct counts counts = *(const struct counts *)words;

    if (counts.entries - 1 >= MAX_SLICES)
        counts.entries = counts.thread;
    return counts;
}

/* The first slices hold the header, and their descriptor makes them one block. */
static void note_segment(uint64_t address, const void *bytes, void *segments)
{
    const uint64_t *words = bytes;
    const size_t needed = (sizeof(struct counts) + sizeof(struct slice)) / sizeof(*words);

    for (size_t i = 0; i + needed <= HEADER_WORDS; i++) {
        struct counts found = counts_at(words + i);
        const struct counts *counts = &found;
        const struct slice *first = (const struct slice *)((const struct counts *)(words + i) + 1);
        uint64_t info_bytes = counts->info_slices * SLICE_BYTES;

        if (counts->info_slices - 1 >= 4 || counts->slices <= counts->info_slices ||
            counts->slices > UINT32_MAX || counts->entries > MIN(counts->slices, MAX_SLICES) ||
            counts->entries <= counts->info_slices || first->count != counts->info_slices ||
            first->offset ||
            (first->old.block_size != info_bytes && first->new.block_size != info_bytes))
            continue;
        struct segment segment = {
            address, address + i * sizeof(*words) + sizeof(*counts),
            first->old.block_size == info_bytes ? OLD_SLICE_BYTES : sizeof(*first), *counts, 0};
        g_array_append_val((GArray *)segments, segment);
        return;
    }
}

bool nmt_mimalloc_read_segments(struct nmt_walk *walk)
{
    g_autoptr(GArray) segments = g_array_new(FALSE, FALSE, sizeof(struct segment));
    uint64_t refutations[OFFSET_RULES] = {0};
    unsigned rule = 0;

    nmt_walk_aligned(walk, SEGMENT_ALIGNMENT, HEADER_WORDS * sizeof(uint64_t), note_segment,
                     segments);
    for (guint i = 0; i < segments->len; i++)
        each_span(walk, &g_array_index(segments, struct segment, i), refute_rules, refutations);
    for (unsigned other = 1; other < OFFSET_RULES; other++)
        rule = refutations[other] < refutations[rule] ? other : rule;
    for (guint i = 0; i < segments->len; i++) {
        struct segment *segment = &g_array_index(segments, struct segment, i);
        uint64_t end = segment->start + segment->counts.slices * SLICE_BYTES;

        segment->offset_rule = rule;
        if (!nmt_runs_claim(walk, segment->start, end))
            continue;
        nmt_runs_claim_table(walk, segment->start,
                             segment->start + segment->counts.info_slices * SLICE_BYTES);
        uint64_t covered = each_span(walk, segment, add_page, NULL);
        if (covered < segment->counts.entries)
            nmt_runs_give_up(walk, segment->start + covered * SLICE_BYTES, end);
    }
    return segments->len;
}
