#include "unwind/frames.h"

#include <string.h>

#include "base/arithmetic.h"

/* Where a thread or coroutine begins, although the CFI does not say so. */
static const char *const entry_points[] = {"_start",
                                           "__start_context",
                                           "runtime.goexit.abi0",
                                           "runtime.goexit",
                                           "runtime.mstart.abi0",
                                           "runtime.rt0_go.abi0",
                                           NULL};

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
    /* An unloaded method leaves its addresses to another. Java frames have their own module. */
    return !a->java || (a->java->bci == b->java->bci && a->java->line == b->java->line &&
                        g_str_equal(a->java->function, b->java->function) &&
                        g_strcmp0(a->java->file, b->java->file) == 0);
}

static void free_frame(void *data)
{
    struct nmt_frame *frame = data;

    if (frame->java)
        nmt_hotspot_position_clear(frame->java);
    g_free(frame->java);
    g_free(frame);
}

static void free_module(void *data)
{
    struct nmt_module *module = data;

    nmt_image_unref(module->image);
    g_free(module->path);
    g_free(module->name);
    g_free(module);
}

struct nmt_frames *nmt_frames_new(bool frame_pointers)
{
    struct nmt_frames *frames = g_new(struct nmt_frames, 1);

    *frames = (struct nmt_frames){g_ptr_array_new_with_free_func(free_module),
                                  g_ptr_array_new_with_free_func(free_frame),
                                  g_hash_table_new(hash_frame, same_frame), frame_pointers};
    return frames;
}

void nmt_frames_free(struct nmt_frames *frames)
{
    g_hash_table_unref(frames->known);
    g_ptr_array_unref(frames->frames);
    g_ptr_array_unref(frames->modules);
    g_free(frames);
}

const struct nmt_module *nmt_frames_module(struct nmt_frames *frames, struct nmt_image *image,
                                           const char *path, uint64_t bias)
{
    for (guint i = 0; i < frames->modules->len; i++) {
        const struct nmt_module *module = frames->modules->pdata[i];

        if (module->bias == bias && module->image == image &&
            (image || g_str_equal(module->path, path)))
            return module;
    }
    struct nmt_module *module = g_new(struct nmt_module, 1);
    *module = (struct nmt_module){.image = image ? nmt_image_ref(image) : NULL,
                                  .bias = bias,
                                  .path = g_strdup(path),
                                  .name = image && g_str_equal(image->path, path)
                                              ? g_strdup(image->name)
                                              : g_path_get_basename(path),
                                  .index = frames->modules->len};
    g_ptr_array_add(frames->modules, module);
    return module;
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

    if (nmt_frame_is_one_of(frame, entry_points))
        return (struct nmt_unwind_rule){.kind = NMT_RULE_OUTERMOST};
    /* A system call's wrapper has no frame of its own, so rbp would skip its caller. */
    if (frames->frame_pointers && (frame->after_call || !image))
        return nmt_cfi_frame_pointer_rule();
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
    key.java = NULL;
    struct nmt_frame *frame = g_hash_table_lookup(frames->known, &key);
    if (frame)
        return frame;

    frame = g_new(struct nmt_frame, 1);
    *frame = (struct nmt_frame){
        .address = address, .module = module, .after_call = after_call, .id = frames->frames->len};
    if (module && module->image)
        frame->symbol = nmt_symbols_at(module->image->symbols, nmt_frame_link_address(frame));
    frame->is_main = frame->symbol && g_str_equal(frame->symbol->name, "main");
    frame->rule = find_rule(frames, frame);
    g_ptr_array_add(frames->frames, frame);
    g_hash_table_add(frames->known, frame);
    return frame;
}

const struct nmt_frame *nmt_frames_java_frame(struct nmt_frames *frames,
                                              const struct nmt_module *module,
                                              const struct nmt_hotspot_position *position)
{
    struct nmt_hotspot_position copy = *position;
    struct nmt_frame key = {
        .address = position->address, .module = module, .id = frames->frames->len, .java = &copy};
    struct nmt_frame *frame = g_hash_table_lookup(frames->known, &key);

    if (frame)
        return frame;
    copy.function = g_strdup(copy.function);
    copy.file = g_strdup(copy.file);
    key.java = g_memdup2(&copy, sizeof(copy));
    frame = g_memdup2(&key, sizeof(key));
    g_ptr_array_add(frames->frames, frame);
    g_hash_table_add(frames->known, frame);
    return frame;
}
