/* Allocates through code that it has generated. The test writes its perf map. */
#include <sys/mman.h>
#include <sys/wait.h>

#include "workload.h"

#define BLOCKS 100

/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
static const unsigned char calls_argument[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
static size_t block_size;

SITE void allocate(void)
{
    keep(malloc(block_size));
}

SITE void call_generated(void (*code)(void (*)(void)))
{
    block_size += 1000;
    for (int i = 0; i < BLOCKS; i++)
        code(allocate);
}

static void *generate(int flags, int fd)
{
    char line[64];
    void *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, flags, fd, 0);

    require(code != MAP_FAILED, "mmap");
    memcpy(code, calls_argument, sizeof(calls_argument));
    snprintf(line, sizeof(line), "generated %zu", (size_t)code);
    checkpoint(line);
    return code;
}

/* Each round's blocks are 1000 bytes larger than the last's. */
static void allocate_in_rounds(void *code)
{
    for (int round = 0; round < 4; round++) {
        call_generated(code);
        checkpoint("allocated");
    }
}

SCENARIO(anonymous)
{
    allocate_in_rounds(generate(MAP_PRIVATE | MAP_ANONYMOUS, -1));
}

SCENARIO(memory_file)
{
    int fd = memfd_create("code", 0);

    require(ftruncate(fd, PAGE) == 0, "ftruncate");
    allocate_in_rounds(generate(MAP_SHARED, fd));
}

SCENARIO(forked)
{
    void *code = generate(MAP_PRIVATE | MAP_ANONYMOUS, -1);

    call_generated(code);
    if (!fork()) {
        checkpoint("forked");
        call_generated(code);
        checkpoint("called");
        _exit(0);
    }
    wait(NULL);
}

MAIN(ENTRY(anonymous), ENTRY(memory_file), ENTRY(forked))
