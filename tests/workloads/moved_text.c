/*
 * Moves its own code to other memory, as huge page loaders do, and then keeps 1,000 blocks.
 * `moved-text WHEN HOW PART`: before or after "ready"; by mremap, fixed, unmap or memfd; all or
 * the middle.
 */
#include <stdint.h>
#include <sys/mman.h>

#include "workload.h"

#define RW (PROT_READ | PROT_WRITE)
#define RX (PROT_READ | PROT_EXEC)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

/* In the library, which stays where it is while the program's code is missing. */
void move_text(char *text, size_t size, const char *how);

#ifdef MOVER
void move_text(char *text, size_t size, const char *how)
{
    int file = strcmp(how, "memfd") == 0 ? memfd_create("text", 0) : -1;

    require(file < 0 || ftruncate(file, (off_t)size) == 0, "ftruncate");
    char *copy = mmap(NULL, size, RW, file < 0 ? ANONYMOUS : MAP_SHARED, file, 0);
    require(copy != MAP_FAILED, "mmap");
    memcpy(copy, text, size);
    if (strcmp(how, "mremap") == 0) {
        require(mprotect(copy, size, RX) == 0, "mprotect");
        require(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, text) == text, "mremap");
        return;
    }
    if (strcmp(how, "fixed") != 0)
        require(munmap(text, size) == 0, "munmap");
    if (file >= 0) {
        require(mmap(text, size, RX, MAP_PRIVATE | MAP_FIXED, file, 0) == text, "mmap");
    } else {
        require(mmap(text, size, RW, ANONYMOUS | MAP_FIXED, -1, 0) == text, "mmap");
        memcpy(text, copy, size);
        require(mprotect(text, size, RX) == 0, "mprotect");
    }
    require(munmap(copy, size) == 0, "munmap");
}
#else
extern char text_start[] __asm__("_init");
extern char etext[];

SITE __attribute__((aligned(4096))) void leak_owner(void)
{
    keep(malloc(10000));
}

SITE __attribute__((aligned(4096))) void leak_all(void)
{
    for (int i = 0; i < 1000; i++)
        leak_owner();
}

static void move(const char *how, const char *part)
{
    char *start = text_start - (uintptr_t)text_start % PAGE;

    if (strcmp(part, "middle") == 0)
        move_text((char *)leak_owner, PAGE, how);
    else
        move_text(start, ((size_t)(etext - start) + PAGE - 1) / PAGE * PAGE, how);
}

int main(int argc, char **argv)
{
    require(argc == 4, "usage");
    if (strcmp(argv[1], "before") == 0)
        move(argv[2], argv[3]);
    checkpoint("ready");
    if (strcmp(argv[1], "after") == 0)
        move(argv[2], argv[3]);
    leak_all();
    checkpoint("done");
    return 0;
}
#endif
