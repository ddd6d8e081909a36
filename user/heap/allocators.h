/* The allocators that a binary defines, and what each of their functions does with its arguments.
 */
#pragma once

#include "binary/image.h"
#include "records.h"

struct nmt_allocator_function {
    const struct nmt_symbol *symbol;
    union nmt_probe_cookie meaning; /* with arguments by position */
    /* An exception or a switch of stacks may pass through it, which a return probe would break. */
    bool may_not_return;
};

struct nmt_allocators {
    GArray *functions;   /* struct nmt_allocator_function, one for each address */
    GPtrArray *names;    /* static strings: "glibc", "jemalloc"... */
    GPtrArray *warnings; /* about what cannot be traced */
    bool incomplete;     /* the program may allocate or free in ways that go unseen */
};

struct nmt_allocators nmt_allocators_find(const struct nmt_image *image);
void nmt_allocators_clear(struct nmt_allocators *allocators);
