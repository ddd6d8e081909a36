/* Heaps with known contents, for any allocator. */
#include <malloc.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>

#include "workload.h"

#define MAX_BLOCKS 400000
#define PAYLOAD_BYTES 88

struct mi_area {
    void *blocks;
    size_t reserved, committed, used, block_size;
};

#define OPTIONAL __attribute__((weak))
OPTIONAL int mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size);
OPTIONAL int MallocExtension_GetNumericProperty(const char *name, size_t *value);
OPTIONAL void *mi_heap_of(const void *block);
OPTIONAL void *mi_heap_get_default(void);
OPTIONAL bool mi_heap_visit_blocks(const void *heap, bool all,
                                   bool (*visit)(const void *, const struct mi_area *, void *,
                                                 size_t, void *),
                                   void *data);
OPTIONAL void *mi_malloc(size_t size);
OPTIONAL void *tc_malloc(size_t size);
OPTIONAL void *__libc_malloc(size_t size);

struct node {
    struct node *next;
    char *payload;
    size_t number;
};

struct server {
    int port;
    struct {
        struct node *first;
    } queues[2];
};

void *table[MAX_BLOCKS];
struct server server;
static size_t block_count;
static size_t next_thread;

static uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return *state >> 33;
}

static void *filled(size_t size)
{
    return memset(keep(malloc(size)), 1, size);
}

static void *fill_table(void *stride)
{
    size_t first = __atomic_fetch_add(&next_thread, 1, __ATOMIC_RELAXED);
    uint64_t state = first;

    for (size_t i = first; i < block_count; i += (size_t)stride) {
        size_t limit = i % 9001 == 0 ? 3 * MIB : i % 301 == 0 ? 100 * KIB : i % 7 ? 300 : 3000;
        size_t size = 1 + next_random(&state) % limit;

        table[i] = i % 97 ? filled(size) : memset(keep(memalign(256, size)), 1, size);
    }
    return NULL;
}

static bool add_area(__attribute__((unused)) const void *heap, const struct mi_area *area,
                     void *block, __attribute__((unused)) size_t size, void *sum)
{
    *(size_t *)sum += block ? area->block_size : 0;
    return true;
}

/* With what jemalloc and glibc have in threads' caches. musl has no statistics. */
static size_t own_statistic(void)
{
    size_t bytes = 0;

    if (mallctl) {
        mallctl("epoch", NULL, NULL, &(uint64_t){1}, sizeof(uint64_t));
        mallctl("stats.allocated", &bytes, &(size_t){sizeof(bytes)}, NULL, 0);
    } else if (MallocExtension_GetNumericProperty) {
        MallocExtension_GetNumericProperty("generic.current_allocated_bytes", &bytes);
    } else if (mi_heap_visit_blocks) {
        mi_heap_visit_blocks(mi_heap_of ? mi_heap_of(table[0]) : mi_heap_get_default(), true,
                             add_area, &bytes);
    } else {
#ifdef __GLIBC__
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
        struct mallinfo figures = mallinfo();

        bytes = (size_t)figures.uordblks + (size_t)figures.hblkhd;
#endif
    }
    return bytes;
}

/* COUNT THREADS: blocks of all sizes, of which the first thread frees some at random. */
SCENARIO(mixed)
{
    size_t threads = number(arguments[1]);
    size_t count = 0;
    size_t usable = 0;
    uint64_t state = 7;
    char line[100];

    block_count = number(arguments[0]);
    if (threads)
        run_threads(threads, fill_table, (void *)threads);
    else
        fill_table((void *)1);
    for (size_t i = 1; i < block_count; i++) {
        if (next_random(&state) % 3 == 0 || (i > block_count / 2 && i < block_count * 5 / 8)) {
            free(table[i]);
            table[i] = NULL;
        }
    }
    for (size_t i = 0; i < block_count; i++) {
        count += table[i] != NULL;
        usable += malloc_usable_size(table[i]);
    }
    snprintf(line, sizeof(line), "heap %zu %zu %zu", count, usable, own_statistic());
    checkpoint(line);
}

SITE struct node *make_list(size_t length, const char *text)
{
    struct node *first = NULL;

    for (size_t i = 0; i < length; i++) {
        struct node *node = keep(malloc(sizeof(*node)));

        *node = (struct node){
            first, text ? strncpy(keep(malloc(PAYLOAD_BYTES)), text, PAYLOAD_BYTES - 1) : NULL, i};
        first = node;
    }
    return first;
}

SITE void lose_cycle(size_t length)
{
    struct node *first = make_list(length, NULL);
    struct node *last = first;

    while (last->next)
        last = last->next;
    last->next = first;
    keep(first);
}

SITE void lose_buffer(size_t size)
{
    keep(filled(size));
}

