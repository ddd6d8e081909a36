#include "diagnose/retention.h"

#include <inttypes.h>

#include "base/arithmetic.h"

/* glibc's smallest chunk, and more than its header and alignment add to any other. */
#define MAX_PADDING_PER_BLOCK 32
/* Other allocators round up to size classes, of which each doubling has at least four. */
#define SIZE_CLASS_SHARE 4

static const char *allocator_at(const struct nmt_process_info *process, guint index)
{
    return g_array_index(process->allocators, const char *, index);
}

static bool has_only_glibc(const struct nmt_process_info *process)
{
    return process->allocators->len == 1 && g_str_equal(allocator_at(process, 0), "glibc");
}

static uint64_t most_padding(const struct nmt_process_info *process, uint64_t bytes, uint64_t count)
{
    return count * MAX_PADDING_PER_BLOCK + (has_only_glibc(process) ? 0 : bytes / SIZE_CLASS_SHARE);
}

/* Only what was freed can be free. */
static uint64_t most_free(const struct nmt_process_info *process)
{
    const struct nmt_malloc_usage *blocks = &process->total.malloc;
    const struct nmt_heap_info *glibc = nmt_process_heap_of(process, "glibc");
    uint64_t measured = glibc ? glibc->free_resident : 0;

    if (glibc && nmt_heap_state_has_figures(glibc->state) && has_only_glibc(process))
        return measured;
    /* A forked child frees blocks that it did not allocate, which only its peak shows. */
    uint64_t bytes = nmt_excess(MAX(blocks->allocated_bytes, blocks->peak_bytes), blocks->bytes);
    uint64_t count = nmt_excess(MAX(blocks->allocations, blocks->peak_count), blocks->count);
    return measured + bytes + most_padding(process, bytes, count);
}

struct nmt_retention nmt_retention_of(const struct nmt_process_info *process)
{
    const struct nmt_malloc_usage *live = &process->total.malloc;
    uint64_t held = nmt_process_fixed_usage(process, NMT_CATEGORY_ALLOCATOR)->resident;
    uint64_t padding = most_padding(process, live->bytes, live->count);
    uint64_t freed = most_free(process);

    return (struct nmt_retention){.held = held,
                                  .free = MIN(nmt_excess(held, padding), freed),
                                  .padding = MIN(nmt_excess(held, freed), padding)};
}

static const char *settings_of(const char *allocator, uint64_t arenas)
{
    if (g_str_equal(allocator, "glibc"))
        return arenas > 2 ? "Try malloc_trim(0), or MALLOC_ARENA_MAX=2" : "Try malloc_trim(0)";
    if (g_str_equal(allocator, "jemalloc"))
        return "Try MALLOC_CONF=background_thread:true with a lower dirty_decay_ms";
    if (g_str_equal(allocator, "tcmalloc"))
        return "Try a higher TCMALLOC_RELEASE_RATE, or MallocExtension's ReleaseFreeMemory";
    if (g_str_equal(allocator, "mimalloc"))
        return "Try mi_collect(true), or a lower MIMALLOC_PURGE_DELAY";
    return "Try the allocator's own call or setting for giving memory back";
}

const char *nmt_retention_allocator(const struct nmt_process_info *process)
{
    for (guint i = 0; i < process->allocators->len; i++) {
        const char *allocator = allocator_at(process, i);

        if (!g_str_equal(allocator, "glibc") && !g_str_equal(allocator, "musl"))
            return allocator;
    }
    return process->allocators->len ? allocator_at(process, 0) : "glibc";
}

const char *nmt_retention_advice(const struct nmt_process_info *process)
{
    const char *allocator = nmt_retention_allocator(process);

    return g_str_equal(allocator, "glibc") || g_str_equal(allocator, "musl")
               ? "With glibc, try malloc_trim(0) or MALLOC_ARENA_MAX=2"
               : settings_of(allocator, 0);
}

/* glibc's holes of a page or more can be given back. */
static uint64_t free_between_blocks(const struct nmt_heap_info *heap)
{
    const struct nmt_size_class *classes = (const struct nmt_size_class *)heap->classes->data;
    uint64_t bytes = 0;

    for (guint i = 0; i < heap->classes->len; i++)
        bytes +=
            classes[i].is_range && classes[i].size > NMT_PAGE_SIZE ? 0 : classes[i].free_resident;
    return bytes;
}

char *nmt_retention_remedy(const struct nmt_process_info *process, const char *allocator)
{
    const struct nmt_heap_info *heap = nmt_process_heap_of(process, allocator);

    if (!heap)
        return g_strconcat(nmt_retention_advice(process), ".", NULL);
    const struct nmt_size_class *worst = (const struct nmt_size_class *)heap->classes->data;
    if (free_between_blocks(heap) > heap->free_resident / 2)
        return worst->is_range
                   ? g_strdup("It is fragmentation: the holes are smaller than a page, so "
                              "malloc_trim(0) gives back only those that it can join.")
                   : g_strdup_printf("It is fragmentation, most of all among blocks of %" PRIu64
                                     " bytes: a few live ones keep each page, so no setting gives "
                                     "it back. Reallocating them, or a restart, does.",
                                     worst->size);
    if (nmt_excess(process->kernel.transparent_huge, nmt_heap_live_bytes(heap)) >
        heap->free_resident / 2)
        return g_strdup(
            "It lies in transparent huge pages, which keep or refill freed memory. Turn "
            "them off for it (PR_SET_THP_DISABLE), or set khugepaged's max_ptes_none to 0.");
    if (heap->is_tuned && !heap->arenas)
        return g_strdup(
            "It is set to give memory back already, so call its own purge, or restart.");
    return g_strconcat(settings_of(allocator, heap->is_tuned ? 0 : heap->arenas), ".", NULL);
}
