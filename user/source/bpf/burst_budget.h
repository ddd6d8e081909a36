/* The account of level sampled: time earns credit, and probes spend it. All times are nanoseconds.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct nmt_burst_budget {
    double share;  /* of a core */
    double credit; /* negative while a burst that overran is being paid for */
    double load;   /* the cores that the probes took lately: many threads spend faster than one */
    double mapping_debt;
    double placing_cost; /* of the last burst */
    double wanted;       /* the credit at which the next one begins */
    uint64_t updated;
};

/* The first burst is due at once. */
struct nmt_burst_budget nmt_burst_budget_begin(double percent, uint64_t now);

/* `mapping_cost` is the part of `cost` that no burst caused. */
void nmt_burst_budget_update(struct nmt_burst_budget *budget, uint64_t now, double cost,
                             double mapping_cost);

/* `chance` is from 0 to 1, and keeps the bursts out of step with whatever the target repeats. */
void nmt_burst_budget_open(struct nmt_burst_budget *budget, double placing_cost, double chance);

static inline bool nmt_burst_budget_may_open(const struct nmt_burst_budget *budget)
{
    return budget->credit >= budget->wanted;
}

/* How long nothing can change: until a burst is due, or until an open one may have spent it all. */
uint64_t nmt_burst_budget_pause(const struct nmt_burst_budget *budget, bool is_open);

bool nmt_burst_budget_is_crowded_out(const struct nmt_burst_budget *budget);
