/* Giving ids to the stacks that Go's own structures hold, as the resolver does to those of events.
 */
#pragma once

#include "core/process.h"
#include "runtime/go/goroutines.h"
#include "runtime/go/profile.h"

struct nmt_go_stacks;

/* It borrows `process`. */
struct nmt_go_stacks *nmt_go_stacks_new(struct nmt_process *process);
void nmt_go_stacks_free(struct nmt_go_stacks *stacks);

/* These two begin at whoever called the runtime, so one call has one id. */
uint32_t nmt_go_stack_of_bucket(struct nmt_go_stacks *stacks, const struct nmt_go_profile *profile,
                                const struct nmt_go_bucket *bucket);
uint32_t nmt_go_stack_of_sample(struct nmt_go_stacks *stacks, uint32_t stack);

/* Where most of them wait, and last the statement that started them. */
uint32_t nmt_go_stack_of_starter(struct nmt_go_stacks *stacks,
                                 const struct nmt_go_starter *starter);
