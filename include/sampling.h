/* Which pages level pages samples. BPF asks for each fault, and user space for populated ranges. */
#pragma once

#include "records.h"

static inline __attribute__((always_inline)) __u64 nmt_scramble(__u64 value)
{
    value *= 0x9e3779b97f4a7c15ULL;
    value ^= value >> 32;
    return value * 0xd6e8feb86659fd93ULL;
}

static inline __attribute__((always_inline)) int nmt_page_is_sampled(__u64 address)
{
    return (nmt_scramble(address / NMT_PAGE_SIZE) >> 40) % NMT_FAULT_SAMPLE_PERIOD == 0;
}
