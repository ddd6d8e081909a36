/* What is known of each allocator: how to recognise it, and what its functions do. */
#pragma once

#include <stdbool.h>

#include "records.h"

/* Functions that treat their arguments alike. A table of them ends with one that has no names. */
struct nmt_function_family {
    const char *names; /* separated by spaces, without the allocator's prefix */
    union nmt_probe_cookie meaning;
};

struct nmt_allocator_kind {
    const char *name;
    const char *prefix;                       /* NULL if it is chosen when it is built */
    const struct nmt_function_family *extras; /* beyond the standard functions */
    const char *inner_symbol; /* part of a symbol's name that shows it is this allocator */
    const char *message;      /* part of its .rodata, which shows that too, without symbols */
    const char *suspects;     /* a regular expression for names that sound as if they allocate */
};

extern const struct nmt_allocator_kind nmt_allocator_kinds[]; /* ends with one that has no name */
extern const struct nmt_function_family nmt_standard_functions[];
/* With their whole names. They may run the new-handler and throw. */
extern const struct nmt_function_family nmt_throwing_functions[];

/* Whether a name that is among an allocator's suspects is known to allocate and free nothing. */
bool nmt_allocator_name_is_harmless(const char *name);

/* The warning for a call of a function whose cookie has NMT_PROBE_BULK_FREE and this `syscall`. */
const char *nmt_allocator_blind_spot(unsigned number);
