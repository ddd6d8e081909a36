/* Heaps that are costly to keep track of: shared by many forks, or full of holes. */
#include <malloc.h>
#include <sys/wait.h>

#include "workload.h"

#define WORKER_BLOCKS 1000

SITE void worker_keeps(void)
{
    for (size_t i = 0; i < WORKER_BLOCKS; i++) {
        keep(malloc(1000));
        usleep(1000);
    }
}

/* BLOCKS WORKERS: all the workers are alive at once. */
SCENARIO(prefork)
{
    for (size_t i = number(arguments[0]); i; i--)
        keep(malloc(16));
    for (size_t i = number(arguments[1]); i; i--) {
        pid_t worker = fork();

        require(worker >= 0, "fork");
        if (!worker) {
            worker_keeps();
            sleep(3);
            _exit(0);
        }
    }
    while (wait(NULL) > 0)
        ;
}

/* COUNT SIZE ascending|random: frees every other block. Prints mallinfo2's bytes in use and free.
 */
SCENARIO(holes)
{
    size_t count = number(arguments[0]);
    size_t size = number(arguments[1]);
    void **blocks = malloc(count * sizeof(*blocks));

    for (size_t i = 0; i < count; i++) {
        blocks[i] = malloc(size);
        keep(malloc(size));
    }
    for (size_t left = count; left; left--) {
        size_t first = count - left;
        size_t chosen = first + (strcmp(arguments[2], "random") == 0 ? (size_t)random() % left : 0);

        free(blocks[chosen]);
        blocks[chosen] = blocks[first];
    }
    keep(blocks);

    struct mallinfo2 truth = mallinfo2();
    char line[64];
    snprintf(line, sizeof(line), "heap %zu %zu", truth.uordblks, truth.fordblks);
    checkpoint(line);
}

/* The same holes, in a heap that never rests. */
SCENARIO(busy_holes)
{
    void *blocks[200] = {0};

    holes(arguments);
    for (size_t i = 0;; i = (i + 1) % COUNT_OF(blocks)) {
        free(blocks[i]);
        blocks[i] = keep(malloc((size_t)random() % 1500));
    }
}

MAIN(ENTRY(prefork), ENTRY(holes), ENTRY(busy_holes))
