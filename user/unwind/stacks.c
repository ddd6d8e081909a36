#include "unwind/stacks.h"

#include <string.h>

#include "base/arithmetic.h"

static guint hash_stack(const void *data)
{
    const struct nmt_stack *stack = data;
    uint64_t hash = stack->tag + stack->end;

    for (unsigned i = 0; i < stack->depth; i++)
        hash = hash * UINT64_C(0x100000001b3) + stack->frames[i] + 1;
    return (guint)nmt_hash_word(hash);
}

static gboolean same_stack(const void *one, const void *other)
{
    const struct nmt_stack *a = one;
    const struct nmt_stack *b = other;

    return a->tag == b->tag && a->depth == b->depth && a->end == b->end &&
           memcmp(a->frames, b->frames, a->depth * sizeof(*a->frames)) == 0;
}

struct nmt_stacks *nmt_stacks_new(void)
{
    struct nmt_stacks *stacks = g_new(struct nmt_stacks, 1);

    stacks->all = g_ptr_array_new_with_free_func(g_free);
    stacks->known = g_hash_table_new(hash_stack, same_stack);
    g_ptr_array_add(stacks->all, g_new0(struct nmt_stack, 1));
    return stacks;
}

void nmt_stacks_free(struct nmt_stacks *stacks)
{
    g_hash_table_unref(stacks->known);
    g_ptr_array_unref(stacks->all);
    g_free(stacks);
}

uint32_t nmt_stacks_lookup(const struct nmt_stacks *stacks, const struct nmt_stack *stack)
{
    const struct nmt_stack *found = g_hash_table_lookup(stacks->known, stack);

    return found ? found->id : 0;
}

uint32_t nmt_stacks_add(struct nmt_stacks *stacks, const struct nmt_stack *stack)
{
    struct nmt_stack *copy =
        g_memdup2(stack, sizeof(*stack) + stack->depth * sizeof(*stack->frames));

    copy->id = stacks->all->len;
    g_ptr_array_add(stacks->all, copy);
    g_hash_table_add(stacks->known, copy);
    return copy->id;
}
