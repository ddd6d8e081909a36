#include "proc/pagemap.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/files.h"
#include "base/spans.h"
#include "unit.h"

/* Enough that neither way of reading gets by with one batch. */
#define PAGE_COUNT 10000

/* Where the kernel has no PAGEMAP_SCAN, both passes use the fallback. */
static void written_pages_are_resident_and_those_only_read_are_not(void)
{
    NMT_AUTOCLOSE int view = open("/proc/self", O_PATH | O_DIRECTORY | O_CLOEXEC);
    char *guarded =
        mmap(NULL, PAGES(PAGE_COUNT + 2), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    volatile char *memory = guarded + PAGES(1);
    bool written[PAGE_COUNT];

    assert_int_equal(mprotect((void *)memory, PAGES(PAGE_COUNT), PROT_READ | PROT_WRITE), 0);
    madvise((void *)memory, PAGES(PAGE_COUNT), MADV_NOHUGEPAGE);
    for (size_t page = 0; page < PAGE_COUNT; page++) {
        written[page] = !random_below(4);
        if (written[page])
            memory[PAGES(page)] = 1;
        else if (random_below(2))
            assert_int_equal(memory[PAGES(page)], 0);
    }

    /* Only this mapping: the sanitizer's own span terabytes. */
    g_autoptr(GArray) all = nmt_maps_read(view, "smaps", NULL);
    g_autoptr(GArray) vmas = g_array_new(FALSE, FALSE, sizeof(struct nmt_vma));
    g_array_append_vals(vmas, nmt_ranges_find(all, (uintptr_t)memory), 1);
    for (int may_scan = 0; may_scan < 2; may_scan++) {
        g_autoptr(GArray) resident = nmt_pagemap_resident(view, vmas, may_scan);

        for (size_t page = 0; page < PAGE_COUNT; page++)
            assert_int_equal(nmt_ranges_find(resident, (uintptr_t)memory + PAGES(page)) != NULL,
                             written[page]);
    }

    /* Pages that came in after smaps was read must not lift the sum above its figure. */
    g_array_index(vmas, struct nmt_vma, 0).resident = PAGES(7);
    for (int may_scan = 0; may_scan < 2; may_scan++) {
        g_autoptr(GArray) resident = nmt_pagemap_resident(view, vmas, may_scan);

        assert_int_equal(nmt_spans_measure(resident, 0, UINT64_MAX), PAGES(7));

        /* But whoever reads the memory must miss none. */
        g_autoptr(GArray) present = nmt_pagemap_present(view, vmas, may_scan);

        for (size_t page = 0; page < PAGE_COUNT; page++)
            assert_true(!written[page] ||
                        nmt_ranges_find(present, (uintptr_t)memory + PAGES(page)));
    }
    munmap(guarded, PAGES(PAGE_COUNT + 2));
}

int main(void)
{
    return RUN_TESTS(written_pages_are_resident_and_those_only_read_are_not);
}
