#include "proc/pagemap.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/files.h"
#include "base/spans.h"

/* Linux 6.7's interface, which older headers lack. */
struct scan_request {
    uint64_t size, flags, start, end, walk_end, results, result_capacity, max_pages;
    uint64_t inverted, required, any_of, reported;
};

struct scan_result {
    uint64_t start, end, categories;
};

#define SCAN_IOCTL _IOWR('f', 16, struct scan_request)
#define SCAN_PRESENT (1 << 3)
#define SCAN_SWAPPED (1 << 4)
#define SCAN_ZERO_PAGE (1 << 5)
#define SCAN_GUARD (1 << 8)
#define SCAN_BATCH 512

#define ENTRY_PRESENT (UINT64_C(1) << 63)
#define ENTRY_FILE (UINT64_C(1) << 61)
#define ENTRY_EXCLUSIVE (UINT64_C(1) << 56)
#define ENTRY_FRAME ((UINT64_C(1) << 55) - 1)
#define ENTRY_BATCH 8192
/* Entries are read one by one, so a reserve of terabytes is not searched to its end. */
#define LONGEST_GAP (4096 * NMT_MIB)

struct search {
    int fd;
    GArray *spans;
    uint64_t zero_frame;
    uint64_t wanted; /* bytes of the current mapping not yet found */
    bool takes_more; /* than `wanted` */
};

static void found(struct search *search, uint64_t start, uint64_t end)
{
    uint64_t size = search->takes_more ? end - start : MIN(end - start, search->wanted);

    nmt_spans_add(search->spans, start, start + size);
    search->wanted = nmt_excess(search->wanted, size);
}

static bool scan(struct search *search, const struct nmt_vma *vma, uint64_t with, uint64_t without)
{
    struct scan_result results[SCAN_BATCH] = {0};
    struct scan_request request = {.size = sizeof(request),
                                   .start = vma->start,
                                   .end = vma->end,
                                   .results = (uintptr_t)results,
                                   .result_capacity = SCAN_BATCH,
                                   .inverted = without,
                                   .required = with | without,
                                   .reported = with};
    int count;

    do {
        count = ioctl(search->fd, SCAN_IOCTL, &request);
        for (int i = 0; i < count; i++)
            found(search, results[i].start, results[i].end);
        if (count > 0)
            request.start = results[count - 1].end;
    } while (count == SCAN_BATCH && (search->wanted || search->takes_more) &&
             request.start < request.end);
    return count >= 0;
}

/* The huge zero page shows as a file's page; a real one has no place in anonymous memory. */
static bool may_be_resident(const struct search *search, const struct nmt_vma *vma, uint64_t entry)
{
    return entry & ENTRY_PRESENT && (vma->path || !(entry & ENTRY_FILE)) &&
           (!search->zero_frame || (entry & ENTRY_FRAME) != search->zero_frame);
}

/*
 * Memory that was only read is present, as the zero page, but not resident. Where frame numbers
 * are hidden it cannot be told from a shared page, so pages that are certain are taken first.
 */
static void read_entries(struct search *search, const struct nmt_vma *vma)
{
    g_autofree uint64_t *entries = g_new(uint64_t, ENTRY_BATCH);
    g_autoptr(GArray) doubtful = nmt_spans_new();
    uint64_t page = vma->start;
    uint64_t last_seen = page;

    while (page < vma->end &&
           (search->wanted || (search->takes_more && page - last_seen < LONGEST_GAP))) {
        size_t count = MIN(ENTRY_BATCH, (vma->end - page) / NMT_PAGE_SIZE);
        ssize_t bytes = pread(search->fd, entries, count * sizeof(*entries),
                              (off_t)(page / NMT_PAGE_SIZE * sizeof(*entries)));

        if (bytes < (ssize_t)sizeof(*entries))
            break;
        for (size_t i = 0; i < (size_t)bytes / sizeof(*entries); i++, page += NMT_PAGE_SIZE) {
            if (!may_be_resident(search, vma, entries[i]))
                continue;
            last_seen = page;
            if (search->zero_frame || entries[i] & (ENTRY_EXCLUSIVE | ENTRY_FILE))
                found(search, page, page + NMT_PAGE_SIZE);
            else
                nmt_spans_add(doubtful, page, page + NMT_PAGE_SIZE);
        }
    }
    for (guint i = 0; i < doubtful->len; i++)
        found(search, g_array_index(doubtful, struct nmt_span, i).start,
              g_array_index(doubtful, struct nmt_span, i).end);
}

