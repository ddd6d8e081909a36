/*
 * Closing the books: every byte of every region goes to exactly one row. A malloc block or a
 * touched page goes to its own site, and what is left stays with the mapping that holds it.
 */
#pragma once

#include "account/account.h"
#include "account/shares.h"

#define NMT_SIZE_CLASSES (NMT_BLOCK_SIZE_BITS + 1)

/* What the kernel and the allocator say. The arrays are sealed span sets, or NULL if unknown. */
struct nmt_ledger_facts {
    uint64_t now;
    const GArray *resident;
    uint64_t unplaced_resident; /* counted by the kernel at no address that we could find */
    const GArray *arenas;       /* the allocator's heaps, and the parts of them not in use */
    const GArray *arena_free;
    const GArray *resident_before; /* when page sampling began, and not given back since */
    /* Of a block in `arenas`, with its header and padding. NULL if there are none. */
    struct nmt_span (*chunk_of)(const void *heaps, uint64_t address, uint64_t size);
    const void *heaps;
    const GArray *shares; /* account/shares.h; or NULL */
};

struct nmt_ledger_site {
    struct nmt_usage usage;
    uint64_t oldest_age;
    double age_sum;
    double variance; /* of the resident bytes that were estimated from samples */
    uint64_t samples;
    uint32_t main_stack; /* of its samples, the one that brought in the most bytes */
    uint64_t main_bytes;
};

struct nmt_ledger_region {
    struct nmt_region region;
    uint16_t category;
    uint64_t resident;
    /* What went to other rows. */
    uint64_t block_bytes;
    uint64_t taken_resident;
    uint64_t chunk_bytes; /* its blocks with their headers and padding */
    uint64_t chunk_resident;
};

struct nmt_ledger {
    struct nmt_usage total;
    GArray *categories; /* struct nmt_usage, by category */
    GArray *sites;      /* struct nmt_ledger_site, by site id */
    GArray *regions;    /* struct nmt_ledger_region, by address */
    /* Class n holds the live blocks of up to 2^n bytes. */
    struct nmt_usage sizes[NMT_SIZE_CLASSES];
    GArray *thread_resident; /* uint64_t, by thread row */
    uint64_t touched;        /* the resident bytes of all fault sites */
};

/* The ledger borrows the regions' paths, so free it before the account changes. */
struct nmt_ledger *nmt_ledger_new(const struct nmt_account *account,
                                  const struct nmt_ledger_facts *facts);
/* One without sites, regions or groups, from each category's resident and mapped bytes. */
struct nmt_ledger *nmt_ledger_of_categories(const struct nmt_account *account, GArray *categories);
/* Adds to a site's row, its category's and the total. */
void nmt_ledger_credit(struct nmt_ledger *ledger, const struct nmt_account *account, uint32_t site,
                       const struct nmt_usage *usage);
void nmt_ledger_free(struct nmt_ledger *ledger);
