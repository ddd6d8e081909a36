/* What a system and a recording are asked about: many processes, and calls that take time. */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "workload.h"

#define LEAKER(name)                                                                               \
    SCENARIO(name)                                                                                 \
    {                                                                                              \
        for (size_t i = 0; i < number(arguments[0]) * MIB / PAGE; i++)                             \
            keep(memset(malloc(PAGE), 1, PAGE));                                                   \
    }

LEAKER(leak_one)
LEAKER(leak_two)
LEAKER(leak_three)

SCENARIO(brief)
{
    keep(memset(malloc(10 * KIB), 1, 10 * KIB));
}

/* ROUNDS times, starts COUNT processes one after the other. */
SCENARIO(starts)
{
    char *command[] = {program_invocation_name, "brief", NULL};
    posix_spawn_file_actions_t silence;

    posix_spawn_file_actions_init(&silence);
    posix_spawn_file_actions_addclose(&silence, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&silence, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    for (size_t round = 0; round < number(arguments[0]); round++) {
        for (size_t i = 0; i < number(arguments[1]); i++) {
            require(posix_spawn(NULL, *command, &silence, NULL, command, environ) == 0, "spawn");
            wait(NULL);
        }
        checkpoint("round");
    }
}

/* COUNT children, which share 16 MiB with their parent and end with it. */
SCENARIO(sharers)
{
    keep(memset(malloc(16 * MIB), 1, 16 * MIB));
    for (size_t i = 0; i < number(arguments[0]); i++) {
        if (fork() == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            pause();
        }
    }
}

SCENARIO(renames)
{
    prctl(PR_SET_NAME, arguments[0]);
    checkpoint("renamed");
    keep(malloc(777));
}

SCENARIO(hog)
{
    for (;;) {
        keep(memset(malloc(MIB), 1, MIB));
        usleep(10000);
    }
}

SCENARIO(spike)
{
    free(keep(malloc(50 * MIB)));
}

SITE void slow_mapping(void)
{
    munmap(mmap(NULL, 200 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
                -1, 0),
           200 * MIB);
}

/* The block behind it makes realloc copy. */
SITE void slow_realloc(void)
{
    void *block = memset(keep(malloc(30 * MIB)), 1, 30 * MIB);

    keep(malloc(MIB));
    keep(realloc(block, 31 * MIB));
}

SCENARIO(stalls)
{
    mallopt(M_MMAP_THRESHOLD, 32 * MIB);
    prctl(PR_SET_NAME, "staller");
    slow_mapping();
    slow_realloc();
}

/* Each call asks for more than it changes. */
SCENARIO(commits)
{
    char *start = mmap(NULL, 64 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    cpu_set_t here = {0};

    /* The kernel's count of RSS is only exact on one CPU. */
    CPU_SET(sched_getcpu(), &here);
    sched_setaffinity(0, sizeof(here), &here);
    madvise(start, 64 * MIB, MADV_NOHUGEPAGE);
    mprotect(start, 10 * MIB, PROT_READ | PROT_WRITE);
    mprotect(start, 14 * MIB, PROT_READ | PROT_WRITE);
    memset(start, 1, 3 * MIB);
    madvise(start, 14 * MIB, MADV_DONTNEED);
    mprotect(start + 12 * MIB, 20 * MIB, PROT_NONE);
    munmap(start, 64 * MIB);
}

SCENARIO(trims)
{
    mallopt(M_MMAP_THRESHOLD, 32 * MIB);
    void *block = keep(malloc(20 * MIB));

    keep(memset(block, 1, 8 * MIB));
    free(block);
}

SCENARIO(bands)
{
    char *pages = mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void *small = keep(malloc(100));

    keep(malloc(4 * KIB));
    keep(malloc(4 * KIB + 1));
    keep(realloc(small, 50 * KIB));
    keep(malloc(128 * KIB));
    keep(mremap(pages, 256 * KIB, 512 * KIB, MREMAP_MAYMOVE));
}

MAIN(ENTRY(leak_one), ENTRY(leak_two), ENTRY(leak_three), ENTRY(brief), ENTRY(starts),
     ENTRY(sharers), ENTRY(renames), ENTRY(hog), ENTRY(spike), ENTRY(stalls), ENTRY(commits),
     ENTRY(trims), ENTRY(bands))
