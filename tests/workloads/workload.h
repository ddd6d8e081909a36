/*
 * Workloads are programs with known answers: `PROGRAM SCENARIO [ARGUMENT...]`. At each checkpoint
 * they print its name and wait for a line, or go straight on if their input is closed.
 */
#pragma once

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* A function that keeps its own frame and name, so that tests can find its call site. */
#ifdef __clang__
#define SITE static __attribute__((noinline))
#else
#define SITE static __attribute__((noipa))
#endif

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)
#define PAGE (4 * KIB)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

struct scenario {
    const char *name;
    void (*run)(char **arguments);
};

/* Stops the compiler from removing the allocation, or making it a tail call. */
static inline void *keep(void *block)
{
    __asm__ volatile("" : "+r"(block) : : "memory");
    return block;
}

static inline void require(long condition, const char *what)
{
    if (!condition) {
        perror(what);
        _exit(99);
    }
}

/* Without stdio, which would allocate. */
static inline void checkpoint(const char *name)
{
    char line[256];
    int length = snprintf(line, sizeof(line), "%s\n", name);

    require(write(STDOUT_FILENO, line, (size_t)length) == length, "write");
    while (read(STDIN_FILENO, line, 1) == 1 && *line != '\n')
        ;
}

/* So that no copy of a lost pointer stays where a later call has its variables. */
SITE __attribute__((unused)) void wipe_stack(void)
{
    char frame[16 * KIB];

    keep(memset(frame, 0, sizeof(frame)));
}

static inline size_t number(const char *text)
{
    return strtoull(text, NULL, 10);
}

static inline double seconds_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline void run_threads(size_t count, void *(*body)(void *), void *argument)
{
    pthread_t threads[256];

    for (size_t i = 0; i < count; i++)
        require(pthread_create(&threads[i], NULL, body, argument) == 0, "pthread_create");
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static inline int run_scenario(const struct scenario *scenarios, size_t count, char **argv)
{
    for (size_t i = 0; argv[1] && i < count; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            checkpoint("ready");
            scenarios[i].run(argv + 2);
            checkpoint("done");
            return 0;
        }
    }
    fputs("no such scenario\n", stderr);
    return 2;
}

#define SCENARIO(name) SITE void name(__attribute__((unused)) char **arguments)
#define ENTRY(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }
#define MAIN(...)                                                                                  \
    int main(__attribute__((unused)) int argc, char **argv)                                        \
    {                                                                                              \
        static const struct scenario scenarios[] = {__VA_ARGS__};                                  \
        int status = run_scenario(scenarios, COUNT_OF(scenarios), argv);                           \
        keep(&status);                                                                             \
        return status;                                                                             \
    }
