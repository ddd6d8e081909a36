/* Keeps memory in several globals, through inlined and static functions, to be traced stripped. */
#include <string.h>
#include <sys/mman.h>

#include "workload.h"

#define ROWS 400
#define SPARES 3200
#define PAGES 2000

struct entry {
    struct entry *next;
    char text[200];
};

struct store {
    long version;
    struct entry *newest;
    void *rows[ROWS];
    /* Without symbols, pointers this far apart pass for different variables. */
    char padding[8192];
    void *spares[SPARES];
} store;

/* Neighbours that hold like blocks. */
void *twin_one[8];
void *twin_two[8];

static inline __attribute__((always_inline)) void *blank(size_t size)
{
    void *block = malloc(size); /* line: blank */

    require(block != NULL, "malloc");
    return memset(block, 1, size);
}

SITE void remember(void)
{
    struct entry *entry = blank(sizeof(*entry)); /* line: remember */

    entry->next = store.newest;
    store.newest = entry;
}

SITE void fill_tables(void)
{
    for (size_t i = 0; i < ROWS; i++)
        store.rows[i] = blank(520);
    store.spares[0] = blank(776);
    store.spares[SPARES - 1] = blank(776);
    for (size_t i = 0; i < 8; i++) {
        twin_one[i] = blank(904);
        twin_two[i] = blank(904);
    }
}

/* Exported, so that a stripped copy has its name and still no line. */
__attribute__((noinline)) void touch_pages(void)
{
    volatile char *pages = mmap(NULL, PAGES * 4096L, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    require(pages != MAP_FAILED, "mmap");
    madvise((void *)pages, PAGES * 4096L, MADV_NOHUGEPAGE);
    for (long i = 0; i < PAGES; i++)
        pages[i * 4096] = 1; /* line: touch */
}

int main(void)
{
    checkpoint("ready");
    for (int i = 0; i < 50000; i++)
        remember(); /* line: main */
    fill_tables();
    touch_pages();
    checkpoint("done");
    return 0;
}
