/* Telling Python's objects from other blocks, by a count of references and a type. */
#pragma once

#include "runtime/cpython/objects.h"

#define NMT_PYTHON_SMALL_VARIABLES "the rest of Python's variables"
#define NMT_PYTHON_COLLECTOR "Python's cycle collector"

struct nmt_python_kinds {
    const struct nmt_python_objects *objects;
    GHashTable *types;       /* by address; NULL for one that is no type */
    GArray *modules;         /* uint64_t: the module objects that have been seen */
    GHashTable *classes;     /* and the addresses of the classes */
    GHashTable *lone_frames; /* by code: the frame of its one generator; NULL if it has several */
    /* Neighbours are often of one type. */
    uint64_t last_address;
    struct nmt_known_type *last;
};

void nmt_python_kinds_init(struct nmt_python_kinds *kinds,
                           const struct nmt_python_objects *objects);
void nmt_python_kinds_clear(struct nmt_python_kinds *kinds);

/* As a language's `recognise`. */
struct nmt_recognition nmt_python_recognise(struct nmt_python_kinds *kinds, uint32_t block,
                                            const uint64_t *words, size_t count);
