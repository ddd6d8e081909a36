/* Mapping calls and residency. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>

#include "workload.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

static inline __attribute__((always_inline)) char *map(size_t size, int prot, int flags, int fd)
{
    char *start = mmap(NULL, size, prot, flags, fd, 0);

    require(start != MAP_FAILED, "mmap");
    return keep(start);
}

/* These two stop short of unmapping everything unless they are given an argument. */
SCENARIO(hole)
{
    char *start = map(10 * PAGE, READ_WRITE, ANONYMOUS, -1);

    munmap(start + 4 * PAGE, 1);
    if (arguments[0])
        munmap(start, 10 * PAGE);
    keep(start);
}

SITE void commit_inside(char *start)
{
    require(mmap(start + 8 * PAGE, 16 * PAGE, READ_WRITE, ANONYMOUS | MAP_FIXED, -1, 0) !=
                MAP_FAILED,
            "mmap");
}

SCENARIO(fixed)
{
    char *start = map(64 * PAGE, PROT_NONE, ANONYMOUS, -1);

    commit_inside(start);
    if (arguments[0])
        munmap(start, 64 * PAGE);
    keep(start);
}

SITE void map_file(const char *path)
{
    int fd = open(path, O_RDWR | O_CREAT, 0600);

    require(fd >= 0 && ftruncate(fd, 256 * MIB) == 0, "file");
    map(256 * MIB, PROT_READ, MAP_SHARED, fd);
    close(fd);
}

SCENARIO(against_rss)
{
    map_file(arguments[0]);
    char *start = map(256 * MIB, PROT_NONE, ANONYMOUS, -1);
    require(mprotect(start + 4 * MIB, MIB, READ_WRITE) == 0, "mprotect");
    keep(memset(start + 4 * MIB, 1, MIB));
}

SITE void touched_half(char **start)
{
    *start = map(40 * MIB, READ_WRITE, ANONYMOUS, -1);
    madvise(*start, 40 * MIB, MADV_NOHUGEPAGE);
    memset(*start, 1, 40 * MIB);
    madvise(*start, 20 * MIB, MADV_DONTNEED);
}

SITE void only_read(char **start)
{
    *start = map(64 * MIB, READ_WRITE, ANONYMOUS, -1);
    madvise(*start, 64 * MIB, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < 64 * MIB; at += PAGE)
        require(!*(volatile char *)(*start + at), "zero");
}

/* The kernel merges these two mappings into one. */
SCENARIO(neighbours)
{
    char *start;

    touched_half(&start);
    only_read(&start);
}

SCENARIO(sparse)
{
    char *start = map(MIB * MIB, READ_WRITE, ANONYMOUS | MAP_NORESERVE, -1);

    madvise(start, MIB * MIB, MADV_NOHUGEPAGE);
    start[0] = start[MIB * MIB / 2] = start[MIB * MIB - 1] = 1;
}

SCENARIO(raw_system_call)
{
    register long flags __asm__("r10") = ANONYMOUS;
    register long fd __asm__("r8") = -1;
    register long offset __asm__("r9") = 0;
    long result = SYS_mmap;

    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(0), "S"(7 * PAGE), "d"(READ_WRITE), "r"(flags), "r"(fd), "r"(offset)
                     : "rcx", "r11", "memory");
    require(result > 0, "mmap");
}

SITE void grow_mapping(char *start)
{
    require(mremap(start, 4 * PAGE, 400 * PAGE, MREMAP_MAYMOVE) != MAP_FAILED, "mremap");
}

SCENARIO(remap)
{
    grow_mapping(memset(map(4 * PAGE, READ_WRITE, ANONYMOUS, -1), 1, 4 * PAGE));
    keep(NULL);
}

SCENARIO(move_break)
{
    keep(sbrk(100 * PAGE));
    keep(sbrk(-40 * (intptr_t)PAGE));
}

SCENARIO(shared)
{
    int segment = shmget(IPC_PRIVATE, 3 * MIB, 0600);
    int memory_file = memfd_create("scratch", 0);

    memset(map(MIB, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1), 1, MIB);
    require(ftruncate(memory_file, 2 * MIB) == 0, "memfd");
    memset(map(2 * MIB, READ_WRITE, MAP_SHARED, memory_file), 1, 2 * MIB);
    memset(shmat(segment, NULL, 0), 1, 3 * MIB);
    shmctl(segment, IPC_RMID, NULL);
}

SITE void *map_and_unmap(void *unused)
{
    for (int i = 0; i < 3000; i++)
        munmap(map(3 * PAGE, READ_WRITE, ANONYMOUS, -1), 3 * PAGE);
    map(3 * PAGE, READ_WRITE, ANONYMOUS, -1);
    return unused;
}

SCENARIO(unmap_race)
{
    run_threads(8, map_and_unmap, NULL);
}

static pthread_barrier_t all_started;

SITE void *idle(void *unused)
{
    char used[20 * KIB];

    keep(memset(used, 1, sizeof(used)));
    keep(malloc(100));
    pthread_barrier_wait(&all_started);
    pause();
    return unused;
}

SCENARIO(idle_threads)
{
    pthread_t thread;

    pthread_barrier_init(&all_started, NULL, 201);
    for (int i = 0; i < 200; i++)
        require(pthread_create(&thread, NULL, idle, NULL) == 0, "pthread_create");
    pthread_barrier_wait(&all_started);
}

MAIN(ENTRY(hole), ENTRY(fixed), ENTRY(against_rss), ENTRY(neighbours), ENTRY(sparse),
     ENTRY(raw_system_call), ENTRY(remap), ENTRY(move_break), ENTRY(shared), ENTRY(unmap_race),
     ENTRY(idle_threads))
