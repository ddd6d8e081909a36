/*
 * Finding the live objects as the collector would, without waiting for it: a large heap is
 * collected only every minute or two. Every word that points into an object counts as a pointer.
 */
#pragma once

#include "runtime/go/heap.h"

/* Heaps with more than this in objects that have pointers are left to the collector. */
#define NMT_GO_MAX_MARKED_BYTES (8 * NMT_GIB)

/*
 * A new set of the objects that variables or `stacks`, a span set, lead to. NULL if the heap is too
 * large or partly in swap, or was collected meanwhile.
 */
uint8_t *nmt_go_mark(const struct nmt_go_target *target, const struct nmt_go_heap *heap,
                     const GArray *stacks);
