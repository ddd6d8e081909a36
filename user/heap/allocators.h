/* What is asked of all allocators together. */
#pragma once

#include "heap/heap.h"

/* The heap of the first allocator that finds its own in the process. */
struct nmt_heap nmt_allocators_read_heap(const struct nmt_target_memory *memory);

/* Whether a file of that name is a C library. */
bool nmt_allocators_is_c_library(const char *name);
