/* ASan replaces malloc, so glibc's own is reached by name and its heap is this test's alone. */
#include "heap/glibc/heap.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include "base/spans.h"
#include "proc/maps.h"
#include "unit.h"

#define BLOCK_COUNT 300
#define MAX_PATCHES 4

static struct {
    void *(*malloc)(size_t size);
    void (*free)(void *block);
    struct mallinfo2 (*mallinfo2)(void);
    void *live[2][BLOCK_COUNT];
} glibc;

/* This process's memory, seen with some words replaced. */
struct target {
    int fd;
    GArray *vmas;
    GArray *resident;
    GArray *reads; /* struct nmt_span, while they are being noted */
    struct {
        uint64_t address, value;
    } patches[MAX_PATCHES];
};

/* Leaves chunks in the fast, unsorted, small and large bins, and one block mapped on its own. */
static void *fragment_heap(void *live)
{
    void **blocks = live;

    for (size_t i = 0; i < BLOCK_COUNT; i++)
        blocks[i] = glibc.malloc(i ? 24 + i % 5 * (i % 3 ? 16 : 700) : NMT_MIB);
    for (size_t i = 1; i < BLOCK_COUNT; i += 2) {
        glibc.free(g_steal_pointer(&blocks[i]));
        if (i == BLOCK_COUNT / 2 + 1)
            blocks[1] = glibc.malloc(20000);
    }
    return NULL;
}

static void build_heap(void)
{
    void *library = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);

    glibc.malloc = dlsym(library, "malloc");
    glibc.free = dlsym(library, "free");
    glibc.mallinfo2 = dlsym(library, "mallinfo2");
    fragment_heap(glibc.live[0]);
    g_thread_join(g_thread_new("arena", fragment_heap, glibc.live[1]));
}

static bool read_memory(void *data, uint64_t address, void *buffer, size_t size)
{
    struct target *target = data;

    if (target->reads)
        g_array_append_vals(target->reads, &(struct nmt_span){address, address + size, 0}, 1);
    if (pread(target->fd, buffer, size, (off_t)address) != (ssize_t)size)
        return false;
    for (size_t i = 0; i < MAX_PATCHES; i++) {
        uint64_t offset = target->patches[i].address - address;

        if (offset <= size - sizeof(uint64_t))
            memcpy((char *)buffer + offset, &target->patches[i].value, sizeof(uint64_t));
    }
    return true;
}

static struct target open_target(void)
{
    struct target target = {.fd = open("/proc/self/mem", O_RDONLY | O_CLOEXEC),
                            .resident = nmt_spans_new()};

    if (!glibc.malloc)
        build_heap();
    target.vmas = nmt_maps_read(AT_FDCWD, "/proc/self/maps", NULL);
    nmt_spans_add(target.resident, 0, UINT64_MAX);
    nmt_spans_seal(target.resident);
    return target;
}

static void close_target(struct target *target)
{
    close(target->fd);
    g_array_unref(target->vmas);
    g_array_unref(target->resident);
}

static struct nmt_heap read_heap(struct target *target)
{
    return nmt_glibc_heap_read(
        &(struct nmt_target_memory){read_memory, target, target->vmas, target->resident, NULL},
        NULL);
}

static void the_figures_are_those_of_mallinfo2(void)
{
    struct target target = open_target();
    struct mallinfo2 expected = glibc.mallinfo2();
    struct nmt_heap heap = read_heap(&target);

    assert_true(expected.smblks && expected.ordblks > 10 && expected.hblks);
    assert_int_equal(heap.state, NMT_HEAP_READ);
    assert_int_equal(heap.arena_count, 2);
    assert_int_equal(heap.in_use, expected.uordblks);
    assert_int_equal(heap.free_bytes, expected.fordblks);
    assert_int_equal(heap.mmapped, expected.hblkhd);
    FOR_EACH (blocks, glibc.live) {
        for (size_t i = 2; i < BLOCK_COUNT; i += 2) {
            assert_non_null(nmt_ranges_find(heap.arenas, (uintptr_t)(*blocks)[i]));
            assert_null(nmt_ranges_find(heap.free_spans, (uintptr_t)(*blocks)[i]));
        }
    }
    nmt_heap_clear(&heap);
    close_target(&target);
}

