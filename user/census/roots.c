#include "census/roots.h"

#include "heap/heap.h"

/* The C library's record of a thread, with its thread-specific values, follows the pointer to it.
 */
#define THREAD_RECORD_BYTES 2304

struct thread_range {
    uint64_t start, end;
    const struct nmt_thread_state *thread;
};

struct finder {
    const struct nmt_census_view *view;
    const struct nmt_census_modules *modules;
    GArray *own;
    GArray *thread_locals;  /* struct thread_range, sorted and disjoint */
    GArray *stack_pointers; /* the same, a byte each */
    GArray *roots;
};

static void clear_root(void *root)
{
    g_free(((struct nmt_root *)root)->name);
}

static void add(const struct finder *finder, struct nmt_root root)
{
    g_array_append_val(finder->roots, root);
}

static char *of_thread(const char *what, const struct nmt_thread_state *thread)
{
    return thread && *thread->name
               ? g_strdup_printf("%s of thread %.*s", what, (int)sizeof(thread->name), thread->name)
               : g_strdup_printf("%s of a thread", what);
}

/* The element of `ranges` that holds `start`, or NULL. Lowers *end to where that answer changes. */
static const void *within(const GArray *ranges, uint64_t start, uint64_t *end)
{
    guint index = nmt_ranges_search(ranges, start);
    if (index == ranges->len)
        return NULL;

    const uint64_t *range =
        (const void *)(ranges->data + index * (size_t)g_array_get_element_size((GArray *)ranges));
    *end = MIN(*end, range[0] <= start ? range[1] : range[0]);
    return range[0] <= start ? range : NULL;
}

/* What lies below a waiting thread's stack pointer is dead, provided that its registers are known.
 */
static void add_stack(const struct finder *finder, struct nmt_span stack, uint64_t start,
                      uint64_t end)
{
    const struct thread_range *all = (const struct thread_range *)finder->stack_pointers->data;
    guint first = nmt_ranges_search(finder->stack_pointers, stack.start);
    guint count = nmt_ranges_search(finder->stack_pointers, stack.end) - first;
    const struct nmt_thread_state *thread = count == 1 ? all[first].thread : NULL;

    if (thread && !thread->is_running)
        start = MAX(start, nmt_excess(thread->stack_pointer, NMT_RED_ZONE_BYTES) & ~UINT64_C(7));
    if (start < end)
        add(finder,
            (struct nmt_root){start, end, NMT_ROOT_STACK, of_thread("stack", thread), NULL});
}

static char *mapping_name(const struct nmt_vma *vma)
{
    if (g_strcmp0(vma->path, "[heap]") == 0)
        return g_strdup("unlisted part of the heap");
    return vma->path ? g_strdup_printf("mapping of %s", vma->path) : g_strdup("anonymous mapping");
}

/* Returns where the added root ends. */
static uint64_t add_part(const struct finder *finder, const struct nmt_vma *vma, uint64_t start)
{
    uint64_t end = vma->end;
    const struct thread_range *local;
    const struct nmt_span *stack;

    if (within(finder->own, start, &end))
        return end;
    if ((local = within(finder->thread_locals, start, &end)))
        add(finder, (struct nmt_root){start, end, NMT_ROOT_THREAD_LOCAL,
                                      of_thread("thread-local storage", local->thread), NULL});
    else if (within(finder->modules->all, start, &end))
        add(finder, (struct nmt_root){start, end, NMT_ROOT_GLOBAL, NULL, NULL});
    else if (g_strcmp0(vma->path, "[stack]") == 0)
        add_stack(finder, (struct nmt_span){vma->start, vma->end, 0}, start, end);
    else if ((stack = within(finder->view->stacks, start, &end)))
        add_stack(finder, *stack, start, end);
    else
        add(finder, (struct nmt_root){start, end, NMT_ROOT_MAPPING, mapping_name(vma), NULL});
    return end;
}

