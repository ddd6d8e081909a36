/* Programs that probes have been known to kill. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "workload.h"

#define COROUTINES 2
#define WORKERS 4

static ucontext_t contexts[COROUTINES + 1];
static int running = -1;

static void yield(void)
{
    int self = running;

    if (self < 0)
        return;
    running = (self + 1) % COROUTINES;
    swapcontext(&contexts[self], &contexts[running]);
}

#ifdef INTERPOSE
/* The wrapper is malloc itself, so it is the probed function that switches stacks. */
extern void *glibc_malloc(size_t size) __asm__("__libc_malloc");

void *malloc(size_t size)
{
    yield();
    void *block = glibc_malloc(size);
    yield();
    return keep(block);
}
#endif

SITE void *switching_wrapper(size_t size)
{
    yield();
    void *block = malloc(size);
    yield();
    return keep(block);
}

SITE void coroutine(void)
{
    for (int i = 0; i < 100; i++)
        keep(switching_wrapper(32));
    yield();
}

SCENARIO(coroutines)
{
    static char stacks[COROUTINES][64 * KIB];

    for (int i = 0; i < COROUTINES; i++) {
        getcontext(&contexts[i]);
        contexts[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = sizeof(stacks[i])};
        contexts[i].uc_link = &contexts[COROUTINES];
        makecontext(&contexts[i], coroutine, 0);
    }
    running = 0;
    swapcontext(&contexts[COROUTINES], &contexts[0]);
    running = -1;
}

#define ALLOW(call)                                                                                \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1),                                         \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

SCENARIO(sandboxed)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        ALLOW(read),
        ALLOW(write),
        ALLOW(brk),
        ALLOW(getrandom),
        ALLOW(exit_group),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};

    require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                      &(struct sock_fprog){COUNT_OF(rules), rules}) == 0,
            "seccomp");
    for (int i = 0; i < 100; i++)
        keep(malloc(10));
}

/* One batch of allocator calls of every kind, whose contents add up to a fixed number. */
static uint64_t work_batch(void)
{
    uint64_t sum = 0;

    for (size_t i = 1; i <= 64; i++) {
        size_t size = i == 64 ? 200 * KIB : i * 24;
        unsigned char *zeroed = keep(calloc(i, 3));
        unsigned char *block = keep(memset(malloc(size), (int)i, size));
        void *aligned;

        block = keep(realloc(block, 2 * size));
        require(posix_memalign(&aligned, 128, i) == 0, "posix_memalign");
        sum = sum * 31 + block[0] + block[size - 1] + zeroed[i] + (uintptr_t)aligned % 128;
        free(aligned);
        free(block);
        free(zeroed);
    }
    return sum;
}

static uint64_t right_sum;
static _Atomic uint64_t batches;
static _Atomic uint64_t wrong_batches;

static void *work(void *unused)
{
    for (;;) {
        wrong_batches += work_batch() != right_sum;
        batches++;
    }
    return unused;
}

/* Works for ever, and answers each line with the batches done and how many came out wrong. */
SCENARIO(checksum)
{
    pthread_t thread;
    char line[64];

    right_sum = work_batch();
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&thread, NULL, work, NULL);
    for (struct pollfd input = {.events = POLLIN};
         poll(&input, 1, 0) <= 0 || !(input.revents & POLLHUP);) {
        snprintf(line, sizeof(line), "batches %lu %lu", batches, wrong_batches);
        checkpoint(line);
    }
}

MAIN(ENTRY(coroutines), ENTRY(sandboxed), ENTRY(checksum))
