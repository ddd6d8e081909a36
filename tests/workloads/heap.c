/* Allocator calls. Built against glibc and musl, shared and static. */
#include <malloc.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>

#include "workload.h"

SCENARIO(aligned)
{
    void *block;

    require(posix_memalign(&block, 64, 4096) == 0, "posix_memalign");
    keep(block);
    keep(aligned_alloc(64, 4096));
    keep(memalign(64, 4096));
    keep(valloc(4096));
}

SCENARIO(nested)
{
    void *block;

    keep(calloc(10, 100));
    keep(realloc(keep(NULL), 500));
    require(posix_memalign(&block, 16, 256) == 0, "posix_memalign");
    keep(block);
}

SCENARIO(thousand)
{
    keep(malloc(1000));
}

/* Stops after `steps` of: malloc 1 MiB, realloc to 8 MiB, free. */
SCENARIO(large)
{
    size_t steps = number(arguments[0]);

#ifdef M_MMAP_THRESHOLD
    mallopt(M_MMAP_THRESHOLD, 128 * KIB);
#endif
    void *block = keep(malloc(MIB));
    if (steps > 1)
        block = keep(realloc(block, 8 * MIB));
    if (steps > 2)
        free(block);
}

SITE void *survivor(void)
{
    return keep(malloc(77));
}

SCENARIO(failed)
{
    size_t huge = (size_t)keep((void *)SIZE_MAX);
    void *block = survivor();
    void *untouched = block;

    require(!keep(malloc(huge)), "malloc");
    require(!keep(calloc(huge / 2 + 1, 2)), "calloc");
    require(!keep(realloc(keep(block), huge - 2 * MIB)), "realloc");
    require(!keep(reallocarray(keep(block), huge / 2 + 1, 2)), "reallocarray");
    require(posix_memalign(&untouched, 3, 100) != 0, "posix_memalign");
    require(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, -1, 0) == MAP_FAILED, "mmap");
    free(keep(NULL));
}

SCENARIO(realloc_to_zero)
{
    free(keep(realloc(keep(malloc(300)), (size_t)keep(0))));
}

SITE void *keep_sixteens(void *unused)
{
    for (int i = 0; i < 10000; i++)
        keep(malloc(16));
    return unused;
}

SCENARIO(threads)
{
    run_threads(8, keep_sixteens, NULL);
}

/* With one arena and no caches, an address that realloc gives up goes straight to another thread.
 */
SITE void *resize_often(void *unused)
{
    void *block = NULL;

    for (size_t i = 0; i < 5000; i++)
        block = keep(realloc(block, 2000 + i * 7919 % 300000));
    keep(realloc(block, 1234));
    return unused;
}

SCENARIO(realloc_race)
{
#ifdef M_ARENA_MAX
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 128 * KIB);
#endif
    run_threads(8, resize_often, NULL);
}

SITE void spike(void)
{
    void *blocks[10];

    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = keep(malloc(100000));
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
}

SITE void many_small(void)
{
    for (int i = 0; i < 50; i++)
        keep(malloc(10));
}

SCENARIO(peak)
{
    spike();
    many_small();
}

static sigjmp_buf escape;

static void leave_allocator(int signal)
{
    siglongjmp(escape, signal);
}

/* Its buffer leaves the abandoned call's return slot as it was. */
SITE void after_longjmp(void)
{
    char untouched[2048];

    keep(untouched);
    keep(malloc(4321));
}

SITE void fault_in_allocator(void)
{
    require(posix_memalign(keep((void *)8), 16, 16) == INT32_MAX, "no fault");
}

SCENARIO(long_jump)
{
    signal(SIGSEGV, leave_allocator);
    if (!sigsetjmp(escape, 1))
        fault_in_allocator();
    after_longjmp();
}

SCENARIO(pairs)
{
    for (size_t i = number(arguments[0]); i; i--)
        free(keep(malloc(64)));
}

/* PAIRS in each of COUNT batches, all from one stack, with a checkpoint after each. */
SCENARIO(batches)
{
    for (size_t batches = number(arguments[1]); batches; batches--) {
        for (size_t pairs = number(arguments[0]); pairs; pairs--)
            free(keep(malloc(64)));
        checkpoint("done");
    }
}

SCENARIO(blocks)
{
    for (size_t i = number(arguments[0]); i; i--)
        keep(malloc(8));
}

SITE void cache_insert(size_t size)
{
    keep(malloc(size));
}

SITE void *evict(void *unused)
{
    pthread_setname_np(pthread_self(), "evict-1");
    keep(malloc(3000));
    cache_insert(500);
    return unused;
}

SCENARIO(categories)
{
    cache_insert(1000);
    keep(strdup(keep("a copy of twenty-six bytes")));
    run_threads(1, evict, NULL);
}

SITE void *under_name(void *name)
{
    pthread_setname_np(pthread_self(), name);
    return keep(malloc(strlen(name)));
}

SCENARIO(named_threads)
{
    run_threads(1, under_name, "odd");
    run_threads(1, under_name, "even");
}

MAIN(ENTRY(batches), ENTRY(named_threads), ENTRY(aligned), ENTRY(nested), ENTRY(thousand),
     ENTRY(large), ENTRY(failed), ENTRY(realloc_to_zero), ENTRY(threads), ENTRY(realloc_race),
     ENTRY(peak), ENTRY(long_jump), ENTRY(pairs), ENTRY(blocks), ENTRY(categories))
