/* malloc/free pairs under a stack of 20 frames and 4 KiB. */
#include "workload.h"

/* With libc's start-up or clone, and the frames of this file's own, that makes 20. */
#define LEVELS 15
#define FRAME_BYTES 256

SITE void descend(int level, size_t pairs)
{
    char frame[FRAME_BYTES];

    keep(memset(frame, level, sizeof(frame)));
    if (level)
        descend(level - 1, pairs);
    for (size_t i = 0; !level && i < pairs; i++)
        free(keep(malloc(64)));
    keep(frame);
}

SITE void *worker(void *pairs)
{
    descend(LEVELS, *(size_t *)pairs);
    return keep(NULL);
}

/* PAIRS on each of THREADS. */
SCENARIO(pairs)
{
    size_t count = number(arguments[0]);
    size_t threads = number(arguments[1]);

    if (threads == 1)
        descend(LEVELS, count);
    else
        run_threads(threads, worker, &count);
    keep(NULL);
}

MAIN(ENTRY(pairs))
