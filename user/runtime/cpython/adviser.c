#include "runtime/cpython/adviser.h"

#include "runtime/cpython/frames.h"
#include "runtime/cpython/kinds.h"

static bool is_application(const struct nmt_process_info *process,
                           const struct nmt_frame_info *frame)
{
    const struct nmt_module_info *module = nmt_process_module(process, frame->module_ref);

    return module && g_str_equal(module->name, NMT_PYTHON_MODULE) && frame->file &&
           !g_str_has_prefix(frame->file, "<frozen ") && !strstr(frame->file, "/lib/python3") &&
           !strstr(frame->file, "/site-packages/");
}

static char *advise(const struct nmt_cause *cause)
{
    if (cause->kind == NMT_CAUSE_RETENTION && g_strcmp0(cause->type, "pymalloc") == 0)
        return g_strdup(
            "A few live objects keep each of its arenas, and no setting gives those back. Python "
            "reuses the space, so lower the peak, or restart its workers now and then.");
    if (cause->kind == NMT_CAUSE_HELD && g_strcmp0(cause->holder, NMT_PYTHON_COLLECTOR) == 0)
        return g_strdup(
            "No variable leads to these. If gc.collect() frees them, they are cycles: break those, "
            "or let the collector run. If not, an extension has leaked references.");
    if (cause->kind == NMT_CAUSE_COPIED)
        return g_strdup(
            "Reading an object writes its reference count, and the collector writes to all. Call "
            "gc.freeze() before the fork, and keep large shared data in bytes or arrays.");
    if (!cause->is_growing && g_strcmp0(cause->holder, NMT_PYTHON_SMALL_VARIABLES) == 0)
        return g_strdup("Most of it is the code and constants of the modules that were imported.");
    if (cause->kind == NMT_CAUSE_LIVE && cause->process->total.malloc.count &&
        g_strcmp0(cause->holder, nmt_category_names[NMT_CATEGORY_HEAP]) == 0)
        return g_strdup("These are Python's small objects. 'nmtrace explain PID' names their lines "
                        "and variables.");
    return NULL;
}

const struct nmt_adviser nmt_python_adviser = {.is_application = is_application, .advise = advise};
