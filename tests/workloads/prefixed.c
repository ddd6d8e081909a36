/* Linked with a static jemalloc whose names start with je_. */
#include "workload.h"

void *je_malloc(size_t size);
void *je_mallocx(size_t size, int flags);
void *je_rallocx(void *block, size_t size, int flags);
size_t je_xallocx(void *block, size_t size, size_t extra, int flags);
void je_dallocx(void *block, int flags);
void je_sdallocx(void *block, size_t size, int flags);

SCENARIO(hundred)
{
    for (int i = 0; i < 100; i++)
        keep(je_malloc(1000));
}

SCENARIO(extended)
{
    je_dallocx(je_mallocx(10, 0), 0);
    je_sdallocx(je_mallocx(20, 0), 20, 0);
    keep(je_rallocx(je_mallocx(30, 0), 5000, 0));
    require(je_xallocx(je_mallocx(100, 0), 110, 0, 0) >= 110, "xallocx within the size class");
    require(je_xallocx(je_mallocx(7, 0), 9000, 0, 0) < 9000, "xallocx beyond it");
}

MAIN(ENTRY(hundred), ENTRY(extended))
