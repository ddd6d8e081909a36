#include "core/resolver.h"

#include <string.h>

#include "heap/allocators.h"
#include "unwind/reclaim.h"

static const char *const system_call_wrappers[] = {
    "mmap",       "mmap64",        "__mmap",    "__mmap64", "mremap", "__mremap", "mprotect",
    "__mprotect", "pkey_mprotect", "brk",       "__brk",    "sbrk",   "__sbrk",   "munmap",
    "__munmap",   "madvise",       "__madvise", "syscall",  NULL};

struct nmt_resolver *nmt_resolver_new(struct nmt_context *context)
{
    struct nmt_resolver *resolver = g_rc_box_new(struct nmt_resolver);

    *resolver =
        (struct nmt_resolver){.context = context,
                              .classifier = nmt_classifier_new(context->rulebook),
                              .frames = nmt_frames_new(context->options.frame_pointers),
                              .stacks = nmt_stacks_new(),
                              .classes = g_array_new(FALSE, TRUE, sizeof(struct nmt_frame_class))};
    return resolver;
}

struct nmt_resolver *nmt_resolver_ref(struct nmt_resolver *resolver)
{
    return g_rc_box_acquire(resolver);
}

static void clear_resolver(void *data)
{
    struct nmt_resolver *resolver = data;

    if (resolver->stepper)
        resolver->stepper->free(resolver->stepper);
    if (resolver->interleaver)
        resolver->interleaver->free(resolver->interleaver);
    g_array_unref(resolver->classes);
    nmt_stacks_free(resolver->stacks);
    nmt_frames_free(resolver->frames);
    nmt_classifier_free(resolver->classifier);
}

void nmt_resolver_unref(struct nmt_resolver *resolver)
{
    g_rc_box_release_full(resolver, clear_resolver);
}

static bool in_c_library(const struct nmt_frame *frame)
{
    return frame->module && nmt_allocators_is_c_library(frame->module->name);
}

static const char *function_of(const struct nmt_frame *frame)
{
    if (frame->managed)
        return frame->managed->function;
    return frame->symbol ? frame->symbol->name : NULL;
}

static struct nmt_frame_class classify(struct nmt_classifier *classifier,
                                       const struct nmt_frame *frame)
{
    const struct nmt_module *module = frame->module;
    const char *inlined[NMT_MAX_INLINE_DEPTH] = {0};
    struct nmt_source_position positions[NMT_MAX_INLINE_DEPTH];

    if (nmt_classifier_wants_inlined(classifier)) {
        unsigned count = nmt_frame_source(frame, positions);

        for (unsigned i = 0, named = 0; i + 1 < count; i++)
            if (positions[i].function)
                inlined[named++] = positions[i].function;
    }
    return nmt_classify_frame(classifier, &(struct nmt_frame_facts){function_of(frame), inlined,
                                                                    module ? module->name : NULL,
                                                                    module ? module->path : NULL,
                                                                    frame->managed});
}

static const struct nmt_frame_class *class_of(struct nmt_resolver *resolver,
                                              const struct nmt_frame *frame)
{
    if (frame->id >= resolver->classes->len)
        g_array_set_size(resolver->classes, frame->id + 1);
    struct nmt_frame_class *class =
        &g_array_index(resolver->classes, struct nmt_frame_class, frame->id);

    if (class->owner_category)
        return class;
    *class = classify(resolver->classifier, frame);
    class->in_c_library = in_c_library(frame);
    class->returns_from_signal = frame->returns_from_signal;
    if (frame->module && frame->module == resolver->runtime_module)
        nmt_classify_runtime_frame(resolver->classifier, function_of(frame), class);
    return class;
}

/* A site begins at whoever asked: not in libc's mmap, nor in the memset that touched a page. */
static bool is_plumbing(struct nmt_resolver *resolver, const struct nmt_event *event,
                        const struct nmt_frame *frame)
{
    if (event->type == NMT_EVENT_FAULT)
        return !frame->returns_from_signal &&
               (class_of(resolver, frame)->in_c_library || class_of(resolver, frame)->wrapper);
    return event->type != NMT_EVENT_ALLOC && nmt_frame_is_one_of(frame, system_call_wrappers);
}

