/* An allocator for a library that brings its own. */
#include <stddef.h>

static char heap[512 * 1024];
static size_t used;

void *malloc(size_t size)
{
    used += (size + 15) & ~(size_t)15;
    return used <= sizeof(heap) ? heap + sizeof(heap) - used : NULL;
}

void *calloc(size_t count, size_t size)
{
    return malloc(count * size);
}

void free(__attribute__((unused)) void *block)
{
}
