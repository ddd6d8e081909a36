/*
 * One look at the files in memory and the socket buffers that processes hold. What several hold
 * counts once, for the first of them.
 */
#pragma once

#include "base/charge.h"
#include "proc/proc.h"

#define NMT_MAX_HOLDERS 2048
#define NMT_MAX_DESCRIPTORS 1000000

struct nmt_holdings;

/* The names of what it finds go into `strings`. */
struct nmt_holdings *nmt_holdings_new(GStringChunk *strings);

/* Returns false if the process had ended by the end of the look. */
bool nmt_holdings_add_process(struct nmt_holdings *holdings, const struct nmt_proc *proc);

/*
 * If those leave much of a cgroup's `shared` bytes, looks for tmpfs files that nobody holds, that
 * the processes' users own and that fit. With no process it looks in our own mounts.
 */
void nmt_holdings_add_unheld(struct nmt_holdings *holdings, uint64_t shared);

/* That the processes have, in bytes. */
uint64_t nmt_holdings_page_tables(const struct nmt_holdings *holdings);

/* Frees it. Appends struct nmt_charge, and what could not be seen as const char *. */
void nmt_holdings_finish(struct nmt_holdings *holdings, GArray *charges, GArray *warnings);
