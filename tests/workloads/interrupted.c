/* A signal handler that allocates and maps, on top of frames that rules would claim. */
#include <signal.h>
#include <sys/mman.h>

#include "workload.h"

SITE void in_handler(__attribute__((unused)) int signal)
{
    keep(malloc(1234));
    keep(mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

/* The built-in rules take this name for an allocator's, and the next for SQLite's. */
SITE void sysmalloc_interrupted(void)
{
    raise(SIGUSR1);
    keep(NULL);
}

SITE void sqlite3Malloc(void)
{
    sysmalloc_interrupted();
    keep(NULL);
}

SCENARIO(interrupt)
{
    signal(SIGUSR1, in_handler);
    sqlite3Malloc();
    keep(NULL);
}

MAIN(ENTRY(interrupt))
