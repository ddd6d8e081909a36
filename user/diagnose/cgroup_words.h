/* What is said of a cgroup, its rows and its holdings. All strings are new. */
#pragma once

#include "diagnose/cause.h"

/* Sets the type, holder, text and advice of a cause that has a charge. */
void nmt_cgroup_cause_put_in_words(struct nmt_cause *cause);

/* "200 memfds /memfd:frame"; for a row that is no holding, its name. */
char *nmt_charge_contents(const struct nmt_charge *charge);

/* The same for a cause that has a charge, with all that was summed into it. */
char *nmt_cgroup_cause_contents(const struct nmt_cause *cause);

/* "process 12 (nginx)", or NULL. */
char *nmt_charge_holder(const struct nmt_charge *charge);

/* A sentence on when it reaches its limit, or NULL if that is not within a month. */
char *nmt_cgroup_outlook(const struct nmt_cgroup_info *cgroup);

/* A sentence for one that grows and has processes that were not looked into; or NULL. */
char *nmt_cgroup_neighbours(const struct nmt_cgroup_info *cgroup);

/* The outlook of the first of the snapshot's cgroups to reach one. */
char *nmt_cgroups_outlook(const struct nmt_snapshot *snapshot);
