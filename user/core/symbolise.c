#include "core/symbolise.h"

struct slice {
    uint32_t first;
    uint32_t count;
};

struct nmt_symboliser nmt_symboliser_begin(struct nmt_resolver *resolver,
                                           struct nmt_process_info *info)
{
    GArray *copied = g_array_new(FALSE, TRUE, sizeof(struct slice));

    for (guint i = 0; i < resolver->frames->modules->len; i++) {
        const struct nmt_module *module = resolver->frames->modules->pdata[i];
        struct nmt_module_info copy = {nmt_snapshot_string(info->strings, module->path),
                                       nmt_snapshot_string(info->strings, module->name),
                                       nmt_snapshot_string(info->strings, module->build_id),
                                       module->bias};

        g_array_append_val(info->modules, copy);
    }
    return (struct nmt_symboliser){resolver, info,
                                   g_array_set_size(copied, resolver->frames->frames->len)};
}

void nmt_symboliser_end(struct nmt_symboliser *symboliser)
{
    g_array_unref(symboliser->copied);
}

static const char *function_string(struct nmt_process_info *info, const char *symbol)
{
    g_autofree char *name = symbol ? nmt_symbol_demangle(symbol, true) : NULL;

    return nmt_snapshot_string(info->strings, name);
}

static const char *file_string(struct nmt_process_info *info,
                               const struct nmt_source_position *position)
{
    /* Distributions build under a relative directory, which libdw has already put in front. */
    bool relative = position->file && *position->file != '/' && position->directory &&
                    *position->directory == '/';
    g_autofree char *path =
        relative ? g_build_filename(position->directory, position->file, NULL) : NULL;

    return nmt_snapshot_string(info->strings, relative ? path : position->file);
}

static struct slice copy_runtime_frame(struct nmt_process_info *info, const struct nmt_frame *frame)
{
    struct nmt_frame_info copy = {.address = frame->address,
                                  .function =
                                      nmt_snapshot_string(info->strings, frame->managed->function),
                                  .file = nmt_snapshot_string(info->strings, frame->managed->file),
                                  .offset = frame->managed->offset,
                                  .module_ref = frame->module->index + 1,
                                  .line = frame->managed->file ? frame->managed->line : 0};

    g_array_append_val(info->frames, copy);
    return (struct slice){info->frames->len - 1, 1};
}

static struct slice copy_frame(struct nmt_process_info *info, const struct nmt_frame *frame)
{
    if (frame->managed)
        return copy_runtime_frame(info, frame);

    struct nmt_source_position positions[NMT_MAX_INLINE_DEPTH] = {0};
    const struct nmt_module *module = frame->module;
    unsigned count = nmt_frame_source(frame, positions);
    struct slice slice = {info->frames->len, MAX(count, 1)};

    for (unsigned i = 0; i < slice.count; i++) {
        struct nmt_frame_info copy = {.address = frame->address,
                                      .file = file_string(info, &positions[i]),
                                      .module_ref = module ? module->index + 1 : 0,
                                      .line = positions[i].file ? positions[i].line : 0,
                                      .inlined = i + 1 < slice.count};

        if (copy.inlined) {
            copy.function = function_string(info, positions[i].function);
        } else if (module && frame->symbol) {
            copy.function = function_string(info, frame->symbol->name);
            copy.offset = frame->address - module->bias - frame->symbol->address;
        }
        g_array_append_val(info->frames, copy);
    }
    return slice;
}

/* Its address stays the function's, so that a site is the same in every snapshot. */
static struct slice copy_touching_frame(struct nmt_process_info *info,
                                        const struct nmt_frame *function,
                                        const struct nmt_frame *exact)
{
    struct nmt_source_position positions[NMT_MAX_INLINE_DEPTH] = {0};
    unsigned count = nmt_frame_source(exact, positions);
    const struct nmt_source_position *outermost = &positions[MAX(count, 1) - 1];
    struct nmt_frame_info copy = {.address = function->address,
                                  .function = function_string(info, exact->symbol->name),
                                  .file = file_string(info, outermost),
                                  .module_ref = function->module->index + 1,
                                  .line = outermost->file ? outermost->line : 0};

    g_array_append_val(info->frames, copy);
    return (struct slice){info->frames->len - 1, 1};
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
        struct slice *known = &g_array_index(symboliser->copied, struct slice, frame->id);
        struct slice slice;

        if (!depth && exact->depth && frames[exact->frames[0]]->symbol)
            slice = copy_touching_frame(info, frame, frames[exact->frames[0]]);
        else
            slice = *known = known->count ? *known : copy_frame(info, frame);
        for (uint32_t index = slice.first; index < slice.first + slice.count; index++)
            g_array_append_val(info->stack_frames, index);
    }
    site->frame_count = info->stack_frames->len - site->first_frame;
}

void nmt_symbolise_site(struct nmt_symboliser *symboliser, uint32_t stack_id,
                        struct nmt_site_info *site)
{
    nmt_symbolise_touch(symboliser, stack_id, 0, site);
}
