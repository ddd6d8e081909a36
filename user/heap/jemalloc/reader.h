/* Reading the heap of jemalloc 5.1 to 5.3, with pages of 4 KiB. */
#pragma once

#include "heap/walk.h"

void nmt_jemalloc_read(struct nmt_walk *walk);
