/* A timer whose handler allocates, on an alternate stack, while the program allocates too. */
#pragma once

#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "workload.h"

#define SIGNAL_STACK_BYTES (64 * KIB)

static volatile sig_atomic_t ticks;

/* malloc is safe here only because both sizes come from the thread's cache. */
SITE void allocating_handler(__attribute__((unused)) int signal)
{
    free(keep(malloc(1000)));
    ticks = ticks + 1;
}

static inline void warm_cache(void)
{
    free(keep(malloc(1000)));
    free(keep(malloc(40)));
}

SITE void interrupted_pair(void)
{
    free(keep(malloc(40)));
}

/* NULL for none. */
static inline void use_signal_stack(void *memory)
{
    stack_t stack = {memory, memory ? 0 : SS_DISABLE, SIGNAL_STACK_BYTES};

    require(sigaltstack(&stack, NULL) == 0, "sigaltstack");
}

static inline void handle_on_signal_stack(int signal, void (*handler)(int))
{
    struct sigaction action;

    memset(&action, 0, sizeof(action));
    action.sa_handler = handler;
    action.sa_flags = SA_ONSTACK | SA_RESTART;
    require(sigaction(signal, &action, NULL) == 0, "sigaction");
}

/* Returns how many pairs the program itself made. */
static inline size_t allocate_for_ticks(int count)
{
    struct itimerval running = {{0, 500}, {0, 500}};
    struct itimerval stopped = {{0, 0}, {0, 0}};
    size_t pairs = 0;

    setitimer(ITIMER_REAL, &running, NULL);
    for (int last = ticks + count; ticks < last; pairs++)
        interrupted_pair();
    setitimer(ITIMER_REAL, &stopped, NULL);
    return pairs;
}
