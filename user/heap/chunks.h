/* A chunk is a malloc block together with the header and padding that its allocator adds. */
#pragma once

#include "base/spans.h"

/* The chunk of the block at `address`, for which `size` bytes were asked. */
typedef struct nmt_span nmt_chunk_model(uint64_t address, uint64_t size);
