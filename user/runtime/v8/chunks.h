/*
 * V8 keeps its objects in chunks: aligned mappings of one page of its heap, or of one large object.
 * Their layout changes with every few releases, so they are found by shape.
 */
#pragma once

#include "base/arithmetic.h"
#include "heap/memory.h"

#define NMT_V8_CHUNK_ALIGNMENT (256 * NMT_KIB)

/* The size of the chunk at that aligned address, or 0. It reads only resident pages. */
uint64_t nmt_v8_chunk_size(const struct nmt_target_memory *memory, uint64_t address);
