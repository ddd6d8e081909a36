/* One mapping of a process, as the kernel lists it. A list of them is sorted and disjoint. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>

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
    uint64_t unshared;
    uint64_t anonymous;
    uint64_t swap;
    uint64_t transparent_huge;
    uint64_t hugetlb;
};

static inline bool nmt_vma_is_file(const struct nmt_vma *vma)
{
    return vma->path && vma->path[0] == '/';
}

/* Whether it is a file's code, mapped in a way that the kernel would put breakpoints in. */
static inline bool nmt_vma_takes_breakpoints(const struct nmt_vma *vma)
{
    return vma->prot & PROT_EXEC && !vma->shared && nmt_vma_is_file(vma);
}
