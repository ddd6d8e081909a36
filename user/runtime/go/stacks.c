#include "runtime/go/stacks.h"

struct nmt_go_stacks {
    struct nmt_process *process;
    GHashTable *of_buckets; /* the runtime never frees or changes one */
};

struct chain {
    const struct nmt_frame *frames[NMT_MAX_UNWOUND];
    unsigned count;
    enum nmt_stack_end end;
};

struct nmt_go_stacks *nmt_go_stacks_new(struct nmt_process *process)
{
    return g_memdup2(&(struct nmt_go_stacks){process, g_hash_table_new(NULL, NULL)},
                     sizeof(struct nmt_go_stacks));
}

void nmt_go_stacks_free(struct nmt_go_stacks *stacks)
{
    g_hash_table_unref(stacks->of_buckets);
    g_free(stacks);
}

static const struct nmt_frame *append(const struct nmt_process *process, struct chain *chain,
                                      uint64_t address)
{
    return chain->frames[chain->count++] =
               nmt_frames_frame(process->resolver->frames,
                                nmt_code_map_at(process->code, address - 1), address, true);
}

static bool is_runtime(const struct nmt_frame *frame)
{
    return frame->symbol && (g_str_has_prefix(frame->symbol->name, "runtime.") ||
                             g_str_has_prefix(frame->symbol->name, "internal/runtime/"));
}

/* 0 if they are all the runtime's. */
static unsigned first_caller(const struct chain *chain)
{
    for (unsigned i = 0; i < chain->count; i++)
        if (!is_runtime(chain->frames[i]))
            return i;
    return 0;
}

static uint32_t intern(const struct nmt_process *process, const struct chain *chain, unsigned first,
                       uint64_t most)
{
    struct nmt_resolver *resolver = process->resolver;
    unsigned depth = (unsigned)MIN(chain->count - first, most);
    g_autofree struct nmt_stack *stack = g_malloc0(sizeof(*stack) + depth * sizeof(uint32_t));

    stack->end = depth < chain->count - first ? NMT_END_DEPTH : chain->end;
    for (; stack->depth < depth; stack->depth++)
        stack->frames[stack->depth] = chain->frames[first + stack->depth]->id;
    uint32_t id = nmt_stacks_lookup(resolver->stacks, stack);
    if (!id && resolver->stacks->all->len > process->context->options.max_sites) {
        *stack = (struct nmt_stack){.end = NMT_END_SITE_LIMIT};
        id = nmt_stacks_lookup(resolver->stacks, stack);
    }
    for (unsigned i = 0; !id && i < stack->depth; i++)
        nmt_frames_keep(resolver->frames, stack->frames[i]);
    return id ? id : nmt_stacks_add(resolver->stacks, stack);
}

/* A frame has its inlined calls already. The profile lists each again, unless it is a wrapper. */
static guint count_repeats(const struct nmt_frame *frame, const uint64_t *outer, guint count)
{
    const struct nmt_module *module = frame->module;
    const struct nmt_go_binary *binary =
        module && module->image ? nmt_go_binary_of(module->image) : NULL;
    uint64_t call = binary && binary->table ? nmt_frame_link_address(frame) : 0;
    guint repeats = 0;

    for (unsigned depth = 0; call && repeats < count && depth < NMT_MAX_DEPTH; depth++) {
        call = nmt_go_table_inlined_at(binary->table, call);
        repeats += call && outer[repeats] == module->bias + call + 1;
    }
    return repeats;
}

uint32_t nmt_go_stack_of_bucket(struct nmt_go_stacks *stacks, const struct nmt_go_profile *profile,
                                const struct nmt_go_bucket *bucket)
{
    const struct nmt_process *process = stacks->process;
    void *key = GSIZE_TO_POINTER(bucket->address);
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(stacks->of_buckets, key));
    struct chain chain = {.end = NMT_END_DEPTH};

    if (id || !bucket->depth)
        return id;
    const uint64_t *addresses = &g_array_index(profile->frames, uint64_t, bucket->first_frame);
    for (guint i = 0; i < bucket->depth && chain.count < NMT_MAX_UNWOUND; i++) {
        const struct nmt_frame *frame = append(process, &chain, addresses[i]);

        chain.end = frame->rule.kind == NMT_RULE_OUTERMOST ? NMT_END_ENTRY : NMT_END_DEPTH;
        i += count_repeats(frame, addresses + i + 1, bucket->depth - i - 1);
    }
    id = intern(process, &chain, first_caller(&chain), process->context->options.depth);
    g_hash_table_insert(stacks->of_buckets, key, GUINT_TO_POINTER(id));
    return id;
}

uint32_t nmt_go_stack_of_sample(struct nmt_go_stacks *stacks, uint32_t stack)
{
    const struct nmt_resolver *resolver = stacks->process->resolver;
    const struct nmt_stack *whole = nmt_stacks_get(resolver->stacks, stack);
    struct chain chain = {.end = whole->end};

    for (; chain.count < MIN(whole->depth, NMT_MAX_UNWOUND); chain.count++)
        chain.frames[chain.count] = resolver->frames->frames->pdata[whole->frames[chain.count]];
    return intern(stacks->process, &chain, first_caller(&chain), NMT_MAX_UNWOUND);
}

uint32_t nmt_go_stack_of_starter(struct nmt_go_stacks *stacks, const struct nmt_go_starter *starter)
{
    struct chain chain = {.end = NMT_END_ENTRY};

    if (!starter->address)
        return NMT_NO_STACK;
    for (unsigned i = 0; i < starter->depth; i++)
        append(stacks->process, &chain, starter->frames[i]);
    append(stacks->process, &chain, starter->address);
    return intern(stacks->process, &chain, 0, NMT_MAX_UNWOUND);
}