static void unwind(struct nmt_resolver *resolver, struct nmt_unwinder *unwinder,
                   const struct nmt_frame *frame, const struct nmt_event *event,
                   struct nmt_unwound *walk)
{
    const struct nmt_context *context = resolver->context;
    bool stops_early = !nmt_context_measures(context, NMT_FIGURE_SITES) &&
                       event->type == NMT_EVENT_ALLOC && !resolver->interleaver;
    union nmt_verdict verdict = {0};

    for (; frame && walk->count - walk->first < context->options.depth;
         frame = nmt_unwinder_next(unwinder)) {
        if (walk->first == walk->count && walk->first < NMT_MAX_TRIMMED &&
            is_plumbing(resolver, event, frame))
            walk->first++;
        walk->bottoms[walk->count] = (uint32_t)(unwinder->registers[NMT_REG_SP].value -
                                                unwinder->copy->registers[NMT_REG_SP]);
        walk->frames[walk->count++] = frame;
        if (stops_early) {
            nmt_verdict_add(&verdict, class_of(resolver, frame));
            if (nmt_verdict_is_final(resolver->classifier, verdict))
                break;
        }
    }
    walk->end = unwinder->end;
    if (walk->first == walk->count) {
        walk->first = 0;
        walk->count = (unsigned)MIN(walk->count, context->options.depth);
    }
}

/* Returns whether the memo may keep the result. */
static bool interleave(struct nmt_resolver *resolver, const GArray *code,
                       const struct nmt_stack_copy *copy, struct nmt_unwound *walk)
{
    struct nmt_managed_frames managed = {(const void *)((const char *)(copy + 1) + copy->length),
                                         copy->managed_count};
    unsigned depth = (unsigned)resolver->context->options.depth;

    if (!managed.count || !resolver->interleaver)
        return !managed.count;
    bool is_sure = resolver->interleaver->merge(resolver->interleaver, walk, managed, code);
    if (walk->count - walk->first > depth) {
        walk->count = walk->first + depth;
        walk->end = NMT_END_DEPTH;
    }
    return is_sure;
}

static uint32_t add_stack(struct nmt_resolver *resolver, const struct nmt_stack *stack)
{
    for (unsigned i = 0; i < stack->depth; i++)
        nmt_frames_keep(resolver->frames, stack->frames[i]);
    return nmt_stacks_add(resolver->stacks, stack);
}

static uint32_t intern(struct nmt_resolver *resolver, const struct nmt_unwound *walk)
{
    const struct nmt_trace_options *options = &resolver->context->options;
    union {
        struct nmt_stack stack;
        char room[sizeof(struct nmt_stack) + NMT_MAX_UNWOUND * sizeof(uint32_t)];
    } key;
    struct nmt_stack *stack = &key.stack;
    union nmt_verdict verdict = {0};

    *stack = (struct nmt_stack){.end = (uint16_t)walk->end};
    for (unsigned i = walk->first; i < walk->count; i++) {
        nmt_verdict_add(&verdict, class_of(resolver, walk->frames[i]));
        stack->frames[stack->depth++] = walk->frames[i]->id;
    }
    stack->tag = verdict.bits;
    if (!nmt_context_measures(resolver->context, NMT_FIGURE_SITES))
        stack->depth = stack->end = 0;

    uint32_t id = nmt_stacks_lookup(resolver->stacks, stack);
    /* Without frames a stack still has its verdict, so categories stay exact past the limit. */
    if (!id && stack->depth && resolver->stacks->all->len > options->max_sites) {
        stack->depth = 0;
        stack->end = NMT_END_SITE_LIMIT;
        id = nmt_stacks_lookup(resolver->stacks, stack);
    }
    return id ? id : add_stack(resolver, stack);
}

/* The ids from `first` on in spare_ids will come to stand for other frames. */
static void forget_classes(struct nmt_resolver *resolver, guint first)
{
    const GArray *spare = resolver->frames->spare_ids;

    for (guint i = first; i < spare->len; i++) {
        uint32_t id = g_array_index(spare, uint32_t, i);

        if (id < resolver->classes->len)
            g_array_index(resolver->classes, struct nmt_frame_class, id).owner_category = 0;
    }
}

static void reclaim_frames(struct nmt_resolver *resolver)
{
    guint spare = resolver->frames->spare_ids->len;

    if (resolver->stepper)
        resolver->stepper->forget_frames(resolver->stepper);
    if (resolver->interleaver && resolver->interleaver->forget_frames)
        resolver->interleaver->forget_frames(resolver->interleaver);
    nmt_reclaim_frames(resolver->frames);
    forget_classes(resolver, spare);
}