static int open_own_pagemap(void)
{
    return open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
}

/* 0 without the privilege to see frame numbers. */
static uint64_t find_zero_frame(void)
{
    NMT_AUTOCLOSE int fd = open_own_pagemap();
    char *page =
        mmap(NULL, NMT_PAGE_SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    uint64_t entry = 0;

    if (page == MAP_FAILED)
        return 0;
    ssize_t bytes =
        pread(fd, &entry, sizeof(entry), (off_t)((uintptr_t)page / NMT_PAGE_SIZE * sizeof(entry)));
    munmap(page, NMT_PAGE_SIZE);
    return bytes == sizeof(entry) && entry & ENTRY_PRESENT ? entry & ENTRY_FRAME : 0;
}

bool nmt_pagemap_can_scan(void)
{
    NMT_AUTOCLOSE int fd = open_own_pagemap();
    struct scan_request nothing = {.size = sizeof(nothing)};

    return ioctl(fd, SCAN_IOCTL, &nothing) == 0;
}

GArray *nmt_pagemap_guards(int fd, const struct nmt_vma *vma)
{
    struct search search = {.fd = fd, .spans = nmt_spans_new(), .wanted = UINT64_MAX};

    /* Linux 6.13 and 6.14 show guards only as pages in swap, which smaps does not count. */
    if (!scan(&search, vma, SCAN_GUARD, 0) && !vma->swap)
        scan(&search, vma, SCAN_SWAPPED, 0);
    nmt_spans_seal(search.spans);
    return search.spans;
}

bool nmt_pagemap_is_unshared(int fd, uint64_t start, uint64_t end)
{
    size_t count = (nmt_page_ceiling(end) - nmt_page_floor(start)) / NMT_PAGE_SIZE;
    g_autofree uint64_t *entries = g_new(uint64_t, count);
    uint64_t common = UINT64_MAX;

    if (pread(fd, entries, count * sizeof(*entries),
              (off_t)(start / NMT_PAGE_SIZE * sizeof(*entries))) !=
        (ssize_t)(count * sizeof(*entries)))
        return false;
    for (size_t i = 0; i < count; i++)
        common &= entries[i];
    return common & ENTRY_PRESENT && common & ENTRY_EXCLUSIVE;
}

static GArray *find_pages(int view, const GArray *vmas, bool may_scan, bool takes_more)
{
    NMT_AUTOCLOSE int fd = openat(view, "pagemap", O_RDONLY | O_CLOEXEC);
    struct search search = {.fd = fd,
                            .spans = nmt_spans_new(),
                            .zero_frame = find_zero_frame(),
                            .takes_more = takes_more};

    for (guint i = 0; i < vmas->len; i++) {
        const struct nmt_vma *vma = &g_array_index(vmas, struct nmt_vma, i);

        search.wanted = vma->resident;
        if (vma->resident == vma->end - vma->start)
            found(&search, vma->start, vma->end);
        if (search.wanted && !(may_scan && scan(&search, vma, SCAN_PRESENT, SCAN_ZERO_PAGE)))
            read_entries(&search, vma);
    }
    nmt_spans_seal(search.spans);
    return search.spans;
}

GArray *nmt_pagemap_resident(int view, const GArray *vmas, bool may_scan)
{
    return find_pages(view, vmas, may_scan, false);
}

GArray *nmt_pagemap_present(int view, const GArray *vmas, bool may_scan)
{
    return find_pages(view, vmas, may_scan, true);
}
