/* Which pages of a process are resident. smaps says how many in each mapping, pagemap which. */
#pragma once

#include "proc/maps.h"

/*
 * A sealed span set that has at most `resident` bytes in each of `vmas`, which come from smaps.
 * `may_scan` allows PAGEMAP_SCAN, which skips empty page tables, where the kernel has it.
 */
GArray *nmt_pagemap_resident(int view, const GArray *vmas, bool may_scan);

/*
 * The same without that limit, for reading memory. Where a mapping has grown since smaps was read,
 * the limit leaves out its highest pages, however old they are.
 */
GArray *nmt_pagemap_present(int view, const GArray *vmas, bool may_scan);

bool nmt_pagemap_can_scan(void);

/* `fd` is a pagemap file, here and below. A sealed span set: the pages of the mapping that
 * MADV_GUARD_INSTALL has made guards. */
GArray *nmt_pagemap_guards(int fd, const struct nmt_vma *vma);

/* Whether every page of the range is present and mapped only here. */
bool nmt_pagemap_is_unshared(int fd, uint64_t start, uint64_t end);
