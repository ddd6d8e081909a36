/* The peak and the death of a process, in JSON. */
#pragma once

#include "diagnose/breakdown.h"
#include "export/json_parts.h"

/* Adds "peak", "peak_with_mappings" and "death". */
void nmt_json_add_peaks(json_t *object, const struct nmt_process_info *process);
void nmt_json_add_peak_changes(json_t *object, const struct nmt_process_diff *diff);

/* Adds "at_peak" and "at_death" to a category or a site, where they are known, and returns it. */
json_t *nmt_json_with_moments(json_t *object, const struct nmt_process_info *process,
                              const struct nmt_usage *usage);

/* If it compares, "bytes" and "count" are changes, which lie between "old" and "new". */
json_t *nmt_json_portions(const struct nmt_breakdown *breakdown, bool compares, bool with_sites);
