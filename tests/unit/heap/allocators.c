/* Every reader, on the real allocator's heap with some words damaged. */
#include "heap/allocators.h"

#include "census_child.h"
#include "unit.h"

#define CENSUS BUILD_DIRECTORY "/workloads/census"

static const struct heap_case {
    const char *name;
    const char *command;
} cases[] = {{"glibc", CENSUS},
             {"jemalloc", "env LD_PRELOAD=libjemalloc.so.2 " CENSUS},
             {"tcmalloc", "env LD_PRELOAD=libtcmalloc_minimal.so.4 " CENSUS},
             {"mimalloc", "env LD_PRELOAD=libmimalloc.so " CENSUS},
             {"musl", CENSUS "-musl"}};

static void start_scenario(struct child *child, const struct heap_case *row, const char *scenario)
{
    child_start(child, formatted("%s %s", row->command, scenario));
}

/* The words that the readers read, less the zeros and the blocks' own bytes. */
static GArray *find_structures(struct child *child)
{
    GArray *words = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) reads = child->reads = nmt_spans_new();
    g_autoptr(GArray) heaps = nmt_allocators_read_heaps(&child->view.memory, NULL, true);

    child->reads = NULL;
    nmt_spans_seal(reads);
    for (guint i = 0; i < reads->len; i++) {
        const struct nmt_span *read = &g_array_index(reads, struct nmt_span, i);
        g_autofree uint64_t *contents = g_malloc0(read->end - read->start + sizeof(uint64_t));

        nmt_memory_read(&child->memory, read->start, contents, read->end - read->start);
        for (uint64_t at = read->start; at < read->end; at += sizeof(uint64_t)) {
            uint64_t word = contents[(at - read->start) / sizeof(word)];

            if (word && word >> 56 != 1 &&
                (!nmt_vma_is_file(nmt_ranges_find(child->vmas, at)) || !random_below(8)))
                g_array_append_val(words, at);
        }
    }
    return words;
}

static uint64_t random_address(const GArray *words)
{
    return g_array_index(words, uint64_t, random_below(words->len));
}

static void damage(struct child *child, const GArray *words)
{
    child->flickers = !random_below(4);
    for (size_t i = 0; i < MAX_PATCHES; i++) {
        uint64_t address = random_address(words);
        uint64_t values[] = {0, 0, random_address(words), address, random_extreme(), 0};

        nmt_memory_read(&child->memory, address, &values[0], sizeof(*values));
        mutate_bytes((uint8_t *)&values[0], sizeof(*values));
        nmt_memory_read(&child->memory, random_address(words), &values[1], sizeof(*values));
        child->patches[i].address = address;
        child->patches[i].value = RANDOM_ELEMENT(values);
    }
}

static uint64_t mapped_bytes(const struct child *child)
{
    uint64_t bytes = 0;

    for (guint i = 0; i < child->vmas->len; i++)
        bytes += g_array_index(child->vmas, struct nmt_vma, i).end -
                 g_array_index(child->vmas, struct nmt_vma, i).start;
    return bytes;
}

/* Returns whether the damage was noticed. */
static bool check_plausible(const struct child *child, const struct nmt_census *census)
{
    bool is_noticed = !census->heaps->len;
    uint64_t bytes = 0;

    for (guint i = 0; i < census->heaps->len; i++) {
        const struct nmt_heap *heap = &g_array_index(census->heaps, struct nmt_heap, i);

        is_noticed |= heap->state != NMT_HEAP_READ;
        if (nmt_heap_state_has_figures(heap->state))
            assert_in_range(MAX(heap->in_use, heap->free_resident), 0, mapped_bytes(child));
    }
    for (guint i = 0; i < census->info.groups->len; i++)
        bytes += g_array_index(census->info.groups, struct nmt_census_group, i).bytes;
    assert_int_equal(bytes, census->info.bytes);
    assert_in_range(bytes, census->info.lost_bytes, mapped_bytes(child));
    return is_noticed;
}

static void a_damaged_heap_gives_a_plausible_census(void)
{
    FOR_EACH (row, cases) {
        struct child child;
        unsigned changed = 0;

        start_scenario(&child, row, "mixed 1500 2");
        g_autoptr(GArray) words = find_structures(&child);
        struct nmt_census *sound = child_census(&child);
        assert_false(check_plausible(&child, sound));
        assert_string_equal(g_array_index(sound->heaps, struct nmt_heap, 0).allocator, row->name);
        FOR_ROUNDS (60) {
            damage(&child, words);
            struct nmt_census *census = child_census(&child);

            changed += check_plausible(&child, census) || census->info.count != sound->info.count;
            nmt_census_free(census);
        }
        assert_true(changed > 0);
        nmt_census_free(sound);
        child_end(&child);
    }
}

/* Every other resident page of anonymous memory. */
static void swap_out(struct child *child, GArray *swapped)
{
    for (guint i = 0; i < child->vmas->len; i++) {
        struct nmt_vma *vma = &g_array_index(child->vmas, struct nmt_vma, i);

        for (uint64_t at = vma->start; !vma->inode && vma->resident > NMT_MIB && at < vma->end;
             at += PAGES(2)) {
            if (nmt_ranges_find(child->resident, at)) {
                nmt_spans_add(swapped, at, at + PAGES(1));
                vma->swap += PAGES(1);
            }
        }
    }
    nmt_spans_seal(swapped);
    g_autoptr(GArray) before = child->resident;
    child->view.memory.resident = child->resident = nmt_spans_subtract(before, swapped);
}

static void what_is_in_swap_is_not_read_and_nothing_is_called_lost(void)
{
    FOR_EACH (row, cases) {
        g_autoptr(GArray) swapped = nmt_spans_new();
        struct child child;

        start_scenario(&child, row, "leaks 8000");
        swap_out(&child, swapped);
        g_autoptr(GArray) reads = child.reads = nmt_spans_new();
        struct nmt_census *census = child_census(&child);

        nmt_spans_seal(reads);
        assert_true(swapped->len > 100);
        assert_int_equal(nmt_spans_overlap(reads, swapped), 0);
        assert_int_equal(census->info.lost_count, 0);
        assert_false(census->info.knows_lost);
        assert_contains(census->warnings->pdata[0], "swap");
        nmt_census_free(census);
        child_end(&child);
    }
}

/* It is then read in part or called torn, and so read again; but never taken for absent. */
static void a_heap_that_outgrows_its_mappings_is_still_found(void)
{
    FOR_EACH (row, cases) {
        struct child child;

        start_scenario(&child, row, "slow_leak");
        for (int step = 0; step < 60; step++) {
            child_advance(&child);
            g_autoptr(GArray) heaps = nmt_allocators_read_heaps(&child.view.memory, NULL, true);

            assert_true(heaps->len > 0);
            assert_string_equal(g_array_index(heaps, struct nmt_heap, 0).allocator, row->name);
        }
        child_end(&child);
    }
}

int main(void)
{
    return RUN_TESTS(a_damaged_heap_gives_a_plausible_census,
                     a_heap_that_outgrows_its_mappings_is_still_found,
                     what_is_in_swap_is_not_read_and_nothing_is_called_lost);
}
