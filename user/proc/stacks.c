#include "proc/stacks.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/files.h"
#include "base/spans.h"
#include "proc/memory.h"
#include "proc/pagemap.h"

#define DESCRIPTOR_ALIGNMENT 64
#define MAX_GUARD_BYTES NMT_MIB
/* At least this much of the thread's descriptor, which ends the stack, follows the list head. */
#define DESCRIPTOR_TAIL_BYTES 1024

/* "NUMBER ARGUMENTS... SP PC" for a blocked thread, and "running" for one that is not. */
static uint64_t stack_pointer(const struct nmt_proc *proc, pid_t tid)
{
    g_autofree char *path = g_strdup_printf("task/%d/syscall", tid);
    g_autofree char *text = nmt_proc_read(proc->directory, path);
    g_auto(GStrv) fields = g_strsplit(text ? text : "", " ", -1);
    guint count = g_strv_length(fields);

    return count >= 3 ? g_ascii_strtoull(fields[count - 2], NULL, 16) : 0;
}

/* glibc registers this list for every thread, and keeps its head at the top of the stack. */
static uint64_t robust_list(pid_t tid)
{
    uint64_t head = 0;
    size_t size;

    return syscall(SYS_get_robust_list, tid, &head, &size) == 0 ? head : 0;
}

struct search {
    const GArray *vmas;
    int pagemap;
    GHashTable *guards; /* a span set for each mapping, as one can hold thousands of stacks */
    GArray *stacks;
};

/* MADV_GUARD_INSTALL makes no mapping of the guard, so such stacks merge with their neighbours. */
static bool find_above_marker(const struct search *search, const struct nmt_vma *vma,
                              uint64_t address, struct nmt_span *stack)
{
    GArray *guards = g_hash_table_lookup(search->guards, vma);

    if (!guards) {
        guards = nmt_pagemap_guards(search->pagemap, vma);
        g_hash_table_insert(search->guards, (void *)vma, guards);
    }
    guint above = nmt_ranges_search(guards, address);
    if (!above)
        return false;
    stack->start = g_array_index(guards, struct nmt_span, above - 1).start;
    stack->end =
        above < guards->len ? g_array_index(guards, struct nmt_span, above).start : vma->end;
    return true;
}

static bool find_above_mapping(const struct search *search, const struct nmt_vma *vma, bool at_top,
                               struct nmt_span *stack)
{
    const struct nmt_vma *guard = nmt_ranges_find(search->vmas, vma->start - 1);

    if (!guard || guard->prot)
        return false;
    /* The kernel merges a guard with an inaccessible mapping below. */
    stack->start =
        guard->end - guard->start > MAX_GUARD_BYTES ? guard->end - NMT_PAGE_SIZE : guard->start;
    stack->end = vma->end;
    return stack->start == guard->start || at_top;
}

/* A stack without a guard below it may be part of anything, such as Go's heap, and is left be. */
static bool add_guarded(const struct search *search, uint64_t address, bool at_top)
{
    const struct nmt_vma *vma = nmt_ranges_find(search->vmas, address);
    struct nmt_span stack = {0};

    if (!vma || nmt_vma_is_file(vma) ||
        !(find_above_marker(search, vma, address, &stack) ||
          find_above_mapping(search, vma, at_top, &stack)))
        return false;
    /* The kernel also merges a stack with a mapping above. */
    if (at_top)
        stack.end = MIN(stack.end, nmt_page_ceiling(address + DESCRIPTOR_TAIL_BYTES));
    g_array_append_val(search->stacks, stack);
    return true;
}

/* A thread's descriptor begins with its own address, and has it again two words on. */
static void add_if_stack_top(const struct search *search, struct nmt_memory *memory,
                             const GArray *resident, uint64_t end)
{
    uint64_t words[NMT_PAGE_SIZE / sizeof(uint64_t)];
    uint64_t page = end - NMT_PAGE_SIZE;

    if (!nmt_ranges_find(resident, page) || !nmt_memory_read(memory, page, words, sizeof(words)))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(words); i += DESCRIPTOR_ALIGNMENT / sizeof(*words))
        if (words[i] == page + i * sizeof(*words) && words[i + 2] == words[i])
            add_guarded(search, words[i], false);
}

/* The kernel no longer lists a thread that has ended, but its stack stays until it is joined. */
static void add_ended(const struct search *search, int view, const GArray *resident)
{
    struct nmt_memory memory = nmt_memory_open(view);
    g_autoptr(GArray) live = g_array_copy(search->stacks);

    nmt_spans_seal(live);
    for (guint i = 1; i < search->vmas->len; i++) {
        const struct nmt_vma *vma = &g_array_index(search->vmas, struct nmt_vma, i);
        const struct nmt_vma *below = vma - 1;

        if (!vma->path && !vma->shared && !below->prot && below->end == vma->start &&
            !nmt_ranges_find(live, vma->start))
            add_if_stack_top(search, &memory, resident, vma->end);
    }
    nmt_memory_close(&memory);
}

static int compare_starts(const void *a, const void *b)
{
    return NMT_COMPARE(((const struct nmt_span *)a)->start, ((const struct nmt_span *)b)->start);
}

/* Threads whose stacks are cut from one allocation find the same guard. */
static void join_overlaps(GArray *stacks)
{
    struct nmt_span *all = (struct nmt_span *)stacks->data;
    guint kept = 0;

    g_array_sort(stacks, compare_starts);
    for (guint i = 0; i < stacks->len; i++) {
        if (kept && all[i].start < all[kept - 1].end)
            all[kept - 1].end = MAX(all[kept - 1].end, all[i].end);
        else
            all[kept++] = all[i];
    }
    g_array_set_size(stacks, kept);
}

GArray *nmt_stacks_find(const struct nmt_proc *proc, const GArray *vmas, const GArray *resident)
{
    g_autoptr(GArray) threads = nmt_proc_threads(proc);
    g_autoptr(GHashTable) guards =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    NMT_AUTOCLOSE int view = nmt_proc_open_view(proc);
    NMT_AUTOCLOSE int pagemap = openat(view, "pagemap", O_RDONLY | O_CLOEXEC);
    struct search search = {vmas, pagemap, guards, nmt_spans_new()};

    for (guint i = 0; i < threads->len; i++) {
        pid_t tid = g_array_index(threads, pid_t, i);

        if (tid == proc->pid || !add_guarded(&search, robust_list(tid), true))
            add_guarded(&search, stack_pointer(proc, tid), false);
    }
    add_ended(&search, view, resident);
    join_overlaps(search.stacks);
    return search.stacks;
}
