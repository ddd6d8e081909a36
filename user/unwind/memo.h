/* Teaching the kernel-side stack memo (records.h) the unwinds that it lacked. */
#pragma once

#include "managed.h"
#include "unwind/unwinder.h"

/* The map that BPF reads. */
struct nmt_memo_store {
    bool (*insert)(void *data, const struct nmt_memo_key *key, const struct nmt_memo_node *node);
    void (*erase)(void *data, const struct nmt_memo_key *key);
    void *data;
    /* Optional: the kernel's entry for a process, which says when its code last changed. */
    struct nmt_traced_process (*process_state)(void *data, pid_t pid);
    void (*set_walker)(void *data, pid_t pid, const struct nmt_walker *walker); /* optional too */
};

struct nmt_memo;

struct nmt_memo *nmt_memo_new(struct nmt_memo_store store, unsigned capacity);
void nmt_memo_free(struct nmt_memo *memo);

/* Zeroes if `memo` is NULL. */
struct nmt_traced_process nmt_memo_process_state(const struct nmt_memo *memo, pid_t pid);

/* Has BPF list the process's managed frames from now on. `memo` may be NULL. */
void nmt_memo_set_walker(struct nmt_memo *memo, pid_t pid, struct nmt_walker walker);

/* Remembers that the finished unwind gave `stack_id`. When full, the oldest nodes make room. */
void nmt_memo_learn(struct nmt_memo *memo, const struct nmt_unwinder *unwinder, uint32_t stack_id);
