/* Reading the heap of mimalloc 2 and 3, unless it was built to be secure or for debugging. */
#pragma once

#include "heap/walk.h"

void nmt_mimalloc_read(struct nmt_walk *walk);
