/* The goroutines of a process, by the `go` statement that started them. */
#pragma once

#include "runtime/go/target.h"

#define NMT_GO_MAX_WAIT_FRAMES 32

struct nmt_go_starter {
    uint64_t address; /* a return address, just after the statement */
    uint64_t count;
    uint64_t stack_bytes;
    uint64_t resident;
    /* The place where most of them wait: how many do, and its return addresses. */
    uint64_t waiting;
    unsigned depth;
    uint64_t frames[NMT_GO_MAX_WAIT_FRAMES];
};

struct nmt_go_goroutines {
    GArray *starters; /* struct nmt_go_starter */
    GArray *stacks;   /* a sealed span set: the parts in use */
};

/* NULL if their list cannot be read, or too much of it makes no sense. */
struct nmt_go_goroutines *nmt_go_goroutines_read(const struct nmt_go_target *target);
void nmt_go_goroutines_free(struct nmt_go_goroutines *goroutines);
