/* Reading the heap of gperftools' tcmalloc 2.7 to 2.18, with pages of 8 KiB. */
#pragma once

#include "heap/walk.h"

void nmt_tcmalloc_read(struct nmt_walk *walk);
