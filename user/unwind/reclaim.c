#include "unwind/reclaim.h"

#define MAX_LOOSE_FRAMES 32768
#define CHANGES_PER_SWEEP 8
/* A module is often loaded again at once, and moved code is missing for a moment. */
#define SWEEPS_OF_GRACE 2

static bool is_stale(const struct nmt_module *module)
{
    return module && module->idle_sweeps >= SWEEPS_OF_GRACE;
}

static void drop_loose_frames(struct nmt_frames *frames, bool only_stale)
{
    guint left = 0;

    for (guint i = 0; i < frames->loose->len; i++) {
        struct nmt_frame *frame = frames->loose->pdata[i];

        if (frame->is_kept)
            continue;
        if (only_stale && !is_stale(frame->module))
            frames->loose->pdata[left++] = frame;
        else
            nmt_frames_remove_frame(frames, frame);
    }
    g_ptr_array_set_size(frames->loose, (gint)left);
}

bool nmt_reclaim_frames_is_due(const struct nmt_frames *frames)
{
    return g_hash_table_size(frames->known) - frames->kept_count > MAX_LOOSE_FRAMES;
}

void nmt_reclaim_frames(struct nmt_frames *frames)
{
    drop_loose_frames(frames, false);
}

static const char *save_text(struct nmt_module *module, const char *text)
{
    if (!module->saved_texts)
        module->saved_texts = g_string_chunk_new(128);
    return text ? g_string_chunk_insert_const(module->saved_texts, text) : NULL;
}

static void save_frame(struct nmt_module *module, struct nmt_frame *frame)
{
    struct nmt_source_position positions[NMT_MAX_INLINE_DEPTH];
    unsigned count = nmt_frame_source(frame, positions);
    struct nmt_saved_source *saved = g_malloc0(sizeof(*saved) + count * sizeof(*positions));

    for (; saved->count < count; saved->count++) {
        const struct nmt_source_position *position = &positions[saved->count];

        saved->positions[saved->count] = (struct nmt_source_position){
            save_text(module, position->function), save_text(module, position->file),
            save_text(module, position->directory), position->line};
    }
    saved->warning = save_text(module, nmt_image_debug_warning(module->image));
    if (frame->symbol) {
        saved->symbol = *frame->symbol;
        saved->symbol.name = save_text(module, frame->symbol->name);
        frame->symbol = &saved->symbol;
    }
    frame->saved = saved;
}

static void close_module(struct nmt_frames *frames, struct nmt_module *module)
{
    if (!module->kept_frames->len) {
        nmt_frames_remove_module(frames, module);
        return;
    }
    for (guint i = 0; module->image && i < module->kept_frames->len; i++)
        if (!((struct nmt_frame *)module->kept_frames->pdata[i])->saved)
            save_frame(module, module->kept_frames->pdata[i]);
    g_clear_pointer(&module->image, nmt_image_unref);
    module->is_open = false;
}

static bool awaits_lines(struct nmt_frames *frames, const struct nmt_module *module)
{
    if (!module->kept_frames->len || !module->image || nmt_image_lines_are_loaded(module->image))
        return false;
    if (module->idle_sweeps == SWEEPS_OF_GRACE)
        g_ptr_array_add(frames->awaited_lines, nmt_image_ref(module->image));
    return true;
}

static void mark_loaded(void *key, G_GNUC_UNUSED void *value, void *data)
{
    const GArray *code = key;
    const GPtrArray *modules = data;

    for (guint i = 0; i < code->len; i++) {
        struct nmt_module *module =
            modules->pdata[g_array_index(code, struct nmt_code_range, i).module->index];

        module->idle_sweeps = 0;
    }
}

void nmt_reclaim_modules(struct nmt_frames *frames, const struct nmt_module *spared)
{
    GPtrArray *open = frames->open_modules;
    guint left = 0;

    /* A sweep reads the map of every process, so a large family has fewer of them. */
    if (++frames->code_changes < MAX(CHANGES_PER_SWEEP, g_hash_table_size(frames->code_maps) / 8))
        return;
    frames->code_changes = 0;
    for (guint i = 0; i < open->len; i++) {
        struct nmt_module *module = open->pdata[i];

        module->idle_sweeps = module == spared || module->is_managed ? 0 : module->idle_sweeps + 1;
    }
    g_hash_table_foreach(frames->code_maps, mark_loaded, frames->modules);
    drop_loose_frames(frames, true);
    for (guint i = 0; i < open->len; i++) {
        if (is_stale(open->pdata[i]) && !awaits_lines(frames, open->pdata[i]))
            close_module(frames, open->pdata[i]);
        else
            open->pdata[left++] = open->pdata[i];
    }
    g_ptr_array_set_size(open, (gint)left);
}
