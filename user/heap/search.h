/* Finding the allocators that a binary defines, and what each function does with its arguments. */
#pragma once

#include "binary/image.h"
#include "heap/allocator.h"

struct nmt_allocator_function {
    const struct nmt_symbol *symbol;
    union nmt_probe_cookie meaning; /* with arguments by position */
    /* An exception or a switch of stacks may pass through it, which a return probe would break. */
    bool may_not_return;
};

struct nmt_found_allocators {
    GArray *functions;   /* struct nmt_allocator_function, one for each address */
    GPtrArray *names;    /* static strings */
    GPtrArray *warnings; /* about what cannot be traced */
    bool incomplete;     /* the program may allocate or free in ways that go unseen */
};

struct nmt_found_allocators nmt_search_allocators(const struct nmt_image *image);
void nmt_found_allocators_clear(struct nmt_found_allocators *allocators);

/* The warning for a call of a function whose cookie has NMT_PROBE_BULK_FREE and this `syscall`. */
const char *nmt_search_warning_for_call(unsigned number);

/* The rest is for an allocator's own `find`. */
struct nmt_allocator_search {
    const struct nmt_image *image;
    struct nmt_found_allocators *found;
    GHashTable *addresses; /* of the functions found so far */
    bool has_unknown;      /* a malloc of a kind that we do not know */
};

const struct nmt_symbol *nmt_search_function(const struct nmt_allocator_search *search,
                                             const char *prefix, const char *name);
bool nmt_search_has_message(const struct nmt_allocator_search *search,
                            const struct nmt_allocator *allocator);

/* Adds all its functions, and warns of any others that sound as if they allocate. */
void nmt_search_add(const struct nmt_allocator_search *search,
                    const struct nmt_allocator *allocator, const char *prefix);
/* Adds the standard functions, unless malloc is missing or is another allocator's. */
void nmt_search_add_c_library(const struct nmt_allocator_search *search,
                              const struct nmt_allocator *allocator);
