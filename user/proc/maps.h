/* The kernel's list of a process's mappings, from maps or smaps. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

struct nmt_vma {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t inode;
    char *path; /* a file's, without " (deleted)"; a name such as "[heap]"; or NULL */
    uint8_t prot;
    bool shared;
    /* Only from smaps. hugetlb pages are not part of `resident`. */
    uint64_t resident;
    uint64_t proportional;
    uint64_t swap;
    uint64_t transparent_huge;
    uint64_t hugetlb;
};

/* A GArray of struct nmt_vma, sorted and disjoint, without [vsyscall], which VmSize leaves out. */
GArray *nmt_maps_parse(FILE *stream);

/* `name` is "maps" or "smaps". Fails if the process has no memory left. */
GArray *nmt_maps_read(int view, const char *name, GError **error);

static inline bool nmt_vma_is_file(const struct nmt_vma *vma)
{
    return vma->path && vma->path[0] == '/';
}
