#include "runtime/go/rows.h"

#include <sys/mman.h>

#include "runtime/go/section.h"

#define GROWTH_UNIT (4 * NMT_MIB)

uint16_t nmt_go_row(const struct nmt_process *process, const char *name)
{
    return nmt_classifier_runtime_category(process->resolver->classifier, name);
}

void nmt_go_rows_share(struct nmt_process *process, const struct nmt_go_heap *heap)
{
    GArray *stacks = nmt_spans_subtract(heap->stacks, heap->in_use);
    g_autoptr(GArray) taken = nmt_spans_unite(stacks, heap->in_use);
    GArray *buffers = nmt_spans_subtract(heap->work_buffers, taken);
    g_autoptr(GArray) used = nmt_spans_unite(taken, buffers);
    uint16_t tables = nmt_go_row(process, NMT_GO_TABLES_ROW);
    const struct nmt_share shares[] = {
        {.category = nmt_go_row(process, NMT_GO_STACKS_ROW), .spans = stacks},
        {.category = tables, .spans = buffers},
        {.category = nmt_go_row(process, NMT_GO_FREE_ROW),
         .spans = nmt_spans_subtract(heap->arenas, used)},
        {.category = nmt_go_row(process, NMT_GO_HEAP_ROW), .spans = g_array_ref(heap->in_use)},
        {tables, NULL, heap->accounts.tables, nmt_go_row(process, NMT_GO_RUNTIME_ROW)}};

    nmt_process_set_shares(process,
                           g_array_append_vals(nmt_shares_new(), shares, G_N_ELEMENTS(shares)));
}

static bool is_growing_heap(const struct nmt_resolver *resolver, uint32_t id)
{
    static const char *const growers[] = {"runtime.(*mheap).grow", NULL};
    const struct nmt_stack *stack = nmt_stacks_get(resolver->stacks, id);

    for (unsigned i = 0; i < stack->depth; i++)
        if (nmt_frame_is_one_of(resolver->frames->frames->pdata[stack->frames[i]], growers))
            return true;
    return false;
}

/* Growing the heap also maps tables, but those are neither reserved first nor this regular. */
uint32_t nmt_go_rows_place(struct nmt_process *process, const struct nmt_event *event,
                           uint32_t site)
{
    struct nmt_site_key key = nmt_account_site(process->account, site)->key;

    if (event->type != NMT_EVENT_MMAP || key.origin == NMT_ORIGIN_RULE ||
        (event->address | event->size) % GROWTH_UNIT ||
        (event->detail && !(event->map_flags & MAP_FIXED)) ||
        !is_growing_heap(process->resolver, key.stack))
        return site;
    key.category = nmt_go_row(process, NMT_GO_HEAP_ROW);
    key.origin = NMT_ORIGIN_RUNTIME;
    return nmt_account_site_id(process->account, key);
}
