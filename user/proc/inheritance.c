#include "proc/inheritance.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/files.h"
#include "base/spans.h"
#include "base/vmas.h"
#include "proc/family.h"
#include "proc/proc.h"

#define ENTRY_PRESENT (UINT64_C(1) << 63)
#define ENTRY_FILE (UINT64_C(1) << 61)
#define ENTRY_EXCLUSIVE (UINT64_C(1) << 56)
#define BATCH 4096

struct comparison {
    int pagemaps[2]; /* the child's, and the parent's */
    uint64_t entries[2][BATCH];
    struct nmt_inheritance found;
};

static bool is_anonymous(uint64_t entry)
{
    return (entry & (ENTRY_PRESENT | ENTRY_FILE)) == ENTRY_PRESENT;
}

static bool compare(struct comparison *comparison, uint64_t start, size_t count)
{
    for (int side = 0; side < 2; side++)
        if (pread(comparison->pagemaps[side], comparison->entries[side], count * sizeof(uint64_t),
                  (off_t)(start / NMT_PAGE_SIZE * sizeof(uint64_t))) !=
            (ssize_t)(count * sizeof(uint64_t)))
            return false;
    for (size_t i = 0; i < count; i++, start += NMT_PAGE_SIZE)
        if (is_anonymous(comparison->entries[0][i]) && is_anonymous(comparison->entries[1][i]))
            nmt_spans_add(comparison->entries[0][i] & ENTRY_EXCLUSIVE ? comparison->found.copied
                                                                      : comparison->found.shared,
                          start, start + NMT_PAGE_SIZE);
    return true;
}

static void compare_mapping(struct comparison *comparison, const struct nmt_vma *vma,
                            const GArray *resident)
{
    uint64_t at = vma->start;

    for (guint next; (next = nmt_ranges_search(resident, at)) < resident->len;) {
        at = MAX(at, g_array_index(resident, struct nmt_span, next).start);
        size_t count = MIN(BATCH, nmt_excess(vma->end, at) / NMT_PAGE_SIZE);

        if (!count || !compare(comparison, at, count))
            return;
        at += count * NMT_PAGE_SIZE;
    }
}

struct nmt_inheritance nmt_inheritance_read(int view, const GArray *vmas, const GArray *resident)
{
    struct nmt_lineage own = nmt_lineage_read(view);
    g_autofree char *path = g_strdup_printf("/proc/%d", own.parent);
    NMT_AUTOCLOSE int parent = own.is_fork ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;

    if (parent < 0 || !own.stack || nmt_lineage_read(parent).stack != own.stack)
        return (struct nmt_inheritance){0};
    NMT_AUTOCLOSE int own_pages = openat(view, "pagemap", O_RDONLY | O_CLOEXEC);
    NMT_AUTOCLOSE int parent_pages = openat(parent, "pagemap", O_RDONLY | O_CLOEXEC);
    g_autofree struct comparison *comparison = g_new(struct comparison, 1);

    comparison->pagemaps[0] = own_pages;
    comparison->pagemaps[1] = parent_pages;
    comparison->found = (struct nmt_inheritance){own.parent, nmt_spans_new(), nmt_spans_new()};
    for (guint i = 0; i < vmas->len; i++)
        if (g_array_index(vmas, struct nmt_vma, i).anonymous)
            compare_mapping(comparison, &g_array_index(vmas, struct nmt_vma, i), resident);
    nmt_spans_seal(comparison->found.copied);
    nmt_spans_seal(comparison->found.shared);
    /* Memory that was only read is the zero page in both. */
    g_autoptr(GArray) shared = comparison->found.shared;
    comparison->found.shared = nmt_spans_intersect(shared, resident);
    return comparison->found;
}
