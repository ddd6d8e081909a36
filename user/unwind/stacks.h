/* Stacks, each kept once under a small id. Id 0 is none. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct nmt_stack {
    uint64_t tag; /* the caller's; stacks that differ in it are different */
    uint32_t id;
    uint16_t depth;
    uint16_t end;      /* enum nmt_stack_end */
    uint32_t frames[]; /* frame ids, innermost first */
};

struct nmt_stacks {
    GPtrArray *all; /* by id */
    GHashTable *known;
};

struct nmt_stacks *nmt_stacks_new(void);
void nmt_stacks_free(struct nmt_stacks *stacks);

/* The id of the stack equal to `stack`, or 0. */
uint32_t nmt_stacks_lookup(const struct nmt_stacks *stacks, const struct nmt_stack *stack);

/* Keeps a copy of a stack that is not yet known. */
uint32_t nmt_stacks_add(struct nmt_stacks *stacks, const struct nmt_stack *stack);

static inline const struct nmt_stack *nmt_stacks_get(const struct nmt_stacks *stacks, uint32_t id)
{
    return stacks->all->pdata[id];
}
