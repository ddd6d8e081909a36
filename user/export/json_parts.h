/*
 * The pieces that JSON reports and diffs share. Long lists are written one element at a time, so
 * that the document is never in memory whole. Functions that take a json_t release it.
 */
#pragma once

#include <jansson.h>

#include "export/report.h"

/* Writes the object's members without its braces. */
void nmt_json_members(FILE *stream, json_t *object);

/* Before each element of a list. */
void nmt_json_separate(FILE *stream, size_t index);

/* Adds USAGE to `object`, and returns it. Sizes are signed, for the sake of diffs. */
json_t *nmt_json_with_usage(json_t *object, const struct nmt_usage *usage);
/* The same, with null for the figures that do not add up. */
json_t *nmt_json_without_peaks(json_t *object, const struct nmt_usage *usage);
json_t *nmt_json_groups(const struct nmt_group_info *groups, guint count);

/* Those of snapshot/site.h: either the ones that identify the site, or the rest. */
void nmt_json_add_site_fields(json_t *object, const struct nmt_site_info *site, bool of_identity);

json_t *nmt_json_address(uint64_t address);
json_t *nmt_json_document(const struct nmt_snapshot *snapshot);
json_t *nmt_json_process(const struct nmt_process_info *process);
json_t *nmt_json_site(const struct nmt_process_info *process, const struct nmt_site_info *site);
json_t *nmt_json_strings(const char *const *strings, size_t count);

/* Sites share most of their frames, so each is rendered once. Free the cache as any hash table. */
GHashTable *nmt_json_frame_cache(void);
void nmt_json_write_site(FILE *stream, json_t *members, const struct nmt_process_info *process,
                         const struct nmt_site_info *site, GHashTable *frame_cache);
