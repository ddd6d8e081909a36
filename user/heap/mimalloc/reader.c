#include "heap/mimalloc/reader.h"

#include "heap/mimalloc/pages.h"

void nmt_mimalloc_read(struct nmt_walk *walk)
{
    bool has_version_2 = nmt_mimalloc_read_segments(walk);

    if (nmt_mimalloc_read_page_map(walk) || has_version_2)
        nmt_runs_close(walk);
}
