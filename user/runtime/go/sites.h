/*
 * Whose the live objects and the goroutines are. The spans give each size class its bytes and its
 * growth. The runtime's profile divides the bytes, and the samples that lasted divide the growth.
 */
#pragma once

#include "core/runtime.h"
#include "runtime/go/history.h"
#include "runtime/go/stacks.h"

struct nmt_go_rows {
    uint16_t heap;
    uint16_t stacks;
};

/* Appends struct nmt_runtime_site, whose texts go into `texts`. */
void nmt_go_sites_list(const struct nmt_go_history *history, struct nmt_go_stacks *stacks,
                       struct nmt_go_rows rows, GStringChunk *texts, GArray *sites);

/* A new string, such as "4096-byte object". */
char *nmt_go_class_name(const struct nmt_go_history *history, unsigned class);
