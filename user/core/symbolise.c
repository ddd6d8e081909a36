#include "core/symbolise.h"

struct nmt_symboliser nmt_symboliser_begin(struct nmt_resolver *resolver,
                                           struct nmt_process_info *info)
{
    GArray *copied = g_array_new(FALSE, TRUE, sizeof(uint32_t));

    for (guint i = 0; i < resolver->frames->modules->len; i++) {
        const struct nmt_module *module = resolver->frames->modules->pdata[i];
        struct nmt_module_info copy = {nmt_snapshot_string(info->strings, module->path),
                                       nmt_snapshot_string(info->strings, module->name),
                                       nmt_snapshot_string(info->strings, module->build_id),
                                       module->bias};

        g_array_append_val(info->modules, copy);
    }
    return (struct nmt_symboliser){resolver, info, nmt_unnamed_frames_new(),
                                   g_array_set_size(copied, resolver->frames->frames->len)};
}

struct nmt_unnamed nmt_symboliser_end(struct nmt_symboliser *symboliser)
{
    g_clear_pointer(&symboliser->copied, g_array_unref);
    return (struct nmt_unnamed){
        .info = symboliser->info,
        .frames = symboliser->unnamed,
        .rulebook = symboliser->resolver ? symboliser->resolver->context->rulebook : NULL};
}

/* Returns its index plus one. */
static uint32_t copy_frame(const struct nmt_symboliser *symboliser, const struct nmt_frame *frame,
                           uint64_t function_address)
{
    const struct nmt_module *module = frame->module;
    struct nmt_unnamed_frame copy = {.frame = *frame, .function_address = function_address};

    if (module) {
        copy.image = module->image ? nmt_image_ref(module->image) : NULL;
        copy.bias = module->bias;
        copy.module_ref = module->index + 1;
    }
    g_array_append_val(symboliser->unnamed, copy);
    return symboliser->unnamed->len;
}

void nmt_symbolise_touch(struct nmt_symboliser *symboliser, uint32_t stack_id, uint32_t exact_id,
                         struct nmt_site_info *site)
{
    struct nmt_resolver *resolver = symboliser->resolver;
    struct nmt_process_info *info = symboliser->info;
    const struct nmt_frame *const *frames = (const void *)resolver->frames->frames->pdata;
    const struct nmt_stack *stack = nmt_stacks_get(resolver->stacks, stack_id);
    const struct nmt_stack *exact = nmt_stacks_get(resolver->stacks, exact_id);
    const struct nmt_module *owner = nmt_resolver_owner(resolver, stack);

    site->end = (uint8_t)stack->end;
    site->owner_ref = owner ? owner->index + 1 : 0;
    site->first_frame = info->stack_frames->len;
    for (unsigned depth = 0; depth < stack->depth; depth++) {
        const struct nmt_frame *frame = frames[stack->frames[depth]];
        uint32_t *known = &g_array_index(symboliser->copied, uint32_t, frame->id);
        uint32_t ref;

        if (!depth && exact->depth && frames[exact->frames[0]]->symbol)
            ref = copy_frame(symboliser, frames[exact->frames[0]], frame->address);
        else
            ref = *known = *known ? *known : copy_frame(symboliser, frame, 0);
        g_array_append_vals(info->stack_frames, &(uint32_t){ref - 1}, 1);
    }
    site->frame_count = info->stack_frames->len - site->first_frame;
}

void nmt_symbolise_site(struct nmt_symboliser *symboliser, uint32_t stack_id,
                        struct nmt_site_info *site)
{
    nmt_symbolise_touch(symboliser, stack_id, 0, site);
}