/* Reading a device's memory can act on it. Data that was made read-only lies before the rest. */
static bool may_hold_pointers(const struct nmt_vma *vma, const struct nmt_vma *next)
{
    const char *path = vma->path ? vma->path : "";

    if (g_str_has_prefix(path, "[v") || g_str_has_prefix(path, "[uprobes") ||
        g_str_has_prefix(path, "anon_inode:") || g_str_has_prefix(path, "/sys/") ||
        (g_str_has_prefix(path, "/dev/") && !g_str_has_prefix(path, "/dev/zero") &&
         !g_str_has_prefix(path, "/dev/shm/") && !g_str_has_prefix(path, "/dev/hugepages/")))
        return false;
    return !nmt_vma_is_file(vma) || vma->prot & PROT_WRITE || g_str_has_prefix(path, "/memfd:") ||
           (vma->prot == PROT_READ && next && next->prot & PROT_WRITE && next->start == vma->end &&
            g_strcmp0(path, next->path) == 0);
}

static void keep_disjoint(GArray *ranges)
{
    struct thread_range *all = (struct thread_range *)ranges->data;
    guint kept = 0;

    g_array_sort(ranges, nmt_compare_words);
    for (guint i = 0; i < ranges->len; i++)
        if (all[i].start < all[i].end && (!kept || all[i].start >= all[kept - 1].end))
            all[kept++] = all[i];
    g_array_set_size(ranges, kept);
}

static void add_threads(const struct finder *finder)
{
    const GArray *threads = finder->view->threads;

    for (guint i = 0; i < threads->len; i++) {
        const struct nmt_thread_state *thread = &g_array_index(threads, struct nmt_thread_state, i);
        uint64_t record = thread->thread_pointer & ~UINT64_C(7);
        uint64_t below = NMT_THREAD_LOCALS_ARE_BELOW ? finder->modules->thread_local_bytes : 0;
        uint64_t above = finder->modules->thread_local_bytes - below + THREAD_RECORD_BYTES;
        struct thread_range local = {nmt_excess(record, below) & ~UINT64_C(7), record + above,
                                     thread};
        struct thread_range top = {thread->stack_pointer, thread->stack_pointer + 1, thread};

        g_array_append_val(finder->thread_locals, local);
        g_array_append_val(finder->stack_pointers, top);
        add(finder,
            (struct nmt_root){0, 0, NMT_ROOT_STACK, of_thread("registers", thread), thread});
    }
    keep_disjoint(finder->thread_locals);
    keep_disjoint(finder->stack_pointers);
}

static int compare_roots(const void *one, const void *other)
{
    const struct nmt_root *a = one;
    const struct nmt_root *b = other;

    if (a->kind != b->kind)
        return NMT_COMPARE(a->kind, b->kind);
    return !a->thread != !b->thread ? (a->thread ? 1 : -1) : NMT_COMPARE(a->start, b->start);
}

GArray *nmt_roots_find(const struct nmt_census_view *view, const GArray *heaps,
                       const struct nmt_census_modules *modules)
{
    const GArray *vmas = view->memory.vmas;
    g_autoptr(GArray) own = nmt_spans_new();
    g_autoptr(GArray) thread_locals = g_array_new(FALSE, FALSE, sizeof(struct thread_range));
    g_autoptr(GArray) stack_pointers = g_array_new(FALSE, FALSE, sizeof(struct thread_range));
    struct finder finder = {
        view,          modules,        own,
        thread_locals, stack_pointers, g_array_new(FALSE, FALSE, sizeof(struct nmt_root))};

    g_array_set_clear_func(finder.roots, clear_root);
    for (guint i = 0; i < heaps->len; i++) {
        const GArray *spans = g_array_index(heaps, struct nmt_heap, i).own;

        if (spans)
            g_array_append_vals(own, spans->data, spans->len);
    }
    nmt_spans_seal(own);
    add_threads(&finder);
    for (guint i = 0; i < vmas->len; i++) {
        const struct nmt_vma *vma = &g_array_index(vmas, struct nmt_vma, i);

        if (may_hold_pointers(vma, i + 1 < vmas->len ? vma + 1 : NULL))
            for (uint64_t at = vma->start; at < vma->end;)
                at = add_part(&finder, vma, at);
    }
    g_array_sort(finder.roots, compare_roots);
    return finder.roots;
}
