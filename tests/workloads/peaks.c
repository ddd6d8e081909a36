/* Programs whose highest moment is not their last, and programs that run until they are killed. */
#include <sys/mman.h>
#include <sys/wait.h>

#include "workload.h"

#define UPLOADERS 4

static void *table;

static inline void *filled(void *block, size_t size)
{
    require(block != NULL, "malloc");
    return keep(memset(block, 1, size));
}

SITE void init_table(void)
{
    table = filled(malloc(8 * MIB), 8 * MIB);
    keep(&table);
}

SITE void parse_header(void)
{
    filled(malloc(1000), 1000); /* line: parse_header */
}

SITE void sort_batch(size_t size)
{
    free(filled(malloc(size), size)); /* line: sort_batch */
    keep(NULL);
}

SITE void merge_runs(size_t size)
{
    free(filled(malloc(size), size));
    keep(NULL);
}

/* A test suite that loses HEADERS blocks, and needs MIB for a moment. */
SCENARIO(suite)
{
    init_table();
    for (size_t i = 0; i < number(arguments[0]); i++)
        parse_header();
    sort_batch(number(arguments[1]) * MIB);
    wipe_stack();
}

/* Two suites, each in a child: 100 headers and 10 MiB, and then twice that. */
SCENARIO(suites)
{
    for (size_t i = 1; i <= 2; i++) {
        pid_t child = fork();

        if (child) {
            require(waitpid(child, NULL, 0) == child, "waitpid");
            continue;
        }
        for (size_t header = 0; header < 100 * i; header++)
            parse_header();
        sort_batch(10 * i * MIB);
        wipe_stack();
        exit(0);
    }
}

/* Two spikes of these MiB, one after the other. */
SCENARIO(spikes)
{
    init_table();
    sort_batch(number(arguments[0]) * MIB);
    merge_runs(number(arguments[1]) * MIB);
}

SITE void map_scratch(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    require(pages != MAP_FAILED && munmap(filled(pages, size), size) == 0, "mmap");
}

/* A spike of MIB that malloc never sees, after a smaller one that it does. */
SCENARIO(scratch)
{
    init_table();
    sort_batch(4 * MIB);
    map_scratch(number(arguments[0]) * MIB);
}

SITE void warm_cache(void)
{
    filled(malloc(PAGE), PAGE);
}

SITE void reserve_pool(void)
{
    table = keep(malloc(500 * MIB));
    keep(&table);
}

SITE void buffer_upload(void)
{
    keep(memset(keep(malloc(64 * KIB)), 1, 64 * KIB)); /* line: buffer_upload */
}

SITE void *upload_for_ever(void *unused)
{
    for (;; usleep(500))
        buffer_upload();
    return unused;
}

/* A cache of MIB, a pool that is never touched, and after a pause, uploads without end. */
SCENARIO(uploads)
{
    reserve_pool();
    for (size_t i = 0; i < number(arguments[0]) * MIB / PAGE; i++)
        warm_cache();
    checkpoint("warm");
    sleep(3);
    run_threads(UPLOADERS, upload_for_ever, NULL);
}

MAIN(ENTRY(suite), ENTRY(suites), ENTRY(spikes), ENTRY(scratch), ENTRY(uploads))