/* COUNT: lists, cycles and buffers are lost among churn, and a list of COUNT nodes is held. */
SCENARIO(leaks)
{
    size_t count = number(arguments[0]);
    uint64_t state = 1;

    server.queues[1].first = make_list(count, "hunter2-is-the-secret");
    for (size_t i = 0; i < count; i++) {
        size_t slot = next_random(&state) % 500;

        free(table[slot]);
        table[slot] = filled(1 + next_random(&state) % 2000);
        if (i % 10 == 0)
            keep(make_list(5, "hunter2-was-lost"));
        if (i % 50 == 0)
            lose_cycle(7);
        if (i % 4 == 0)
            lose_buffer(i % 4000 ? 700 : 300 * KIB);
    }
    wipe_stack();
}

/* COUNT: one list that is held, and one cycle that is not. */
SCENARIO(long_chains)
{
    server.queues[0].first = make_list(number(arguments[0]), NULL);
    lose_cycle(number(arguments[0]) / 10);
    wipe_stack();
}

/* No pointer to these looks like one. */
SCENARIO(disguised)
{
    static struct __attribute__((packed)) {
        char tag;
        void *block;
    } packed[1000];

    for (size_t i = 0; i < COUNT_OF(packed); i++) {
        packed[i].block = make_list(2, "packed pointer");
        table[i] = (void *)((uintptr_t)filled(500) | UINT64_C(0xfff9) << 48);
    }
    keep(packed);
}

/* The only pointer to a list is in a register, as that to a server's state often is. */
SCENARIO(in_register)
{
    register struct node *first __asm__("r15") = make_list(10000, NULL);

    __asm__ volatile("" : "+r"(first));
    wipe_stack();
    require(write(STDOUT_FILENO, "held\n", 5) == 5, "write");
    pause();
    __asm__ volatile("" : "+r"(first));
}

/* A stack still points into a list, whose head is `steps` blocks away from a register. */
SCENARIO(stale_on_stack)
{
    struct node *volatile stale = make_list(10000, NULL);
    register void *way __asm__("r15") = stale;

    for (int i = 0; i < 4000; i++)
        stale = stale->next;
    for (size_t steps = number(arguments[0]); steps > 0; steps--) {
        void **owner = keep(calloc(steps, 100));

        *owner = way;
        way = owner;
    }
    __asm__ volatile("" : "+r"(way));
    wipe_stack();
    require(write(STDOUT_FILENO, "held\n", 5) == 5, "write");
    pause();
    __asm__ volatile("" : "+r"(way));
}

static void *move_pointers(void *unused)
{
    size_t first = __atomic_fetch_add(&next_thread, 1, __ATOMIC_RELAXED);
    uint64_t state = first;
    size_t length = 20000;
    void **slots = calloc(length, sizeof(*slots));

    for (size_t step = 0; slots; step++) {
        size_t one = next_random(&state) % length;
        size_t other = next_random(&state) % length;
        void *moved = slots[one];

        free(slots[other]);
        slots[other] = one == other ? NULL : moved;
        slots[one] = filled(1 + next_random(&state) % 1000);
        if (step % 50000 == 0) {
            void **copy = malloc(length * sizeof(*slots));

            table[first] = memcpy(keep(copy), slots, length * sizeof(*slots));
            free(slots);
            slots = copy;
        }
    }
    return unused;
}

/* Nothing is lost, but nothing stays where it is. */
SCENARIO(busy)
{
    pthread_t thread;

    for (size_t i = 0; i < 2; i++)
        require(pthread_create(&thread, NULL, move_pointers, NULL) == 0, "pthread_create");
}

/* 10,000 blocks of 1,000 bytes from each allocator that is loaded. */
SCENARIO(several)
{
    void *(*const allocators[])(size_t) = {malloc, mi_malloc, tc_malloc, __libc_malloc};

    for (size_t i = 0; i < COUNT_OF(allocators) * 10000; i++)
        if (allocators[i / 10000])
            table[i] = memset(allocators[i / 10000](1000), 1, 1000);
}

/* Each line of input adds 1,000 nodes to a list. */
SCENARIO(slow_leak)
{
    server.queues[0].first = make_list(50000, "steady contents");
    for (size_t i = 0; i < 100; i++) {
        checkpoint("grown");
        struct node *more = make_list(1000, NULL);
        struct node *last = more;

        while (last->next)
            last = last->next;
        last->next = server.queues[1].first;
        server.queues[1].first = more;
    }
}

/* A write past a block's end has destroyed the headers after it. */
SCENARIO(overrun)
{
    for (size_t i = 0; i < 20000; i++)
        table[i] = filled(200);
    memset(keep(table[10000]), 0x41, 4000);
}

/* An allocator of its own, which no reader knows. */
SCENARIO(own_pool)
{
    char *pool = mmap(NULL, 32 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    require(pool != MAP_FAILED, "mmap");
    memset(pool, 1, 32 * MIB);
}

MAIN(ENTRY(mixed), ENTRY(leaks), ENTRY(long_chains), ENTRY(disguised), ENTRY(in_register),
     ENTRY(stale_on_stack), ENTRY(busy), ENTRY(several), ENTRY(slow_leak), ENTRY(overrun),
     ENTRY(own_pool))
