#include "proc/stacks.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/spans.h"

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

/* A stack without a guard below it may be part of anything, such as Go's heap, and is left be. */
static bool add_guarded(GArray *stacks, const GArray *vmas, uint64_t address, bool at_top)
{
    const struct nmt_vma *stack = nmt_ranges_find(vmas, address);
    const struct nmt_vma *guard = stack ? nmt_ranges_find(vmas, stack->start - 1) : NULL;

    if (!guard || guard->prot || nmt_vma_is_file(stack))
        return false;
    /* The kernel merges a guard with an inaccessible mapping below, and a stack with one above. */
    uint64_t start =
        guard->end - guard->start > MAX_GUARD_BYTES ? guard->end - NMT_PAGE_SIZE : guard->start;
    if (start != guard->start && !at_top)
        return false;
    nmt_spans_add(stacks, start,
                  at_top ? MIN(stack->end, nmt_page_ceiling(address + DESCRIPTOR_TAIL_BYTES))
                         : stack->end);
    return true;
}

GArray *nmt_stacks_find(const struct nmt_proc *proc, const GArray *vmas)
{
    g_autoptr(GArray) threads = nmt_proc_threads(proc);
    GArray *stacks = nmt_spans_new();

    for (guint i = 0; i < threads->len; i++) {
        pid_t tid = g_array_index(threads, pid_t, i);

        if (tid == proc->pid || !add_guarded(stacks, vmas, robust_list(tid), true))
            add_guarded(stacks, vmas, stack_pointer(proc, tid), false);
    }
    nmt_spans_seal(stacks);
    return stacks;
}