static void a_heap_in_swap_is_not_brought_back_in(void)
{
    struct target target = open_target();
    struct nmt_vma *swapped = nmt_ranges_find(target.vmas, (uintptr_t)glibc.live[0][2]);
    g_autoptr(GArray) reads = target.reads = nmt_spans_new();

    swapped->swap = swapped->end - swapped->start;
    g_array_index(target.resident, struct nmt_span, 0).end = swapped->start;
    nmt_spans_add(target.resident, swapped->end, UINT64_MAX);
    nmt_spans_seal(target.resident);
    assert_int_equal(read_heap(&target).state, NMT_HEAP_SWAPPED);
    nmt_spans_seal(reads);
    assert_int_equal(nmt_spans_measure(reads, swapped->start, swapped->end), 0);
    close_target(&target);
}

/* A word that the walk of the sound heap read. */
static uint64_t random_word_address(const GArray *reads)
{
    for (;;) {
        const struct nmt_span *read =
            &g_array_index(reads, struct nmt_span, random_below(reads->len));
        uint64_t words = (read->end - read->start) / sizeof(uint64_t);

        /* There are many chunks and few arenas; and an arena's ends matter most. */
        if (words > 4)
            return read->start + 8 * (random_below(2) ? random_below(words)
                                                      : (words - 8 + random_below(24)) % words);
        if (!random_below(20))
            return read->start + 8 * random_below(words);
    }
}

static void patch(struct target *target, size_t index, const GArray *reads)
{
    uint64_t address = random_word_address(reads);
    uint64_t other = g_array_index(reads, struct nmt_span, random_below(reads->len)).start;
    uint64_t values[] = {0, other, other ^ address >> 12, address - 16, 0};

    read_memory(target, address, &values[0], sizeof(*values));
    mutate_bytes((uint8_t *)&values[0], sizeof(*values));
    values[4] = random_extreme() & ~UINT64_C(15);
    target->patches[index].address = address;
    target->patches[index].value = RANDOM_ELEMENT(values);
}

static void check_spans(const GArray *spans)
{
    for (guint i = 0; i < spans->len; i++) {
        const struct nmt_span *span = &g_array_index(spans, struct nmt_span, i);

        assert_in_range(span->start, i ? span[-1].end : 0, span->end);
    }
}

/* The ledger relies on sound span sets, and no heap is larger than the address space. */
static void check_plausible(const struct nmt_heap *heap, const struct target *target)
{
    uint64_t mapped = 0;

    for (guint i = 0; i < target->vmas->len; i++)
        mapped += g_array_index(target->vmas, struct nmt_vma, i).end -
                  g_array_index(target->vmas, struct nmt_vma, i).start;
    check_spans(heap->arenas);
    check_spans(heap->free_spans);
    assert_in_range(heap->in_use, 0, mapped);
    assert_in_range(heap->free_bytes, 0, mapped);
    assert_in_range(heap->mmapped, 0, mapped);
}

static void a_corrupt_heap_is_refused_or_gives_plausible_figures(void)
{
    struct target target = open_target();
    g_autoptr(GArray) reads = target.reads = nmt_spans_new();
    struct nmt_heap heap = read_heap(&target);
    unsigned outcomes[NMT_HEAP_STATE_COUNT] = {0};

    target.reads = NULL;
    FOR_ROUNDS (4000) {
        nmt_heap_clear(&heap);
        memset(target.patches, 0, sizeof(target.patches));
        for (size_t i = random_below(MAX_PATCHES); i < MAX_PATCHES; i++)
            patch(&target, i, reads);
        heap = read_heap(&target);
        outcomes[heap.state]++;
        if (heap.state == NMT_HEAP_READ || heap.state == NMT_HEAP_CHANGING)
            check_plausible(&heap, &target);
        else
            assert_true(!heap.arenas && !heap.free_spans);
    }
    assert_true(outcomes[NMT_HEAP_READ] && outcomes[NMT_HEAP_TORN] && outcomes[NMT_HEAP_UNKNOWN]);
    nmt_heap_clear(&heap);
    close_target(&target);
}

#define MANY_BLOCKS 30000

