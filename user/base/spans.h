/* A set of addresses, built once and then asked how much of a range it covers. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct nmt_span {
    uint64_t start;
    uint64_t end;
    uint64_t bytes_before; /* in earlier spans; set by nmt_spans_seal */
};

/* A GArray of struct nmt_span. Add in any order, overlaps included, then seal before measuring. */
GArray *nmt_spans_new(void);
void nmt_spans_add(GArray *spans, uint64_t start, uint64_t end);
void nmt_spans_seal(GArray *spans);

uint64_t nmt_spans_measure(const GArray *spans, uint64_t start, uint64_t end);

/* A new sealed set of what two sealed sets share. */
GArray *nmt_spans_intersect(const GArray *one, const GArray *other);
/* The same for what either has, and for what only the first has. */
GArray *nmt_spans_unite(const GArray *one, const GArray *other);
GArray *nmt_spans_subtract(const GArray *one, const GArray *other);
/* How many bytes they share. The time goes with the length of `few`. */
uint64_t nmt_spans_overlap(const GArray *many, const GArray *few);

/*
 * In an array of sorted, disjoint elements that begin with uint64_t start and end: the index of
 * the first that ends above `address`, or the array's length.
 */
guint nmt_ranges_search(const GArray *ranges, uint64_t address);

/* In such an array, the element that holds `address`, or NULL. */
void *nmt_ranges_find(const GArray *ranges, uint64_t address);
