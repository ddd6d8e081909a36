#include "snapshot/allowance.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/files.h"

#define BYTES_FOR_ANY_FILE (256 * NMT_MIB)
#define BYTES_PER_FILE_BYTE 1024
/* Arrays double as they grow, and writing the report needs memory too. */
#define SHARE_OF_LIMIT 3

uint64_t nmt_allowance_for_file(size_t size)
{
    return BYTES_FOR_ANY_FILE + BYTES_PER_FILE_BYTE * (uint64_t)size;
}

static uint64_t address_space_in_use(void)
{
    g_autofree char *pages = nmt_file_read(AT_FDCWD, "/proc/self/statm", NMT_KIB, NULL, NULL);

    return pages ? g_ascii_strtoull(pages, NULL, 10) * NMT_PAGE_SIZE : 0;
}

uint64_t nmt_allowance_available(void)
{
    uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * NMT_PAGE_SIZE;
    struct rlimit space = {RLIM_INFINITY, RLIM_INFINITY};
    struct rlimit data = space;

    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    uint64_t limit = MIN(space.rlim_cur, data.rlim_cur);
    if (limit != RLIM_INFINITY)
        limit = nmt_excess(limit, address_space_in_use()) / SHARE_OF_LIMIT;
    return MIN(limit, machine / 2);
}