void nmt_resolver_code_changed(struct nmt_resolver *resolver)
{
    guint spare = resolver->frames->spare_ids->len;

    nmt_reclaim_modules(resolver->frames, resolver->runtime_module);
    forget_classes(resolver, spare);
}

/* The kernel remembers a stack by its addresses, which other code may have come to have. */
static uint32_t rename_stack(struct nmt_resolver *resolver, const GArray *code,
                             const struct nmt_event *event)
{
    struct nmt_stepper *stepper = resolver->stepper;
    if (!stepper || !stepper->rename)
        return event->stack_id;

    const struct nmt_stack *stack = nmt_stacks_get(resolver->stacks, event->stack_id);
    struct nmt_unwound walk;
    unsigned same = 0;

    walk.count = walk.first = 0;
    walk.end = stack->end;
    stepper->begin(stepper, event->time);
    for (unsigned i = 0; i < stack->depth; i++) {
        struct nmt_step step =
            stepper->rename(stepper, code, resolver->frames->frames->pdata[stack->frames[i]]);

        for (unsigned k = 0; k < step.count && walk.count < resolver->context->options.depth; k++)
            walk.frames[walk.count++] = step.frames[k];
    }
    while (same < MIN(walk.count, stack->depth) && walk.frames[same]->id == stack->frames[same])
        same++;
    /* A stack may have been cut among inlined frames, which cannot be named without the next. */
    return same == walk.count ? event->stack_id : intern(resolver, &walk);
}

uint32_t nmt_resolver_stack(struct nmt_resolver *resolver, const GArray *code,
                            const struct nmt_event *event, const struct nmt_stack_copy *copy)
{
    bool at_caller = event->flags & NMT_FLAG_AT_CALLER;
    struct nmt_unwinder unwinder;
    struct nmt_unwound walk;

    if (event->stack_id && event->stack_id < resolver->stacks->all->len)
        return rename_stack(resolver, code, event);
    if (nmt_reclaim_frames_is_due(resolver->frames))
        reclaim_frames(resolver);
    walk.count = walk.first = 0;
    if (!copy) {
        walk.frames[walk.count++] =
            nmt_frames_frame(resolver->frames, nmt_code_map_at(code, event->caller - at_caller),
                             event->caller, at_caller);
        walk.end = NMT_END_LOST;
        return intern(resolver, &walk);
    }

    if (resolver->stepper)
        resolver->stepper->begin(resolver->stepper, event->time);
    unwind(
        resolver, &unwinder,
        nmt_unwinder_start(&unwinder, resolver->frames, resolver->stepper, code, copy, at_caller),
        event, &walk);
    unwinder.repeatable &= interleave(resolver, code, copy, &walk);
    uint32_t id = intern(resolver, &walk);
    /* An allocator's mapping shares its memo nodes with the allocation, which unwinds less far. */
    if (resolver->context->memo && !(event->flags & NMT_FLAG_IN_ALLOCATOR))
        nmt_memo_learn(resolver->context->memo, &unwinder, id);
    return id;
}

uint32_t nmt_resolver_whole_function(struct nmt_resolver *resolver, uint32_t id)
{
    const struct nmt_stack *exact = nmt_stacks_get(resolver->stacks, id);
    const struct nmt_frame *frame =
        exact->depth ? resolver->frames->frames->pdata[exact->frames[0]] : NULL;
    if (!frame || !frame->symbol)
        return id;

    g_autofree struct nmt_stack *stack =
        g_memdup2(exact, sizeof(*exact) + exact->depth * sizeof(*exact->frames));
    stack->frames[0] = nmt_frames_frame(resolver->frames, frame->module,
                                        frame->module->bias + frame->symbol->address, false)
                           ->id;
    id = nmt_stacks_lookup(resolver->stacks, stack);
    return id ? id : add_stack(resolver, stack);
}

const struct nmt_module *nmt_resolver_owner(struct nmt_resolver *resolver,
                                            const struct nmt_stack *stack)
{
    const struct nmt_frame *const *frames = (const void *)resolver->frames->frames->pdata;

    for (unsigned i = 0; i < stack->depth && !frames[stack->frames[i]]->returns_from_signal; i++)
        if (!class_of(resolver, frames[stack->frames[i]])->wrapper)
            return frames[stack->frames[i]]->module;
    return stack->depth ? frames[stack->frames[0]]->module : NULL;
}
