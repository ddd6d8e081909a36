/* Findings from reading a process's heaps: what is lost, who holds the rest, and what is free. */
#pragma once

#include "diagnose/review.h"

/* Adds them, largest first. Returns whether one is about free memory. */
bool nmt_review_heap(const struct nmt_review *review);

/* A new string: where the program itself allocated most of the group's traced blocks; or NULL. */
char *nmt_group_origin(nmt_own_code_t *own, const struct nmt_process_info *process,
                       const struct nmt_census_group *group);
