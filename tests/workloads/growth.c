/* Leaks, churn and retention. */
#include <fcntl.h>
#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>

#include "workload.h"

#define RETENTION_BLOCKS (128 * MIB / PAGE)

static void *blocks[RETENTION_BLOCKS];

static void *touched(size_t size)
{
    return keep(memset(malloc(size), 1, size));
}

/* The target's own account of its heap: in use, free, mmapped. */
static void report_heap(void)
{
    struct mallinfo2 heap = mallinfo2();
    char line[128];

    snprintf(line, sizeof(line), "heap %zu %zu %zu", heap.uordblks, heap.fordblks, heap.hblkhd);
    checkpoint(line);
}

SCENARIO(retention)
{
    for (size_t i = 0; i < RETENTION_BLOCKS; i++)
        blocks[i] = touched(PAGE);
    for (size_t i = 0; i < RETENTION_BLOCKS; i++)
        if (i % 64 != 63)
            free(blocks[i]);
}

static void *fragment(void *seed)
{
    uint32_t state = (uint32_t)(uintptr_t)seed;
    void *own[4000];

    for (size_t i = 0; i < COUNT_OF(own); i++) {
        state = state * 1664525 + 1013904223;
        own[i] = touched(i % 1000 ? 1 + (state >> 8) % (i % 2 ? 100 : 40000) : MIB);
    }
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (i % 3 && i % 1000)
            free(own[i]);
    return NULL;
}

/* Every kind of bin, in several arenas, one of which spans two heaps. */
SCENARIO(fragmented)
{
    run_threads(3, fragment, (void *)1);
    run_threads(1, fragment, (void *)2);
    run_threads(1, fragment, (void *)3);
    fragment((void *)4);
    report_heap();
}

SITE void after_attach(size_t size)
{
    keep(memset(malloc(size), 1, size));
}

SCENARIO(before_attach)
{
    void *older = touched(PAGE);

    touched(64 * MIB);
    checkpoint("filled");
    after_attach(MIB);
    free(older);
}

/* A heap of 100 MiB with 70 in use, and then 10 more inside it. */
SCENARIO(old_heap)
{
    mallopt(M_MMAP_THRESHOLD, 32 * MIB);
    touched(30 * MIB);
    void *hole = touched(30 * MIB);
    touched(20 * MIB);
    touched(20 * MIB);
    free(hole);
    checkpoint("filled");
    after_attach(10 * MIB);
}

SCENARIO(corrupt_heap)
{
    for (size_t i = 0; i < 100; i++)
        blocks[i] = touched(40 * KIB);
    for (size_t i = 0; i < 100; i += 2)
        free(keep(blocks[i]));
    /* A free chunk that links to itself. */
    *(void **)blocks[50] = (char *)blocks[50] - 2 * sizeof(void *);
}

SITE void leak(size_t size)
{
    keep(memset(malloc(size), 1, size));
}

SITE void churn(size_t round, size_t size)
{
    free(blocks[round % 512]);
    blocks[round % 512] = keep(memset(malloc(size), 1, size));
}

SITE void fill_once(size_t size)
{
    keep(memset(malloc(size), 1, size));
}

/*
 * Fills MEBIBYTES once, then leaks 1 MiB a second for SECONDS, with ROUNDS of churn or a rest
 * between leaks. The churn has mixed sizes, unless a fourth argument follows.
 */
SCENARIO(leaky)
{
    size_t rounds = number(arguments[1]);
    size_t round = 0;
    double start = seconds_now();

    fill_once(number(arguments[2]) * MIB + 1);
    for (size_t leaked = 0; leaked < number(arguments[0]) * MIB; leaked += PAGE) {
        leak(PAGE);
        do {
            for (size_t i = 0; i < (rounds ? rounds : 16); i++, round++)
                churn(round, arguments[3] ? 256 : 16 + round * 7919 % (rounds ? 2000 : 40000));
            if (!rounds)
                usleep(1000);
        } while (seconds_now() - start < (double)leaked / MIB);
    }
}

SITE void touch_and_keep(char *start, size_t size)
{
    keep(memset(start, 1, size));
}

SITE void touch_and_release(char *start, size_t size)
{
    keep(memset(start, 1, size));
}

SITE void read_into(char *start, size_t size)
{
    int fd = open("/dev/zero", O_RDONLY);

    require(read(fd, start, size) == (ssize_t)size, "read");
    close(fd);
}

SITE void touch_huge(char *start, size_t size)
{
    madvise(start, size, MADV_HUGEPAGE);
    keep(memset(start, 1, size));
}

SITE void populate(size_t size)
{
    keep(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
              0));
}

SCENARIO(page_sources)
{
    char *start = mmap(NULL, 128 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    start += -(uintptr_t)start % (2 * MIB);
    touch_and_keep(start, 24 * MIB);
    touch_and_release(start + 24 * MIB, 32 * MIB);
    madvise(start + 24 * MIB, 16 * MIB, MADV_DONTNEED);
    munmap(start + 40 * MIB, 16 * MIB);
    read_into(start + 56 * MIB, 8 * MIB);
    touch_huge(start + 64 * MIB, 32 * MIB);
    populate(6 * MIB);
}

MAIN(ENTRY(retention), ENTRY(fragmented), ENTRY(before_attach), ENTRY(old_heap),
     ENTRY(corrupt_heap), ENTRY(leaky), ENTRY(page_sources))
