/*
 * The live tables of one process: blocks, regions and page samples, and the counters that they
 * add up to. Stacks and categories are only numbers here. Others read the fields, and change them
 * only through these functions and nmt_regions_unmap.
 */
#pragma once

#include "account/blocks.h"
#include "account/history.h"
#include "account/marks.h"
#include "account/regions.h"
#include "base/usage.h"
#include "records.h"

/* The stack of a site that stands for memory found in /proc. */
#define NMT_NO_STACK 0

/* What the total, each category and each site count. */
struct nmt_tally {
    struct nmt_malloc_usage malloc;
    uint64_t reserved;
    uint64_t committed; /* both with the blocks inside */
    uint64_t held;      /* those blocks */
    uint64_t peak_committed;
    uint64_t reassigned; /* the malloc bytes that are reassigned to it */
    /* The peaks since nmt_account_restart_peaks. */
    uint64_t recent_bytes;
    uint64_t recent_count;
    uint64_t recent_committed;
};

struct nmt_site_key {
    uint32_t stack;
    uint16_t category;
    uint8_t kind;
    uint8_t origin; /* not part of the identity */
};

struct nmt_site {
    struct nmt_site_key key;
    uint32_t next_of_stack;
    uint32_t page_samples;
    uint64_t ever;       /* bytes committed or touched, in all */
    uint64_t own_mapped; /* committed, private and anonymous, and not for an allocator or a stack */
    struct nmt_tally tally;
    struct nmt_site_marks marks;
    struct nmt_history history;
};

struct nmt_thread_row {
    uint32_t tid;
    bool retired; /* exited or renamed; the row is reused once its blocks are gone */
    char name[NMT_COMM_SIZE];
    struct nmt_malloc_usage malloc;
};

struct nmt_page_sample {
    uint64_t address;
    uint32_t site;
    bool sampled;   /* else it only stands in where its 2 MiB has no sampled page */
    uint32_t stack; /* of the very instruction; the site's has only its function */
};

/* Part of a block's bytes, counted at another site. The block itself stays in the count of its own.
 */
struct nmt_reassignment {
    uint32_t site;
    uint64_t bytes;
};

struct nmt_account {
    struct nmt_tally total;
    GArray *categories; /* struct nmt_tally, by category */
    GArray *sites;      /* struct nmt_site, by id; 0 is none */
    GArray *first_site_of_stack;
    GArray *threads; /* struct nmt_thread_row; row 0 takes what has no other */
    GArray *spare_threads;
    struct nmt_blocks *blocks;
    struct nmt_regions *regions;
    GTree *page_samples;       /* keys are struct nmt_page_sample */
    GHashTable *reassignments; /* by the block's address; NULL before the first */
    GArray *diversions;        /* uint16_t by category: where its built-in sites go instead, or 0 */
    struct nmt_epochs epochs;
    struct nmt_marks marks;
    uint64_t now;
    uint64_t own_mapped;         /* of all sites, net of the blocks inside */
    uint64_t peak_with_mappings; /* of that and the malloc bytes together */
    uint64_t max_blocks;
    uint32_t unsettled_holder;
    GArray *shrunk; /* ids of the sites that lost regions in the last event, and may have got them
                       back */
};

struct nmt_allocation {
    uint64_t address; /* 0 if the call only freed */
    uint64_t size;
    uint64_t old_address;
    uint64_t entered;
    uint64_t returned;
    uint32_t site;
    uint32_t thread;
};

struct nmt_account *nmt_account_new(uint64_t now, uint64_t max_blocks);
struct nmt_account *nmt_account_copy(const struct nmt_account *account);
void nmt_account_free(struct nmt_account *account);

/* Call before the events of each moment. */
void nmt_account_advance(struct nmt_account *account, uint64_t now);

/* For the total and the categories. */
void nmt_account_restart_peaks(struct nmt_account *account);

/* For regions that were only sorted into their categories, and were never really elsewhere. */
void nmt_account_forget_mapping_peaks(struct nmt_account *account);

/* The site's id, made if it is new. */
uint32_t nmt_account_site_id(struct nmt_account *account, struct nmt_site_key key);

/* Moves all of a category to one that is still empty, and sends its later built-in sites there. */
void nmt_account_divert(struct nmt_account *account, uint16_t from, uint16_t to);

static inline struct nmt_site *nmt_account_site(const struct nmt_account *account, uint32_t id)
{
    return &g_array_index(account->sites, struct nmt_site, id);
}

/* What a site's history follows: its blocks, committed bytes or sampled pages. */
uint64_t nmt_site_size(const struct nmt_site *site);

/* The same without what is mapped for others: files, stacks, shared memory and allocators. */
uint64_t nmt_site_holding(const struct nmt_site *site);

/* A site's malloc bytes at NMT_MARK_PEAK, those and its own mappings at NMT_MARK_MAPPED, and its
 * holding at the other marks. */
struct nmt_marked nmt_account_recall(const struct nmt_account *account, uint32_t id);

uint32_t nmt_account_add_thread(struct nmt_account *account, uint32_t tid, const char *name);
void nmt_account_retire_thread(struct nmt_account *account, uint32_t row);

/* Past max_blocks, a block counts only as an allocation of NMT_CATEGORY_UNTRACKED. */
void nmt_account_allocate(struct nmt_account *account, const struct nmt_allocation *allocation);
/* An unknown address is ignored: its block is older than the trace. */
void nmt_account_release(struct nmt_account *account, uint64_t address);

/* Replaces any earlier reassignment of that block. It ends when the block is freed. */
void nmt_account_reassign(struct nmt_account *account, const struct nmt_block *block, uint32_t site,
                          uint64_t bytes);
/* Ends the reassignments of all blocks whose address is not in the set `kept`. */
void nmt_account_end_reassignments(struct nmt_account *account, GHashTable *kept);

static inline const struct nmt_reassignment *
nmt_account_reassignment(const struct nmt_account *account, uint64_t address)
{
    return account->reassignments
               ? g_hash_table_lookup(account->reassignments, GSIZE_TO_POINTER(address))
               : NULL;
}

/*
 * As nmt_regions_map and nmt_regions_edit, and they take the peaks. That of an allocator's own
 * mapping waits for the block that it was made for, so as to be net of it.
 */
void nmt_account_map(struct nmt_account *account, const struct nmt_region *region);
void nmt_account_edit(struct nmt_account *account, uint64_t start, uint64_t end,
                      nmt_region_editor *edit, const void *data);

void nmt_account_touch(struct nmt_account *account, struct nmt_page_sample sample);
bool nmt_account_is_touched(const struct nmt_account *account, uint64_t start, uint64_t end);
/* Removes the samples in a range, or moves them to `destination` unless that is 0. */
void nmt_account_untouch(struct nmt_account *account, uint64_t start, uint64_t end,
                         uint64_t destination);
