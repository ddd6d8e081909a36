#include "heap/allocator.h"
#include "heap/list.h"

#define DECLARE(name) extern const struct nmt_allocator nmt_##name##_allocator;
#define ADDRESS(name) &nmt_##name##_allocator,

NMT_EACH_ALLOCATOR(DECLARE)

const struct nmt_allocator *const nmt_allocators[] = {NMT_EACH_ALLOCATOR(ADDRESS) NULL};
