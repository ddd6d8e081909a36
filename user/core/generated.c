#include "core/generated.h"

struct stepper {
    struct nmt_stepper stepper;
    struct nmt_frames *frames;
    struct nmt_perf_writer writer;
    struct nmt_unwind_rule rule;
    bool may_be_remembered;
    GHashTable *names; /* struct nmt_perf_names, by their process's code map */
    uint64_t time;
    const struct nmt_frame *unnamed;
};

static void begin(struct nmt_stepper *base, uint64_t time)
{
    ((struct stepper *)base)->time = time;
}

static bool step(struct nmt_stepper *base, struct nmt_unwinder *unwinder, uint64_t ip,
                 bool after_call, struct nmt_step *result)
{
    if (nmt_module_is_generated(nmt_code_map_at(unwinder->code, ip - after_call)))
        result->rule = &((struct stepper *)base)->rule;
    return true;
}

/* The frame that a remembered one was named for. */
static const struct nmt_frame *native_frame(const struct stepper *stepper, const GArray *code,
                                            const struct nmt_frame *named)
{
    bool after_call = named->managed->offset;

    return nmt_frames_frame(stepper->frames, nmt_code_map_at(code, named->address - after_call),
                            named->address, after_call);
}

static bool may_be_generated(const struct stepper *stepper, const struct nmt_module *module)
{
    return module && module->image ? module->image == stepper->writer.host
                                   : nmt_module_is_generated(module);
}

static struct nmt_step rename_frame(struct nmt_stepper *base, const GArray *code,
                                    const struct nmt_frame *frame)
{
    struct stepper *stepper = (struct stepper *)base;
    bool is_named =
        frame->managed && g_str_equal(frame->module->path, stepper->writer.dialect->module);
    struct nmt_step named = {0};

    /* It comes again with the frame that it is inlined in. */
    if (is_named && frame->is_inlined)
        return named;
    const struct nmt_frame *native = is_named ? native_frame(stepper, code, frame) : frame;
    struct nmt_perf_names *names = may_be_generated(stepper, native->module)
                                       ? g_hash_table_lookup(stepper->names, code)
                                       : NULL;

    if (names)
        named = nmt_perf_names_of(names, native, stepper->time);
    stepper->unnamed = native;
    return named.count ? named : (struct nmt_step){.frames = &stepper->unnamed, .count = 1};
}

static bool may_be_remembered(const struct nmt_stepper *base)
{
    return ((const struct stepper *)base)->may_be_remembered;
}

static void forget_frames(struct nmt_stepper *base)
{
    GHashTableIter iterator;

    g_hash_table_iter_init(&iterator, ((struct stepper *)base)->names);
    for (void *names; g_hash_table_iter_next(&iterator, NULL, &names);)
        nmt_perf_names_forget_frames(names);
}

static void free_stepper(struct nmt_stepper *base)
{
    struct stepper *stepper = (struct stepper *)base;

    g_hash_table_unref(stepper->names);
    nmt_image_unref(stepper->writer.host);
    g_free(stepper);
}

/* NULL if there is none yet, or if a runtime has its own. */
static struct stepper *stepper_of(const struct nmt_process *process)
{
    struct nmt_stepper *base = process->resolver->stepper;

    return base && base->step == step ? (struct stepper *)base : NULL;
}

static struct nmt_stepper *new_stepper(const struct nmt_process *process)
{
    const struct nmt_context *context = process->context;
    struct stepper *stepper = g_new(struct stepper, 1);

    /* Without frames a remembered stack cannot be renamed, and the user's rules go by names. */
    *stepper = (struct stepper){
        .stepper = {begin, step, may_be_remembered, forget_frames, free_stepper, rename_frame},
        .frames = process->resolver->frames,
        .rule = nmt_frame_pointer_rule(),
        .may_be_remembered = nmt_context_measures(context, NMT_FIGURE_SITES) ||
                             !context->options.rules || !context->options.rules->len,
        .names = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)nmt_perf_names_free)};
    return &stepper->stepper;
}

void nmt_generated_begin(struct nmt_process *process, const struct nmt_perf_dialect *dialect,
                         struct nmt_image *host)
{
    if (!process->resolver->stepper)
        process->resolver->stepper = new_stepper(process);
    struct stepper *stepper = stepper_of(process);

    /* Other code may have been generated before the runtime was loaded. */
    if (stepper && !stepper->writer.host)
        stepper->writer = (struct nmt_perf_writer){dialect, host ? nmt_image_ref(host) : NULL};
}

struct nmt_perf_names *nmt_generated_names(struct nmt_process *process)
{
    struct stepper *stepper = stepper_of(process);

    if (stepper && !g_hash_table_contains(stepper->names, process->code))
        g_hash_table_insert(stepper->names, process->code,
                            nmt_perf_names_new(process, &stepper->writer));
    return stepper ? g_hash_table_lookup(stepper->names, process->code) : NULL;
}

void nmt_generated_leave(const struct nmt_process *process)
{
    if (stepper_of(process))
        g_hash_table_remove(stepper_of(process)->names, process->code);
}

struct nmt_perf_map *nmt_generated_load(const struct nmt_handle *handle, const GArray *vmas)
{
    bool has_code = false;

    for (guint i = 0; i < vmas->len; i++) {
        const struct nmt_vma *vma = &g_array_index(vmas, struct nmt_vma, i);

        has_code |= vma->prot & PROT_EXEC && nmt_path_may_be_generated(vma->path);
    }
    int fd =
        has_code && handle->type->open_perf_map ? handle->type->open_perf_map(handle, 0, NULL) : -1;
    if (fd < 0)
        return NULL;
    struct nmt_perf_map *map = nmt_perf_map_new(fd);
    nmt_perf_map_read(map, NMT_PERF_MAX_BYTES);
    return map;
}

void nmt_generated_adopt(struct nmt_process *process, struct nmt_perf_map *map)
{
    struct nmt_perf_names *names = map ? nmt_generated_names(process) : NULL;

    if (names)
        nmt_perf_names_adopt(names, map);
    else
        nmt_perf_map_free(map);
}
