#include "core/naming.h"

static void clear_unnamed(void *unnamed)
{
    nmt_image_unref(((struct nmt_unnamed_frame *)unnamed)->image);
}

GArray *nmt_unnamed_frames_new(void)
{
    GArray *unnamed = g_array_new(FALSE, FALSE, sizeof(struct nmt_unnamed_frame));

    g_array_set_clear_func(unnamed, clear_unnamed);
    return unnamed;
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

static void add_managed(struct nmt_process_info *info, const struct nmt_unnamed_frame *unnamed)
{
    const struct nmt_managed_position *position = unnamed->frame.managed;
    struct nmt_frame_info named = {.address = unnamed->frame.address,
                                   .function =
                                       nmt_snapshot_string(info->strings, position->function),
                                   .file = nmt_snapshot_string(info->strings, position->file),
                                   .offset = position->offset,
                                   .module_ref = unnamed->module_ref,
                                   .line = position->file ? position->line : 0};

    g_array_append_val(info->frames, named);
}

/* A whole function keeps its own address, so that its site is the same in every snapshot. */
static void add_native(struct nmt_process_info *info, const struct nmt_unnamed_frame *unnamed)
{
    struct nmt_source_position positions[NMT_MAX_INLINE_DEPTH] = {0};
    const struct nmt_frame *frame = &unnamed->frame;
    unsigned found = nmt_frame_source_in(frame, unnamed->image, unnamed->bias, positions);
    unsigned count = MAX(found, 1);

    for (unsigned i = unnamed->function_address ? count - 1 : 0; i < count; i++) {
        struct nmt_frame_info named = {
            .address = unnamed->function_address ? unnamed->function_address : frame->address,
            .file = file_string(info, &positions[i]),
            .module_ref = unnamed->module_ref,
            .line = positions[i].file ? positions[i].line : 0,
            .inlined = i + 1 < count,
            .is_wrapper = unnamed->stored && unnamed->stored->is_wrapper};

        if (!named.line && !named.inlined && unnamed->module_ref)
            named.line_address = frame->address - frame->after_call;
        if (named.inlined) {
            named.function = function_string(info, positions[i].function);
        } else if (frame->symbol) {
            named.function = function_string(info, frame->symbol->name);
            named.offset = named.address - unnamed->bias - frame->symbol->address;
        }
        g_array_append_val(info->frames, named);
    }
}

static const char *debug_warning(const struct nmt_unnamed_frame *unnamed)
{
    if (unnamed->frame.saved)
        return unnamed->frame.saved->warning;
    return unnamed->image ? nmt_image_debug_warning(unnamed->image) : NULL;
}

static void warn_of_unread_debug_info(struct nmt_process_info *info, const GArray *unnamed)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < unnamed->len; i++) {
        const char *text = debug_warning(&g_array_index(unnamed, struct nmt_unnamed_frame, i));

        if (text && g_hash_table_add(seen, (char *)text) &&
            g_hash_table_size(seen) <= NMT_MAX_DEBUG_WARNINGS)
            nmt_process_info_warn(info, "%s", text);
    }
    if (g_hash_table_size(seen) > NMT_MAX_DEBUG_WARNINGS)
        nmt_process_info_warn(info, "further binaries have debug information that cannot be read");
}

static void mark_wrappers(struct nmt_process_info *info, const struct nmt_rule_list *rules)
{
    for (guint i = 0; rules->rules && rules->rules->len && i < info->frames->len; i++) {
        struct nmt_frame_info *frame = &g_array_index(info->frames, struct nmt_frame_info, i);
        const struct nmt_module_info *module = nmt_process_module(info, frame->module_ref);
        g_autofree char *bare = frame->function ? nmt_symbol_bare_name(frame->function) : NULL;
        struct nmt_subject subject = {.texts = {[NMT_KEY_FUNCTION] = {bare, frame->function},
                                                [NMT_KEY_MODULE] = {module ? module->name : NULL,
                                                                    module ? module->path : NULL}}};

        frame->is_wrapper = nmt_rule_list_match(rules, &subject, true);
    }
}

static void move_stack(const uint32_t *positions, uint32_t *first, uint32_t *count)
{
    *count = positions[*first + *count] - positions[*first];
    *first = positions[*first];
}

struct nmt_process_info *nmt_naming_finish(struct nmt_unnamed process)
{
    struct nmt_process_info *info = process.info;
    g_autoptr(GArray) unnamed = process.frames;
    g_autoptr(GArray) stacks = info->stack_frames;
    g_autofree uint32_t *firsts = g_new(uint32_t, unnamed->len + 1);
    g_autofree uint32_t *positions = g_new(uint32_t, stacks->len + 1);

    firsts[0] = positions[0] = 0;
    for (guint i = 0; i < unnamed->len; i++) {
        const struct nmt_unnamed_frame *next = &g_array_index(unnamed, struct nmt_unnamed_frame, i);

        if (next->stored && !next->image)
            g_array_append_vals(info->frames, next->stored, 1);
        else
            (next->frame.managed ? add_managed : add_native)(info, next);
        firsts[i + 1] = info->frames->len;
    }
    if (!process.omits_warnings)
        warn_of_unread_debug_info(info, unnamed);
    if (process.rulebook)
        mark_wrappers(info, &process.rulebook->sets[NMT_USER_RULES]);
    info->stack_frames = g_array_sized_new(FALSE, TRUE, sizeof(uint32_t), stacks->len);
    for (guint i = 0; i < stacks->len; i++) {
        const uint32_t *first = &firsts[g_array_index(stacks, uint32_t, i)];

        for (uint32_t index = first[0]; index < first[1]; index++)
            g_array_append_val(info->stack_frames, index);
        positions[i + 1] = info->stack_frames->len;
    }
    for (guint i = 0; i < info->sites->len; i++) {
        struct nmt_site_info *site = &g_array_index(info->sites, struct nmt_site_info, i);

        move_stack(positions, &site->first_frame, &site->frame_count);
    }
    for (guint i = 0; i < info->timeline.events->len; i++) {
        struct nmt_timed_info *event =
            &g_array_index(info->timeline.events, struct nmt_timed_info, i);

        move_stack(positions, &event->first_frame, &event->frame_count);
    }
    return info;
}
