#include "proc/patches.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "proc/proc.h"
#include "records.h"

#define PAGEMAP_PRESENT (1ULL << 63)
#define PAGEMAP_SWAPPED (1ULL << 62)
#define PAGEMAP_FILE (1ULL << 61)
#define PAGEMAP_BATCH 2048
#define COPY_DIFFERS_BY_ONE_IN 8

struct page {
    uint8_t live[NMT_PAGE_SIZE];
    uint8_t stored[NMT_PAGE_SIZE];
};

/* Returns how many bytes both have. */
static size_t read_page(struct page *page, int memory, uint64_t address, int file, uint64_t offset)
{
    ssize_t live = pread(memory, page->live, sizeof(page->live), (off_t)address);
    ssize_t stored = pread(file, page->stored, sizeof(page->stored), (off_t)offset);

    return live < 0 || stored < 0 ? 0 : (size_t)MIN(live, stored);
}

static bool compare_page(GArray *patches, int memory, int file, const struct nmt_vma *vma,
                         uint64_t address)
{
    struct page page;
    size_t size = read_page(&page, memory, address, file, vma->offset + address - vma->start);

    for (size_t i = 0; i < size; i++)
        if (page.live[i] != page.stored[i])
            g_array_append_vals(patches, &(struct nmt_patch){address + i, page.live[i]}, 1);
    return file >= 0 && patches->len <= NMT_MAX_PATCHES;
}

static bool compare_mapping(GArray *patches, int view, int pagemap, int memory,
                            const struct nmt_vma *vma)
{
    NMT_AUTOCLOSE int file = -1;
    uint64_t entries[PAGEMAP_BATCH];

    for (uint64_t address = vma->start; address < vma->end;) {
        size_t count = MIN(PAGEMAP_BATCH, (vma->end - address) / NMT_PAGE_SIZE);
        ssize_t bytes = (ssize_t)(count * sizeof(*entries));

        if (pread(pagemap, entries, (size_t)bytes,
                  (off_t)(address / NMT_PAGE_SIZE * sizeof(*entries))) != bytes)
            return false;
        for (size_t i = 0; i < count; i++, address += NMT_PAGE_SIZE) {
            if (!(entries[i] & (PAGEMAP_PRESENT | PAGEMAP_SWAPPED)) || entries[i] & PAGEMAP_FILE)
                continue;
            if (file < 0)
                file = nmt_proc_open_mapped_file(view, vma->start, vma->end);
            if (!compare_page(patches, memory, file, vma, address))
                return false;
        }
    }
    return true;
}

GArray *nmt_patches_find(int view, const GArray *vmas)
{
    g_autoptr(GArray) patches = g_array_new(FALSE, FALSE, sizeof(struct nmt_patch));
    NMT_AUTOCLOSE int pagemap = openat(view, "pagemap", O_RDONLY | O_CLOEXEC);
    NMT_AUTOCLOSE int memory = openat(view, "mem", O_RDONLY | O_CLOEXEC);

    for (guint i = 0; memory >= 0 && i < vmas->len; i++) {
        const struct nmt_vma *vma = &g_array_index(vmas, struct nmt_vma, i);

        if (nmt_vma_takes_breakpoints(vma) && !compare_mapping(patches, view, pagemap, memory, vma))
            return NULL;
    }
    return memory < 0 ? NULL : g_steal_pointer(&patches);
}

/* The memory may hold something else by now, in which those bytes are no breakpoints. */
static bool is_patched_copy(const struct page *page, size_t size)
{
    size_t unlike = 0;

    if (memcmp(page->live, page->stored, size) == 0)
        return false;
    for (size_t i = 0; i < size; i++)
        unlike += page->live[i] != page->stored[i];
    return unlike <= size / COPY_DIFFERS_BY_ONE_IN;
}

unsigned nmt_patches_undo_in_copy(int memory, int file, uint64_t offset, uint64_t start,
                                  uint64_t end)
{
    unsigned undone = 0;
    struct page page;

    for (uint64_t address = start; address < end; address += NMT_PAGE_SIZE) {
        size_t size = read_page(&page, memory, address, file, offset + address - start);

        if (!is_patched_copy(&page, size))
            continue;
        for (size_t i = 0; i < size; i++)
            if (page.live[i] == NMT_BREAKPOINT && page.stored[i] != NMT_BREAKPOINT)
                undone += pwrite(memory, &page.stored[i], 1, (off_t)(address + i)) == 1;
    }
    return undone;
}
