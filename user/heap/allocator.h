/* The heap seam: how to recognise one allocator, what its functions do, and how to read its heap.
 */
#pragma once

#include "heap/walk.h"
#include "records.h"

/* Functions that treat their arguments alike. A table of them ends with one that has no names. */
struct nmt_function_family {
    const char *names; /* separated by spaces, without the allocator's prefix */
    union nmt_probe_cookie meaning;
    const char *warning; /* for a call whose effect cannot be told from arguments and result */
};

/* These fill in a family. `size`, `count` and `block` are argument positions. */
#define NMT_ALLOCATES(size, count, block, more)                                                    \
    .meaning = {.action = NMT_PROBE_ALLOCATE,                                                      \
                .flags = (more),                                                                   \
                .size_argument = (size),                                                           \
                .count_argument = (count),                                                         \
                .block_argument = (block)}
#define NMT_FREES(block) .meaning = {.action = NMT_PROBE_FREE, .block_argument = (block)}
#define NMT_FREES_UNSEEN(function)                                                                 \
    .meaning = {.action = NMT_PROBE_BULK_FREE},                                                    \
    .warning = function " freed blocks without naming them; they still count as live"
#define NMT_NOT_FOLLOWED(function)                                                                 \
    .meaning = {.action = NMT_PROBE_BULK_FREE},                                                    \
    .warning = function " was called, which nmtrace cannot follow; its blocks may be miscounted"

#define NMT_USUAL_SUSPECTS "alloc|memalign|dup|free|^new|^delete|expand"

struct nmt_allocator_search;

/* All but the name is optional. It needs `prefix` and `inner_symbol`, or else `find`. */
struct nmt_allocator {
    const char *name;
    const char *prefix;       /* of its functions */
    const char *inner_symbol; /* part of a symbol's name that shows it is this allocator */
    const char *message;      /* part of its .rodata, which shows that too, without symbols */
    const char *suspects;     /* a regular expression for names that sound as if they allocate */
    /* Whether a binary that has the message does not use it. */
    bool (*is_unused_in)(const GArray *symbols);
    /* Looks for it in a binary, with the help of heap/search.h. */
    void (*find)(struct nmt_allocator_search *search, const struct nmt_allocator *allocator);
    /* NULL-terminated. A malloc with one of these is traced even if it is not recognised. */
    const char *const *usual_prefixes;
    const struct nmt_function_family *extras;   /* beyond the standard functions */
    const struct nmt_function_family *throwing; /* its own kinds of new and delete */
    /* NULL-terminated, if it is part of a C library: how that library's file names begin. */
    const char *const *c_libraries;
    /* NULL-terminated: texts in an environment that already make it give free memory back. */
    const char *const *tunings;

    /* Fills in the walk's heap, if the process has one of this kind. Any thread may call it. */
    void (*read)(struct nmt_walk *walk);
};

/* All of heap/list.h, NULL-terminated. */
extern const struct nmt_allocator *const nmt_allocators[];
