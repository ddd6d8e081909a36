/*
 * Reading glibc's malloc arenas from outside, as mallinfo2 would inside, while the target runs
 * and without its symbols. Knows the layout of glibc 2.27 to 2.42. The memory may be changing,
 * corrupt or hostile: every pointer is checked, and every walk is bounded.
 */
#pragma once

#include "heap/heap.h"

struct nmt_heap nmt_glibc_heap_read(const struct nmt_target_memory *memory);

nmt_chunk_model nmt_glibc_chunk_of;
