#include "unwind/frames.h"

#include <inttypes.h>
#include <string.h>

#include "base/arithmetic.h"

/* Where a thread or coroutine begins, although the CFI does not say so. */
static const char *const entry_points[] = {"_start", "__start_context", NULL};

static guint hash_frame(const void *frame)
{
    return (guint)nmt_hash_word(((const struct nmt_frame *)frame)->address);
}

static gboolean same_frame(const void *one, const void *other)
{
    const struct nmt_frame *a = one;
    const struct nmt_frame *b = other;

    if (a->address != b->address || a->module != b->module || a->after_call != b->after_call)
        return false;
    /* An unloaded method leaves its addresses to another. Such frames have their own module. */
    return !a->managed ||
           (a->is_inlined == b->is_inlined && a->managed->offset == b->managed->offset &&
            a->managed->line == b->managed->line &&
            g_str_equal(a->managed->function, b->managed->function) &&
            g_strcmp0(a->managed->file, b->managed->file) == 0);
}

void nmt_managed_position_clear(struct nmt_managed_position *position)
{
    g_clear_pointer(&position->function, g_free);
    g_clear_pointer(&position->file, g_free);
}

static void free_frame(void *data)
{
    struct nmt_frame *frame = data;

    if (frame->managed)
        nmt_managed_position_clear(frame->managed);
    g_free(frame->managed);
    g_free(frame->saved);
    g_free(frame);
}

static void free_module(void *data)
{
    struct nmt_module *module = data;

    nmt_image_unref(module->image);
    g_free(module->path);
    g_free(module->mapped_path);
    g_free(module->name);
    g_free(module->build_id);
    g_free(module->identity);
    g_ptr_array_unref(module->kept_frames);
    g_clear_pointer(&module->saved_texts, g_string_chunk_free);
    g_free(module);
}

struct nmt_frames *nmt_frames_new(bool frame_pointers)
{
    struct nmt_frames *frames = g_new(struct nmt_frames, 1);

    *frames = (struct nmt_frames){
        .modules = g_ptr_array_new_with_free_func(free_module),
        .modules_by_identity = g_hash_table_new(g_str_hash, g_str_equal),
        .open_modules = g_ptr_array_new(),
        .code_maps = g_hash_table_new(NULL, NULL),
        .frames = g_ptr_array_new(),
        .spare_ids = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .known = g_hash_table_new_full(hash_frame, same_frame, free_frame, NULL),
        .awaited_lines = g_ptr_array_new_with_free_func((GDestroyNotify)nmt_image_unref),
        .loose = g_ptr_array_new(),
        .frame_pointers = frame_pointers};
    return frames;
}

void nmt_frames_free(struct nmt_frames *frames)
{
    g_ptr_array_unref(frames->awaited_lines);
    g_ptr_array_unref(frames->loose);
    g_hash_table_unref(frames->known);
    g_array_unref(frames->spare_ids);
    g_ptr_array_unref(frames->frames);
    g_hash_table_unref(frames->code_maps);
    g_ptr_array_unref(frames->open_modules);
    g_hash_table_unref(frames->modules_by_identity);
    g_ptr_array_unref(frames->modules);
    g_free(frames);
}

const struct nmt_module *nmt_frames_module(struct nmt_frames *frames, struct nmt_image *image,
                                           const char *path, uint64_t bias)
{
    const char *build_id = image ? image->file->build_id : NULL;
    g_autofree char *file = image ? nmt_image_identity(&image->file->status) : g_strdup("");
    g_autofree char *full_path = image ? nmt_elf_file_full_path(image->file, path) : g_strdup(path);
    g_autofree char *identity =
        g_strdup_printf("%" PRIx64 "/%s/%s/%s", bias, file, build_id ? build_id : "", full_path);
    struct nmt_module *module = g_hash_table_lookup(frames->modules_by_identity, identity);

    if (!module) {
        module = g_new(struct nmt_module, 1);
        *module = (struct nmt_module){.bias = bias,
                                      .path = g_strdup(full_path),
                                      .mapped_path = g_strdup(path),
                                      .name = image && g_str_equal(image->path, full_path)
                                                  ? g_strdup(image->name)
                                                  : g_path_get_basename(full_path),
                                      .build_id = g_strdup(build_id),
                                      .index = frames->modules->len,
                                      .identity = g_steal_pointer(&identity),
                                      .kept_frames = g_ptr_array_new()};
        g_ptr_array_add(frames->modules, module);
        g_hash_table_insert(frames->modules_by_identity, module->identity, module);
    }
    if (!module->is_open) {
        module->image = image ? nmt_image_ref(image) : NULL;
        module->is_open = true;
        g_ptr_array_add(frames->open_modules, module);
    }
    module->idle_sweeps = 0;
    return module;
}

static struct nmt_module *writable(const struct nmt_frames *frames, const struct nmt_module *module)
{
    return frames->modules->pdata[module->index];
}

static bool is_inside_segment(const struct nmt_module *module, uint64_t start, uint64_t end)
{
    const GArray *segments = module->image->file->segments;

    for (guint i = 0; i < segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(segments, GElf_Phdr, i);

        if (start - module->bias > segment->p_vaddr &&
            end - module->bias < segment->p_vaddr + segment->p_filesz)
            return true;
    }
    return false;
}

/* A loader maps whole segments, so one of the pieces of a loaded file has a segment's edge. */
void nmt_frames_note_mapping(struct nmt_frames *frames, const struct nmt_module *module,
                             uint64_t start, uint64_t end)
{
    struct nmt_module *own = writable(frames, module);

    own->is_excerpt = (own->is_excerpt || !own->has_been_mapped) && module->image &&
                      is_inside_segment(module, start, end);
    own->has_been_mapped = true;
}

