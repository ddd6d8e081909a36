/*
 * From an event to a stack id: unwinds, trims, classifies and interns. A stack's tag is its
 * union nmt_verdict. Forked processes share one resolver, as they share their code.
 */
#pragma once

#include "core/context.h"
#include "unwind/interleave.h"
#include "unwind/stacks.h"

struct nmt_resolver {
    struct nmt_context *context;
    struct nmt_classifier *classifier;
    struct nmt_frames *frames;
    struct nmt_stacks *stacks;
    GArray *classes; /* struct nmt_frame_class, by frame id */
    /* One runtime may claim these: its own module, and the frames of the code that it generates. */
    const struct nmt_module *runtime_module;
    struct nmt_stepper *stepper;         /* freed with the resolver */
    struct nmt_interleaver *interleaver; /* the same; it is for the runtime that set the walker */
};

struct nmt_resolver *nmt_resolver_new(struct nmt_context *context);
struct nmt_resolver *nmt_resolver_ref(struct nmt_resolver *resolver);
void nmt_resolver_unref(struct nmt_resolver *resolver);

/* `copy` is NULL if the event has none; without a stack id either, only its caller is known. */
uint32_t nmt_resolver_stack(struct nmt_resolver *resolver, const GArray *code,
                            const struct nmt_event *event, const struct nmt_stack_copy *copy);

/*
 * The same stack with its first frame at the start of its function. One function touches a block
 * in several places, and in the malloc that it calls, and all of that is one site.
 */
uint32_t nmt_resolver_whole_function(struct nmt_resolver *resolver, uint32_t id);

/* Call when code is mapped or unmapped. It may free the modules that are in no code map. */
void nmt_resolver_code_changed(struct nmt_resolver *resolver);

static inline union nmt_verdict nmt_resolver_verdict(const struct nmt_resolver *resolver,
                                                     uint32_t stack)
{
    return (union nmt_verdict){.bits = nmt_stacks_get(resolver->stacks, stack)->tag};
}

/* The first module of the stack above the allocator's wrappers, or NULL. */
const struct nmt_module *nmt_resolver_owner(struct nmt_resolver *resolver,
                                            const struct nmt_stack *stack);