/* Thousands of chunks in lists of random order, in more than one heap of a thread's arena. */
static void *scatter_holes(void *live)
{
    void **blocks = live;

    for (size_t i = 0; i < MANY_BLOCKS; i++)
        blocks[i] = glibc.malloc(i % 40 ? 1 + random_below(i % 2 ? 120 : 1500) : 100000);
    /* Freeing a large chunk empties the fast bins, so the small ones go last. */
    for (size_t i = 0; i < MANY_BLOCKS; i++)
        glibc.free(
            g_steal_pointer(&blocks[random_below(MANY_BLOCKS / 2) * 2 + (i >= MANY_BLOCKS / 2)]));
    return NULL;
}

static void *many_blocks[2][MANY_BLOCKS];

static struct target open_target_with_long_lists(void)
{
    static bool is_built;

    if (!glibc.malloc)
        build_heap();
    if (!is_built) {
        scatter_holes(many_blocks[0]);
        g_thread_join(g_thread_new("arena", scatter_holes, many_blocks[1]));
        is_built = true;
    }
    return open_target();
}

static void check_against_glibc(struct target *target, uint64_t most_reads)
{
    struct mallinfo2 expected = glibc.mallinfo2();
    g_autoptr(GArray) reads = target->reads = nmt_spans_new();
    struct nmt_heap heap = read_heap(target);

    assert_true(expected.smblks > 10000 && expected.ordblks > 10000);
    assert_int_equal(heap.state, NMT_HEAP_READ);
    assert_int_equal(heap.in_use, expected.uordblks);
    assert_int_equal(heap.free_bytes, expected.fordblks);
    assert_in_range(reads->len, 0, most_reads);
    check_spans(heap.free_spans);
    FOR_EACH (blocks, many_blocks)
        for (size_t i = 0; i < MANY_BLOCKS; i++)
            assert_null(nmt_ranges_find(heap.free_spans, (uintptr_t)(*blocks)[i]));

    /* What the spans hold beyond the free chunks is the reserve of the threads' heaps. */
    assert_int_equal(nmt_spans_measure(heap.free_spans, 0, UINT64_MAX) - expected.fordblks,
                     nmt_spans_measure(heap.arenas, 0, UINT64_MAX) - expected.arena);
    nmt_heap_clear(&heap);
    target->reads = NULL;
}

static void long_lists_are_read_in_large_pieces(void)
{
    struct target target = open_target_with_long_lists();

    check_against_glibc(&target, MANY_BLOCKS / 2);
    close_target(&target);
}

/* As when other code has moved the break, and left its own data between two chunks. */
static void a_heap_with_foreign_data_is_read_by_its_lists(void)
{
    struct target target = open_target_with_long_lists();
    size_t i = MANY_BLOCKS / 2;

    while (!many_blocks[0][i])
        i++;
    target.patches[0].address = (uintptr_t)many_blocks[0][i] - sizeof(uint64_t);
    for (uint64_t size = 0; size < 100; size += 33) {
        target.patches[0].value = size;
        check_against_glibc(&target, UINT64_MAX);
    }
    close_target(&target);
}

static void a_corrupt_heap_with_long_lists_is_refused_or_gives_plausible_figures(void)
{
    struct target target = open_target_with_long_lists();
    struct nmt_heap sound = read_heap(&target);
    g_autoptr(GArray) headers = nmt_spans_new();
    unsigned outcomes[NMT_HEAP_STATE_COUNT] = {0};

    for (guint i = 0; i < sound.free_spans->len; i++) {
        uint64_t start = g_array_index(sound.free_spans, struct nmt_span, i).start;

        g_array_append_vals(headers, &(struct nmt_span){start, start + 32, 0}, 1);
    }
    FOR_ROUNDS (12) {
        patch(&target, 0, headers);
        struct nmt_heap heap = read_heap(&target);

        outcomes[heap.state]++;
        if (heap.state == NMT_HEAP_READ || heap.state == NMT_HEAP_CHANGING)
            check_plausible(&heap, &target);
        nmt_heap_clear(&heap);
    }
    assert_true(outcomes[NMT_HEAP_TORN] > 0);
    nmt_heap_clear(&sound);
    close_target(&target);
}

int main(void)
{
    return RUN_TESTS(the_figures_are_those_of_mallinfo2, a_heap_in_swap_is_not_brought_back_in,
                     a_corrupt_heap_is_refused_or_gives_plausible_figures,
                     long_lists_are_read_in_large_pieces,
                     a_heap_with_foreign_data_is_read_by_its_lists,
                     a_corrupt_heap_with_long_lists_is_refused_or_gives_plausible_figures);
}
