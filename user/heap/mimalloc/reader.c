#include "heap/mimalloc/reader.h"

#include "heap/mimalloc/pages.h"

void nmt_mimalloc_read(struct nmt_walk *walk)
{
    /* A process can have several versions, each inside another library. */
    bool is_found = nmt_mimalloc_read_segments(walk);

    is_found |= nmt_mimalloc_read_page_map(walk);
    is_found |= nmt_mimalloc_read_slice_tables(walk);
    if (is_found)
        nmt_runs_close(walk);
}
