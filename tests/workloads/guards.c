/* Thread stacks as glibc 2.42 makes them on Linux 6.13: the guard is part of the same mapping. */
#include <sys/mman.h>

#include "workload.h"

#define GUARD_INSTALL 102
#define STACK_SIZE (8 * MIB)
#define DATA_SIZE (4 * MIB)

static pthread_barrier_t all_started;

static void *use_stack(void *unused)
{
    char used[MIB];

    memset(keep(used), 1, sizeof(used));
    keep(used);
    pthread_barrier_wait(&all_started);
    pause();
    return unused;
}

/* THREADS: their stacks lie between two pieces of other data, in one mapping. */
SCENARIO(marked)
{
    size_t count = number(arguments[0]);
    char *data = mmap(NULL, count * STACK_SIZE + 2 * DATA_SIZE, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    char *end = data + DATA_SIZE + count * STACK_SIZE;
    pthread_attr_t attributes;
    pthread_t thread;

    require(data != MAP_FAILED, "mmap");
    memset(data, 1, DATA_SIZE);
    memset(end, 1, DATA_SIZE);
    pthread_attr_init(&attributes);
    pthread_barrier_init(&all_started, NULL, (unsigned)count + 1);
    for (char *stack = data + DATA_SIZE; stack < end; stack += STACK_SIZE) {
        if (madvise(stack, PAGE, GUARD_INSTALL) != 0) {
            checkpoint("started 0");
            return;
        }
        pthread_attr_setstack(&attributes, stack + PAGE, STACK_SIZE - PAGE);
        require(pthread_create(&thread, &attributes, use_stack, NULL) == 0, "pthread_create");
    }
    pthread_barrier_wait(&all_started);
    checkpoint("started 1");
}

MAIN(ENTRY(marked))
