/* What a process did over time: its closed intervals, and the calls worth listing one by one. */
#pragma once

#include "account/ledger.h"
#include "core/context.h"
#include "snapshot/snapshot.h"

struct nmt_journal_entry {
    uint64_t start; /* on the monotonic clock */
    uint64_t duration;
    uint64_t address;
    uint64_t bytes;
    const char *call;
    uint32_t tid;
    uint32_t stack;
    uint16_t category;
    uint8_t kind;
    char thread[NMT_COMM_SIZE];
};

struct nmt_journal {
    const struct nmt_context *context;
    const struct nmt_classifier *classifier;
    struct nmt_timeline timeline; /* without events; the classifier owns the rows' names */
    GArray *entries;              /* the latest of the closed intervals, in the order they ended */
    guint fresh_entries;          /* how many of them the last interval added */
    uint64_t opened;
    struct nmt_activity activity;
    GArray *candidates[NMT_TIMED_KIND_COUNT];    /* of the open interval */
    uint64_t least_weight[NMT_TIMED_KIND_COUNT]; /* that can still be listed */
    uint64_t touched;                            /* by the last ledger */
    GArray *closings; /* by category: the last ledger's row, and the tally at that moment */
};

struct nmt_journal *nmt_journal_new(const struct nmt_context *context,
                                    const struct nmt_classifier *classifier, uint64_t now);
void nmt_journal_free(struct nmt_journal *journal);

static inline void nmt_journal_count_allocation(struct nmt_journal *journal, uint64_t size)
{
    struct nmt_traffic *traffic = &journal->activity.bands[nmt_size_band_of(size)];

    traffic->allocations++;
    traffic->allocated_bytes += size;
}

/* A block or mapping changed its address as it went from one size to the other. */
void nmt_journal_count_move(struct nmt_journal *journal, uint64_t old_size, uint64_t size);

/* Every entry is counted. In each interval, the longest stalls and largest others are listed. */
void nmt_journal_add(struct nmt_journal *journal, const struct nmt_journal_entry *entry);

/* A ledger walks every block, so between two of them the intervals go by the account's tallies. */
void nmt_journal_take_ledger(struct nmt_journal *journal, const struct nmt_account *account,
                             const struct nmt_ledger *ledger);

/* The last of those carried forward, with only the total and the categories. It walks no block. */
struct nmt_ledger *nmt_journal_ledger(struct nmt_journal *journal,
                                      const struct nmt_account *account);

/* `rss` is 0 if it is not known. */
void nmt_journal_close_interval(struct nmt_journal *journal, struct nmt_account *account,
                                uint64_t rss, uint64_t now);

/* Says that nothing happened up to `now`. */
void nmt_journal_skip(struct nmt_journal *journal, uint64_t now);
