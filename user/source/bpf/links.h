/*
 * Every link that keeps uprobes in place, so that any thread can remove them all at once. The
 * kernel takes up to 100 ms to close one, so that happens on threads of its own.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "records.h"

struct nmt_link {
    struct bpf_link *perf; /* or NULL, for a multi link */
    int multi;
    bool has_return_probes;
};

struct nmt_links;

/* Keeps the counts of links in `state` up to date. */
struct nmt_links *nmt_links_new(volatile struct nmt_guard_state *state);
/* Returns once every link is closed. */
void nmt_links_free(struct nmt_links *links);

/* Comes before a link is made. Returns false after the cut, when none may be. */
bool nmt_links_expect(struct nmt_links *links, bool has_return_probes);
/* Comes after, also if that failed. Returns the link's id, or 0 for a failure. Keeps errno. */
guint nmt_links_add(struct nmt_links *links, struct nmt_link link);

void nmt_links_close(struct nmt_links *links, guint id);

/* Starts closing them all, for good. */
void nmt_links_cut(struct nmt_links *links);
