/* Memory that the kernel keeps for a cgroup or a process: a row of a ledger, or a holding. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Stored by number, so new ones go at the end. */
enum nmt_charge_kind {
    NMT_CHARGE_UNNAMED,
    NMT_CHARGE_PRIVATE,
    NMT_CHARGE_LAZILY_FREED,
    NMT_CHARGE_SHARED,
    NMT_CHARGE_MEMFD,
    NMT_CHARGE_TMPFS,
    NMT_CHARGE_CACHE,
    NMT_CHARGE_DIRTY,
    NMT_CHARGE_SOCKETS,
    NMT_CHARGE_UNIX_SOCKETS,
    NMT_CHARGE_PAGE_TABLES,
    NMT_CHARGE_KERNEL_STACKS,
    NMT_CHARGE_KERNEL_CACHE,
    NMT_CHARGE_KERNEL,
    NMT_CHARGE_SWAP_CACHE,
    NMT_CHARGE_HUGETLB,
    NMT_CHARGE_KIND_COUNT
};

extern const char *const nmt_charge_kind_names[];

struct nmt_charge {
    uint8_t kind;
    const char *name; /* of several files: what their names share, around a '*' */
    uint64_t bytes;
    int64_t growth; /* bytes a second */
    bool is_growing;

    /* The rest is for a holding, and for the row that stands for one. */
    uint64_t count;      /* of files or sockets */
    uint32_t pid;        /* the first holder; 0 for files that nobody has open or mapped */
    const char *comm;    /* optional */
    const char *largest; /* optional: one file's name, or one socket's addresses */
    uint64_t unread;     /* waiting for the holder to read it; the rest waits for its peers */
    bool is_mapped;
    const char *key; /* the same from one look to the next; not stored */
};

static inline bool nmt_charge_is_of_sockets(const struct nmt_charge *charge)
{
    return charge->kind == NMT_CHARGE_SOCKETS || charge->kind == NMT_CHARGE_UNIX_SOCKETS;
}

/* The kernel does not say which cgroup pays for a file, and here no holder suggests one. */
static inline bool nmt_charge_is_inferred(const struct nmt_charge *charge)
{
    return charge->count && !charge->pid;
}

static inline bool nmt_charge_is_reclaimable(const struct nmt_charge *charge)
{
    return charge->kind == NMT_CHARGE_LAZILY_FREED || charge->kind == NMT_CHARGE_CACHE ||
           charge->kind == NMT_CHARGE_DIRTY || charge->kind == NMT_CHARGE_KERNEL_CACHE;
}

/* What the memory controller says of one cgroup at one moment. */
struct nmt_charges {
    uint32_t version; /* 1 or 2 */
    uint64_t usage;
    uint64_t bytes[NMT_CHARGE_KIND_COUNT]; /* these add up to `usage` */
    uint64_t reclaimable;
    uint64_t limit;    /* the tightest on the way to the root; 0 if none */
    uint64_t headroom; /* the least that any of those limits leaves, after reclaim */
    uint64_t swap;
    uint64_t oom_kills;
};
