/* Listing glibc's live blocks, by walking its chunks from end to end. */
#pragma once

#include "heap/glibc/heap.h"
#include "heap/walk.h"

/* For a walk whose heap has been read, or was torn in that. Sets its blocks, cached and own. */
void nmt_glibc_list_blocks(struct nmt_walk *walk, const struct nmt_glibc_layout *layout);