void nmt_frames_remove_module(struct nmt_frames *frames, struct nmt_module *module)
{
    struct nmt_module *last = frames->modules->pdata[frames->modules->len - 1];

    last->index = module->index;
    g_hash_table_remove(frames->modules_by_identity, module->identity);
    g_ptr_array_remove_index_fast(frames->modules, module->index);
}

static const struct nmt_frame *add_frame(struct nmt_frames *frames, struct nmt_frame *frame)
{
    GArray *spare = frames->spare_ids;

    if (spare->len) {
        frame->id = g_array_index(spare, uint32_t, spare->len - 1);
        g_array_set_size(spare, spare->len - 1);
        frames->frames->pdata[frame->id] = frame;
    } else {
        frame->id = frames->frames->len;
        g_ptr_array_add(frames->frames, frame);
    }
    g_hash_table_add(frames->known, frame);
    g_ptr_array_add(frames->loose, frame);
    return frame;
}

void nmt_frames_keep(struct nmt_frames *frames, uint32_t id)
{
    struct nmt_frame *frame = frames->frames->pdata[id];

    if (frame->is_kept)
        return;
    frame->is_kept = true;
    frames->kept_count++;
    if (frame->module)
        g_ptr_array_add(frame->module->kept_frames, frame);
}

void nmt_frames_remove_frame(struct nmt_frames *frames, struct nmt_frame *frame)
{
    frames->frames->pdata[frame->id] = NULL;
    g_array_append_val(frames->spare_ids, frame->id);
    g_hash_table_remove(frames->known, frame);
}

unsigned nmt_frame_source_in(const struct nmt_frame *frame, struct nmt_image *image, uint64_t bias,
                             struct nmt_source_position positions[NMT_MAX_INLINE_DEPTH])
{
    if (frame->saved) {
        memcpy(positions, frame->saved->positions, frame->saved->count * sizeof(*positions));
        return frame->saved->count;
    }
    return image ? nmt_image_source_at(image, frame->address - frame->after_call - bias, positions)
                 : 0;
}

unsigned nmt_frame_source(const struct nmt_frame *frame,
                          struct nmt_source_position positions[NMT_MAX_INLINE_DEPTH])
{
    return frame->module
               ? nmt_frame_source_in(frame, frame->module->image, frame->module->bias, positions)
               : 0;
}

bool nmt_frame_is_one_of(const struct nmt_frame *frame, const char *const *names)
{
    size_t length = frame->symbol ? strcspn(frame->symbol->name, "@") : 0;

    for (; length && *names; names++)
        if (strncmp(*names, frame->symbol->name, length) == 0 && !(*names)[length])
            return true;
    return false;
}

static struct nmt_unwind_rule find_rule(const struct nmt_frames *frames,
                                        const struct nmt_frame *frame)
{
    struct nmt_image *image = frame->module ? frame->module->image : NULL;

    if (nmt_frame_is_one_of(frame, entry_points) ||
        (image && image->thread_entries && nmt_frame_is_one_of(frame, image->thread_entries)))
        return (struct nmt_unwind_rule){.kind = NMT_RULE_OUTERMOST};
    /* A system call's wrapper has no frame of its own, so following the frame pointer skips its
     * caller. */
    if (frames->frame_pointers && (frame->after_call || !image))
        return nmt_frame_pointer_rule();
    if (!image)
        return (struct nmt_unwind_rule){.kind = NMT_RULE_NONE};
    return nmt_image_unwind_rule(image, frame->address - frame->module->bias, frame->after_call);
}

const struct nmt_frame *nmt_frames_frame(struct nmt_frames *frames, const struct nmt_module *module,
                                         uint64_t address, bool after_call)
{
    struct nmt_frame key;

    key.address = address;
    key.module = module;
    key.after_call = after_call;
    key.managed = NULL;
    struct nmt_frame *frame = g_hash_table_lookup(frames->known, &key);
    if (frame)
        return frame;

    frame = g_new(struct nmt_frame, 1);
    *frame = (struct nmt_frame){.address = address, .module = module, .after_call = after_call};
    if (module && module->image)
        frame->symbol =
            nmt_symbols_function_at(module->image->symbols, nmt_frame_link_address(frame));
    frame->is_main = frame->symbol && g_str_equal(frame->symbol->name, "main");
    frame->rule = find_rule(frames, frame);
    frame->returns_from_signal =
        frame->rule.signal_frame ||
        (after_call && module && module->image &&
         nmt_image_returns_from_signal(module->image, address - module->bias));
    return add_frame(frames, frame);
}

static const struct nmt_frame *managed_frame(struct nmt_frames *frames,
                                             const struct nmt_module *module,
                                             const struct nmt_managed_position *position,
                                             bool is_inlined)
{
    struct nmt_managed_position copy = *position;
    struct nmt_frame key = {
        .address = position->address, .module = module, .is_inlined = is_inlined, .managed = &copy};
    struct nmt_frame *frame = g_hash_table_lookup(frames->known, &key);

    if (frame)
        return frame;
    copy.function = g_strdup(copy.function);
    copy.file = g_strdup(copy.file);
    key.managed = g_memdup2(&copy, sizeof(copy));
    writable(frames, module)->is_managed = true;
    return add_frame(frames, g_memdup2(&key, sizeof(key)));
}

const struct nmt_frame *nmt_frames_managed_frame(struct nmt_frames *frames,
                                                 const struct nmt_module *module,
                                                 const struct nmt_managed_position *position)
{
    return managed_frame(frames, module, position, false);
}

const struct nmt_frame *nmt_frames_inlined_frame(struct nmt_frames *frames,
                                                 const struct nmt_module *module,
                                                 const struct nmt_managed_position *position)
{
    return managed_frame(frames, module, position, true);
}
