/* A process's memory in the pieces that causes are made of. No byte is in two of them. */
#pragma once

#include "base/slope.h"
#include "diagnose/cause.h"

struct nmt_part {
    enum nmt_cause_kind kind;
    uint64_t bytes;
    uint64_t count;
    uint32_t site_ref;
    const char *type; /* these two are optional */
    const char *holder;
    /* Its growth is a share of a group's history, or else is given. */
    const struct nmt_census_group *group;
    double growth_share;
    bool has_growth;
    bool is_rising;
    double growth;
    uint64_t gained;                       /* just before an OOM kill */
    bool is_at_death;                      /* that and `bytes` are its site's `at_death` */
    const struct nmt_group_site *evidence; /* optional */
    bool is_by_neighbour;                  /* its site is that of the mapping beside it */
};

/* A GArray of struct nmt_part. */
GArray *nmt_parts_of(const struct nmt_snapshot *snapshot, const struct nmt_process_info *process);

/* The share of the traced blocks' growth that is not made up for by older blocks being freed. */
double nmt_net_share(const struct nmt_process_info *process);

/* Of RSS, by the timeline. */
struct nmt_slope nmt_resident_slope(const struct nmt_process_info *process);
