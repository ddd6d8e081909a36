#include "core/coverage.h"

static double milliseconds(uint64_t duration)
{
    return nmt_clock_seconds(duration) * 1000;
}

void nmt_coverage_note_copy(struct nmt_process *process, const struct nmt_image *image,
                            const struct nmt_plan *plan)
{
    g_autoptr(GString) what = g_string_new(NULL);

    for (guint i = 0; i < plan->allocators->len; i++)
        g_string_append_printf(what, "%s%s", i ? " and " : "",
                               (const char *)plan->allocators->pdata[i]);
    process->inexact = true;
    nmt_process_warn(process,
                     "it moved the code of %s to other memory, as huge page loaders do, and no "
                     "probe fires there, so %s is not traced; --level pages names who touches "
                     "its heap",
                     image->name, what->len ? what->str : "that code");
}

void nmt_coverage_note_plan(struct nmt_process *process,

                            const struct nmt_plan *plan, bool is_probed)
{
    process->has_malloc |= plan->has_malloc;
    process->inexact |= plan->incomplete;
    for (guint i = 0; is_probed && i < plan->allocators->len; i++)
        if (!g_ptr_array_find(process->allocators, plan->allocators->pdata[i], NULL))
            g_ptr_array_add(process->allocators, plan->allocators->pdata[i]);
    for (guint i = 0; i < plan->warnings->len; i++)
        nmt_process_warn(process, "%s", (const char *)plan->warnings->pdata[i]);
}

void nmt_coverage_note_missing(struct nmt_process *process, const struct nmt_image *image)
{
    process->inexact = true;
    nmt_process_warn(process,
                     "probes are missing from the code of %s, so calls may have gone unseen: "
                     "it is writable, its pages were dropped, or a debugger removed them",
                     image->name);
}

void nmt_coverage_note_late_image(struct nmt_process *process, const struct nmt_image *image,
                                  uint64_t mapped_at, uint64_t probed_at)
{
    process->inexact = true;
    nmt_process_warn(process,
                     "%s was loaded at %.1f s and ran for %.0f ms before its probes were live; "
                     "calls in that gap are missing",
                     image->name, nmt_context_elapsed(process->context, mapped_at),
                     milliseconds(probed_at - mapped_at));
}

void nmt_coverage_note_late_start(struct nmt_process *process, const char *call, uint64_t gap)
{
    process->inexact = true;
    nmt_process_warn(process,
                     "it ran for %.0f ms after its %s before its probes were live; calls in that "
                     "gap are missing",
                     milliseconds(gap), call);
}

void nmt_coverage_note_moved(struct nmt_process *process, pid_t tid, uint64_t exited_at,
                             uint64_t moved_at)
{
    process->inexact = true;
    nmt_process_warn(process,
                     "thread %d, which held the probes, exited at %.1f s; calls in the %.0f ms "
                     "that it took to move them are missing",
                     tid, nmt_context_elapsed(process->context, exited_at),
                     milliseconds(nmt_excess(moved_at, exited_at)));
}
