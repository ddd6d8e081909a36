/* Stacks of every shape. */
#include <alloca.h>
#include <signal.h>
#include <stdint.h>

#include "workload.h"

SITE void *wrapper(size_t size)
{
    return keep(malloc(size));
}

SITE void first_caller(void)
{
    keep(wrapper(100));
}

SITE void second_caller(void)
{
    keep(wrapper(200));
}

SCENARIO(two_callers)
{
    first_caller();
    second_caller();
}

static inline __attribute__((always_inline)) void inlined_helper(void)
{
    keep(malloc(55)); /* the inlined call */
}

SCENARIO(inlined)
{
    inlined_helper(); /* the inlining call */
}

SITE void go_right(size_t path, int depth);

SITE void go_left(size_t path, int depth)
{
    if (!depth)
        keep(malloc(8));
    else
        (path & 1 ? go_right : go_left)(path >> 1, depth - 1);
    keep(NULL);
}

SITE void go_right(size_t path, int depth)
{
    if (!depth)
        keep(malloc(8));
    else
        (path & 1 ? go_right : go_left)(path >> 1, depth - 1);
    keep(&depth);
}

/* Keeps 8 bytes from each of COUNT call paths, which are DEPTH calls long. */
SCENARIO(paths)
{
    for (size_t path = 0; path < number(arguments[0]); path++) {
        go_left(path, (int)number(arguments[1]));
        /* Each stack is new and has to be copied; this is about sites, not about the ring. */
        if (path % 2048 == 2047)
            usleep(2000);
    }
}

/* Frames of varying size, so that the same return addresses lie at ever different offsets. */
SITE void with_alloca(uint32_t seed, int depth)
{
    char *buffer = keep(memset(alloca(16 + seed % 5 * 48), 1, 16));

    if (depth)
        with_alloca(seed / 5, depth - 1);
    else if (seed % 2)
        first_caller();
    else
        second_caller();
    keep(buffer);
}

SITE void realigned(uint32_t seed)
{
    _Alignas(64) char aligned[64];
    char varying[1 + seed % 3 * 32];

    keep(aligned);
    with_alloca(seed, (int)(seed % 4));
    keep(varying);
}

SITE void *vary_stacks(void *unused)
{
    uint32_t seed = 1;

    for (int i = 0; i < 6000; i++) {
        seed = seed * 1664525 + 1013904223;
        if (i % 3)
            realigned(seed >> 8);
        else
            go_left(seed >> 12, (int)(seed >> 8 & 3) * 2);
        if (i % 500 == 0)
            usleep(1000);
    }
    return unused;
}

SCENARIO(varied)
{
    vary_stacks(NULL);
    run_threads(3, vary_stacks, NULL);
}

SITE void recurse(size_t depth)
{
    if (depth)
        recurse(depth - 1);
    else
        keep(malloc(33));
    keep(NULL);
}

SCENARIO(deep)
{
    recurse(number(arguments[0]));
}

/* Most of this frame is never touched, so its pages do not exist. */
SCENARIO(large_frame)
{
    char buffer[80 * KIB];

    keep(buffer);
    first_caller();
}

SITE void in_handler(int signal)
{
    keep(malloc((size_t)signal * 100));
}

SCENARIO(signal_handler)
{
    signal(SIGUSR1, in_handler);
    raise(SIGUSR1);
    keep(NULL);
}

SITE void *among_garbage(void *seed)
{
    uint64_t *frame = __builtin_frame_address(0);
    uint64_t state = (uintptr_t)seed;

    for (int round = 0; round < 200; round++) {
        /* Over our own return address and beyond it. */
        for (int i = 0; i < 24; i++) {
            state = state * 6364136223846793005U + 1442695040888963407U;
            frame[i] = state >> 62 == 0   ? state
                       : state >> 62 == 1 ? (uintptr_t)&frame[state >> 40 & 31]
                                          : (uintptr_t)recurse + (state >> 40 & 255);
        }
        keep(malloc(10));
    }
    checkpoint("done");
    _exit(0);
}

SCENARIO(garbage)
{
    char room[512];

    keep(room);
    keep(among_garbage((void *)7));
}

MAIN(ENTRY(two_callers), ENTRY(inlined), ENTRY(paths), ENTRY(varied), ENTRY(deep),
     ENTRY(large_frame), ENTRY(signal_handler), ENTRY(garbage))
