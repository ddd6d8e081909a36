/* One function that brings in pages on three of its lines. */
#include "workload.h"

SITE void *fill(__attribute__((unused)) void *argument)
{
    for (int i = 0; i < 64; i++) {
        volatile char *block = keep(malloc(64 * KIB));

        block[PAGE] = 1;
        for (size_t at = 2 * PAGE; at < 64 * KIB; at += PAGE)
            block[at] = 1; /* most of the pages */
    }
    return NULL;
}

SCENARIO(on_threads)
{
    run_threads(4, fill, NULL);
}

MAIN(ENTRY(on_threads))
