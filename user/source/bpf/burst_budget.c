#include "source/bpf/burst_budget.h"

#include <glib.h>

#include "base/clock.h"

/* Credit is saved for this long at most, which bounds how long one burst can slow a request. */
#define SAVING_TIME (0.4 * NMT_SECOND)
/* But a burst should see more than it costs to place. */
#define PROBING_TO_PLACING 4
#define SHORTEST_PAUSE (0.5 * NMT_MILLISECOND)
#define LONGEST_PAUSE (50.0 * NMT_MILLISECOND)
#define UNKNOWN_LOAD 64
#define MAPPINGS_SHARE 0.5

static double most_credit(const struct nmt_burst_budget *budget)
{
    return MAX(budget->share * SAVING_TIME, PROBING_TO_PLACING * budget->placing_cost);
}

struct nmt_burst_budget nmt_burst_budget_begin(double percent, uint64_t now)
{
    struct nmt_burst_budget budget = {.share = percent / 100, .updated = now};

    budget.credit = most_credit(&budget);
    return budget;
}

void nmt_burst_budget_update(struct nmt_burst_budget *budget, uint64_t now, double cost,
                             double mapping_cost)
{
    double earned = (double)(now - budget->updated) * budget->share;

    budget->load = cost / (double)MAX(now - budget->updated, 1);
    budget->updated = now;
    budget->credit = MIN(budget->credit + earned - cost, most_credit(budget));
    budget->mapping_debt = MAX(budget->mapping_debt + mapping_cost - earned * MAPPINGS_SHARE, 0);
}

void nmt_burst_budget_open(struct nmt_burst_budget *budget, double placing_cost, double chance)
{
    budget->placing_cost = placing_cost;
    budget->credit -= placing_cost;
    budget->load = UNKNOWN_LOAD;
    budget->wanted = most_credit(budget) * (1 + chance) / 2;
}

uint64_t nmt_burst_budget_pause(const struct nmt_burst_budget *budget, bool is_open)
{
    double pause = is_open ? budget->credit / MAX(budget->load, 1)
                           : (budget->wanted - budget->credit) / budget->share;

    return (uint64_t)CLAMP(pause, SHORTEST_PAUSE, LONGEST_PAUSE);
}

bool nmt_burst_budget_is_crowded_out(const struct nmt_burst_budget *budget)
{
    return budget->mapping_debt > budget->share * NMT_SECOND;
}
