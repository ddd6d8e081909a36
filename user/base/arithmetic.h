/* Arithmetic on sizes and addresses. */
#pragma once

#include <stdint.h>

#include "records.h"

#define NMT_KIB UINT64_C(1024)
#define NMT_MIB (NMT_KIB * NMT_KIB)
#define NMT_GIB (NMT_KIB * NMT_MIB)

/* For sorting: -1, 0 or 1. */
#define NMT_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline uint64_t nmt_page_floor(uint64_t address)
{
    return address & ~(NMT_PAGE_SIZE - 1);
}

static inline uint64_t nmt_page_ceiling(uint64_t address)
{
    return nmt_page_floor(address + NMT_PAGE_SIZE - 1);
}

/* a - b, or 0 if that would be negative. */
static inline uint64_t nmt_excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

static inline uint64_t nmt_hash_word(uint64_t word)
{
    word *= UINT64_C(0x9e3779b97f4a7c15);
    word ^= word >> 32;
    word *= UINT64_C(0xd6e8feb86659fd93);
    return word ^ word >> 32;
}

/* For sorting uint64_t, or structs by a first member of that type. */
static inline int nmt_compare_words(const void *one, const void *other)
{
    return NMT_COMPARE(*(const uint64_t *)one, *(const uint64_t *)other);
}
