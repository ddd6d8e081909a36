/* An address space, as a tree of disjoint ranges that split and merge as calls cut across them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A stretch of one mapping with one protection. */
struct nmt_region {
    uint64_t start;
    uint64_t end;
    uint64_t born;   /* when the call that mapped it returned; 0 if it was found in /proc */
    uint64_t origin; /* where the mapping began; with `born`, tells one mapping from the next */
    char *path;      /* a GRefString, or NULL; the tree takes its own reference */
    uint32_t site;
    uint32_t commit_site; /* of the call that made it accessible */
    uint8_t prot;         /* committed unless 0 */
    uint8_t kind;         /* enum nmt_mapping_kind */
    bool is_anonymous;    /* known to have no file, although a binary's .bss has its path */
};

/* Told of each stretch that enters (+1) or leaves (-1) the tree. */
typedef void nmt_region_observer(const struct nmt_region *region, int sign, void *data);

/* May change anything but the range and the path. */
typedef void nmt_region_editor(struct nmt_region *region, const void *data);

struct nmt_regions;

struct nmt_regions *nmt_regions_new(nmt_region_observer *observer, void *data);
void nmt_regions_free(struct nmt_regions *regions);

/* Replaces whatever lay in its range. */
void nmt_regions_map(struct nmt_regions *regions, const struct nmt_region *region);

/*
 * Spares what was born after `entered`: a call gives up its addresses before it returns, so
 * another thread can get them and report that first.
 */
void nmt_regions_unmap(struct nmt_regions *regions, uint64_t start, uint64_t end, uint64_t entered);

void nmt_regions_edit(struct nmt_regions *regions, uint64_t start, uint64_t end,
                      nmt_region_editor *edit, const void *data);

/* The results hold until the tree next changes. */
const struct nmt_region *nmt_regions_at(struct nmt_regions *regions, uint64_t address);
/* The first region that ends above `address`. */
const struct nmt_region *nmt_regions_from(const struct nmt_regions *regions, uint64_t address);

static inline bool nmt_region_same_mapping(const struct nmt_region *a, const struct nmt_region *b)
{
    return a->born == b->born && a->origin == b->origin;
}
