/* Programs that grow, fork or die faster than a tracer can look. */
#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "workload.h"

static void *idle(void *unused)
{
    for (;;)
        pause();
    return unused;
}

SITE void grow(size_t mebibytes)
{
    for (size_t i = 0; i < mebibytes; i++)
        memset(keep(malloc(MIB)), 1, MIB);
}

static void tell_rss(void)
{
    FILE *rollup = fopen("/proc/self/smaps_rollup", "r");
    char line[256];

    while (fgets(line, sizeof(line), rollup))
        if (strncmp(line, "Rss:", 4) == 0)
            dprintf(STDOUT_FILENO, "rss %zu\n", number(line + 4) * KIB);
    fclose(rollup);
}

/* Arguments: mebibytes, further threads, and the signal to die of, or 0 to exit. */
SCENARIO(grow_and_die)
{
    pthread_t thread;

    for (size_t i = 0; i < number(arguments[1]); i++)
        pthread_create(&thread, NULL, idle, NULL);
    grow(number(arguments[0]));
    tell_rss();
    kill(getpid(), (int)number(arguments[2]));
    _exit(0);
}

SITE void *inherited_block(void)
{
    return keep(malloc(100000));
}

SITE void worker_block(void)
{
    keep(malloc(1000));
}

static void ignore(__attribute__((unused)) int signal)
{
}

/*
 * Each of four workers at once frees 90 of 100 blocks and keeps 50. "handler" adds one for SIGCHLD,
 * and "blocked" blocks every signal that a program can, as one that uses sigwait does.
 */
SCENARIO(workers)
{
    void *blocks[100];
    sigset_t all;
    sigset_t before;
    int status;

    sigfillset(&all);
    if (arguments[0] && strcmp(arguments[0], "blocked") == 0)
        sigprocmask(SIG_BLOCK, &all, &before);
    else if (arguments[0])
        signal(SIGCHLD, ignore);
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = inherited_block();
    for (int worker = 0; worker < 4; worker++) {
        if (fork() != 0)
            continue;
        for (size_t i = 0; i < 90; i++)
            free(blocks[i]);
        for (size_t i = 0; i < 50; i++)
            worker_block();
        _exit(0);
    }
    for (int worker = 0; worker < 4; worker++)
        require(waitpid(-1, &status, WUNTRACED) > 0 && status == 0, "a worker stopped or died");
}

/* Arguments: a library, and how often to load it. */
SCENARIO(reloads)
{
    for (size_t i = 0; i < number(arguments[1]); i++)
        dlclose(keep(dlopen(arguments[0], RTLD_NOW)));
}

SCENARIO(loads)
{
    require(dlopen(arguments[0], RTLD_NOW) != NULL, "dlopen");
}

/* Leaves that many free chunks, which take long to read, and then allocates for ever. */
SCENARIO(churn_among_holes)
{
    size_t count = number(arguments[0]);
    void **holes = malloc(count * sizeof(*holes));

    for (size_t i = 0; i < count; i++) {
        holes[i] = malloc(200);
        keep(malloc(8));
    }
    for (size_t i = 0; i < count; i++)
        free(holes[i]);
    checkpoint("churning");
    for (;;)
        free(keep(malloc(200)));
}

SITE void populated_mapping(void)
{
    keep(mmap(NULL, 32 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
              -1, 0));
}

SITE void locked_range(void *start)
{
    require(mlock(start, 16 * MIB) == 0, "mlock");
}

/* The kernel brings these pages in without a fault. */
SCENARIO(populate)
{
    populated_mapping();
    locked_range(malloc(16 * MIB));
    require(mlockall(MCL_FUTURE) == 0, "mlockall");
    grow(64);
}

MAIN(ENTRY(grow_and_die), ENTRY(workers), ENTRY(reloads), ENTRY(loads), ENTRY(churn_among_holes),
     ENTRY(populate))
