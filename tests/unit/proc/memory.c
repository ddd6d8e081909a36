#include "proc/memory.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/spans.h"
#include "proc/maps.h"
#include "unit.h"

#define SIZE PAGES(256)

/* Between two inaccessible pages, so that smaps has a row for it alone. */
static uint8_t *random_pages(void)
{
    uint8_t *pages =
        (uint8_t *)mmap(NULL, SIZE + PAGES(2), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) +
        PAGES(1);

    assert_int_equal(mprotect(pages, SIZE, PROT_READ | PROT_WRITE), 0);
    for (size_t i = 0; i < SIZE; i++)
        pages[i] = (uint8_t)random_word();
    return pages;
}

static void check_reads(int view, const uint8_t *pages)
{
    struct nmt_memory memory = nmt_memory_open(view);
    g_autofree uint8_t *copy = g_malloc(SIZE);

    FOR_ROUNDS (50) {
        size_t start = random_below(SIZE);
        size_t most = UINT64_C(8) << random_below(20);
        size_t size = 1 + random_below(MIN(SIZE - start, most));

        assert_true(nmt_memory_read(&memory, (uintptr_t)pages + start, copy, size));
        assert_memory_equal(copy, pages + start, size);
    }
    assert_true(nmt_memory_read(&memory, (uintptr_t)pages, copy, SIZE));
    assert_false(nmt_memory_read(&memory, 0, copy, SIZE));
    nmt_memory_close(&memory);
}

static void reads_of_any_size_give_the_bytes(void)
{
    NMT_AUTOCLOSE int view = open("/proc/self", O_PATH | O_CLOEXEC);

    check_reads(view, random_pages());
}

static void pages_shared_with_a_fork_stay_shared(void)
{
    const uint8_t *pages = random_pages();
    pid_t child = fork();

    if (!child) {
        sleep(60);
        _exit(0);
    }
    NMT_AUTOCLOSE int view = open(formatted("/proc/%d", child), O_PATH | O_CLOEXEC);
    check_reads(view, pages);
    g_autoptr(GArray) vmas = nmt_maps_read(view, "smaps", NULL);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);

    const struct nmt_vma *vma = nmt_ranges_find(vmas, (uintptr_t)pages);
    assert_int_equal(vma->resident, SIZE);
    assert_int_equal(vma->proportional, SIZE / 2);
}

int main(void)
{
    return RUN_TESTS(reads_of_any_size_give_the_bytes, pages_shared_with_a_fork_stay_shared);
}
