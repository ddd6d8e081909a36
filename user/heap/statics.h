/* A copy of the modules' global variables, in which a stripped allocator is found by its shape. */
#pragma once

#include "heap/memory.h"

/* Resident words that follow each other. */
struct nmt_static_data {
    uint64_t start;
    uint64_t end;
    uint64_t *words;
    unsigned module; /* the same for all pieces of one file */
};

/* A GArray of struct nmt_static_data, by address. */
GArray *nmt_statics_load(const struct nmt_target_memory *memory);

static inline size_t nmt_static_words(const struct nmt_static_data *data)
{
    return (data->end - data->start) / sizeof(uint64_t);
}

#define NMT_FOR_STATICS(each, statics)                                                             \
    for (const struct nmt_static_data *(each) = (const void *)(statics)->data;                     \
         (each) && (each) < &g_array_index(statics, struct nmt_static_data, (statics)->len);       \
         (each)++)
