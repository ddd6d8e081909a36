/* A view's causes, in the public struct. */
#include <errno.h>

#include "api/boundary.h"
#include "api/view.h"
#include "diagnose/causes.h"

int nmtrace_view_cause(const struct nmtrace_view *view, size_t index, struct nmtrace_cause *cause)
{
    if (!nmt_api_is_sized(view, NMT_VIEW_SIZE) || !nmt_api_is_sized(cause, NMT_CAUSE_SIZE))
        return -EINVAL;
    struct nmtrace_view_storage *storage = view->storage;
    if (!storage || !storage->snapshot)
        return -ERANGE;
    if (g_once_init_enter(&storage->causes))
        g_once_init_leave(&storage->causes,
                          nmt_causes(storage->snapshot->frozen, storage->process));
    if (index >= storage->causes->len)
        return -ERANGE;

    const struct nmt_cause *found = nmt_cause_at(storage->causes, (guint)index);
    struct nmtrace_cause ours = {.kind = nmt_cause_kind_names[found->kind],
                                 .basis = nmt_basis_names[found->basis],
                                 .bytes = found->bytes,
                                 .growth = found->growth,
                                 .has_growth = found->has_growth,
                                 .growing = found->is_growing,
                                 .function = found->function,
                                 .file = found->file,
                                 .line = found->line,
                                 .type = found->type,
                                 .holder = found->holder,
                                 .evidence = found->evidence,
                                 .text = found->text,
                                 .advice = found->advice};
    nmt_api_give(cause, &ours, sizeof(ours));
    return 0;
}
