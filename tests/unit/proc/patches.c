#include "proc/patches.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "unit.h"

#define CODE_BYTES PAGES(4)

struct code {
    uint8_t stored[CODE_BYTES];
    int file;
    int memory;
};

/* Random bytes, some of which are the breakpoint's by chance, as padding is in real code. */
static void open_code(struct code *code)
{
    for (size_t i = 0; i < CODE_BYTES; i++)
        code->stored[i] = random_below(20) ? (uint8_t)random_word() : NMT_BREAKPOINT;
    code->file = memfd_create("code", MFD_CLOEXEC);
    assert_int_equal(write(code->file, code->stored, CODE_BYTES), CODE_BYTES);
    code->memory = open("/proc/self/mem", O_RDWR | O_CLOEXEC);
}

static void close_code(struct code *code)
{
    nmt_fd_close(&code->file);
    nmt_fd_close(&code->memory);
}

static uint8_t *copy_of(const void *bytes)
{
    return memcpy(
        mmap(NULL, CODE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), bytes,
        CODE_BYTES);
}

static unsigned undo(const struct code *code, uint8_t *copy)
{
    assert_int_equal(mprotect(copy, CODE_BYTES, PROT_READ | PROT_EXEC), 0);
    return nmt_patches_undo_in_copy(code->memory, code->file, 0, (uintptr_t)copy,
                                    (uintptr_t)copy + CODE_BYTES);
}

static void a_copy_gets_the_files_bytes_back(void)
{
    static struct code code;

    FOR_ROUNDS (50) {
        open_code(&code);
        uint8_t *copy = copy_of(code.stored);
        unsigned changed = 0;

        copy[0] = copy[PAGES(2) - 1] = NMT_BREAKPOINT;
        for (int i = 0; i < 100; i++)
            copy[random_below(CODE_BYTES)] = NMT_BREAKPOINT;
        for (size_t i = 0; i < CODE_BYTES; i++)
            changed += copy[i] != code.stored[i];
        assert_int_equal(undo(&code, copy), changed);
        assert_memory_equal(copy, code.stored, CODE_BYTES);
        munmap(copy, CODE_BYTES);
        close_code(&code);
    }
}

static void memory_that_is_no_copy_is_left_alone(void)
{
    static struct code code, other;

    FOR_ROUNDS (50) {
        open_code(&code);
        open_code(&other);
        memset(other.stored + PAGES(1), NMT_BREAKPOINT, PAGES(1));
        uint8_t *memory = copy_of(other.stored);

        assert_int_equal(undo(&code, memory), 0);
        assert_memory_equal(memory, other.stored, CODE_BYTES);
        munmap(memory, CODE_BYTES);
        close_code(&other);
        close_code(&code);
    }
}

int main(void)
{
    return RUN_TESTS(a_copy_gets_the_files_bytes_back, memory_that_is_no_copy_is_left_alone);
}
