#include "core/generated.h"

#include <errno.h>

/* So much takes the thread that owns the tables about 20 ms. */
#define MOST_READ_AT_ONCE (2 * NMT_MIB)
#define FIRST_PAUSE (20 * NMT_MILLISECOND)
#define MOST_ENTRIES_SEARCHED 8192
#define SEARCH_PAUSE_FACTOR 500
#define LONGEST_PAUSE (5 * NMT_SECOND)

/* It is counted, as a runtime that is loaded later may put its own stepper in its place. */
struct stepper {
    struct nmt_stepper stepper;
    struct nmt_frames *frames;
    const struct nmt_perf_dialect *dialect;
    struct nmt_image *host;
    struct nmt_unwind_rule rule;
    bool may_be_remembered;
    GHashTable *members; /* struct nmt_generated, by its process's code map */
    uint64_t time;
};

struct nmt_generated {
    struct nmt_process *process;
    struct stepper *stepper;  /* NULL until it joins */
    struct nmt_perf_map *map; /* NULL until it is found */
    GError *absence;          /* why it was not */
    uint64_t next_search;
    uint64_t pause;
    uint64_t polled_for; /* the time of the last event that it was read for */
    GHashTable *named;   /* frames, by the address that was looked up; NULL for no name */
    uint64_t edition;    /* of the map's table, which those are from */
    uint64_t next_copy_search;
    bool copies_interpreter;
    bool has_met_code;
    bool has_met_interpreter;
};

static void search(struct nmt_generated *generated)
{
    const struct nmt_process *process = generated->process;
    const struct nmt_handle *handle = process->handle;

    if (!handle || !handle->type->open_perf_map || nmt_clock_now() < generated->next_search)
        return;
    g_autoptr(GError) error = NULL;
    int fd =
        handle->type->open_perf_map(handle, process->predates_trace ? 0 : process->began, &error);

    if (fd >= 0 || !generated->absence || error->code != ESRCH) {
        g_clear_error(&generated->absence);
        generated->absence = g_steal_pointer(&error);
    }
    if (fd >= 0)
        generated->map = nmt_perf_map_new(fd);
    generated->pause = CLAMP(2 * generated->pause, FIRST_PAUSE, LONGEST_PAUSE);
    generated->next_search = nmt_clock_now() + generated->pause;
}

void nmt_generated_poll(struct nmt_generated *generated)
{
    if (generated->map)
        nmt_perf_map_read(generated->map, MOST_READ_AT_ONCE);
}

/* The table that has all lines up to `time`, or NULL. */
static const struct nmt_perf_table *table_for(struct nmt_generated *generated, uint64_t time)
{
    if (time != generated->polled_for) {
        generated->polled_for = time;
        if (!generated->map)
            search(generated);
        if (generated->map && time > generated->map->complete_at)
            nmt_generated_poll(generated);
    }
    return generated->map && time <= generated->map->complete_at ? generated->map->table : NULL;
}

static const struct nmt_frame *make_frame(const struct stepper *stepper,
                                          const struct nmt_managed_position *position)
{
    return nmt_frames_managed_frame(
        stepper->frames, nmt_frames_module(stepper->frames, NULL, stepper->dialect->module, 0),
        position);
}

static bool has_interpreter_copy(const struct nmt_generated *generated)
{
    const struct nmt_perf_table *table = generated->map ? generated->map->table : NULL;
    const GArray *code = generated->process->code;
    unsigned seen = 0;

    for (guint i = 0; table && i < code->len; i++) {
        const struct nmt_code_range *range = &g_array_index(code, struct nmt_code_range, i);
        const struct nmt_perf_entry *entry = nmt_module_is_generated(range->module)
                                                 ? nmt_perf_table_from(table, range->start)
                                                 : NULL;

        for (; entry && entry->start < range->end && seen++ < MOST_ENTRIES_SEARCHED;
             entry = nmt_perf_table_from(table, entry->end))
            if (generated->stepper->dialect->is_interpreter_copy(entry->name))
                return true;
    }
    return false;
}

/* Where it may be running the user's code it stands for that, lest a caller get the blame. */
static const struct nmt_frame *interpreted_frame(struct nmt_generated *generated,
                                                 const struct nmt_frame *native)
{
    uint64_t now = generated->copies_interpreter ? 0 : nmt_clock_now();

    if (now > generated->next_copy_search) {
        generated->copies_interpreter = has_interpreter_copy(generated);
        generated->next_copy_search = now + (nmt_clock_now() - now) * SEARCH_PAUSE_FACTOR;
    }
    generated->has_met_interpreter = true;
    return make_frame(generated->stepper,
                      &(struct nmt_managed_position){.function = generated->copies_interpreter
                                                                     ? "<interpreter>"
                                                                     : NMT_INTERPRETED_FUNCTION,
                                                     .address = native->address,
                                                     .offset = native->after_call});
}

static bool is_interpreter(const struct stepper *stepper, const char *name)
{
    return stepper->dialect->is_interpreter && stepper->dialect->is_interpreter(name);
}

static const struct nmt_frame *frame_of(struct nmt_generated *generated,
                                        const struct nmt_frame *native)
{
    const struct stepper *stepper = generated->stepper;
    const struct nmt_perf_entry *entry =
        nmt_perf_map_at(generated->map, native->address - native->after_call, stepper->time);

    if (!entry)
        return NULL;
    if (is_interpreter(stepper, entry->name))
        return interpreted_frame(generated, native);
    struct nmt_managed_position position = {.address = native->address,
                                            .offset = (uint32_t)(native->address - entry->start)};
    stepper->dialect->parse(entry->name, &position);
    const struct nmt_frame *frame = make_frame(stepper, &position);
    nmt_managed_position_clear(&position);
    return frame;
}

/* NULL if the map has no certain name for it. */
static const struct nmt_frame *look_up(struct nmt_generated *generated,
                                       const struct nmt_frame *native)
{
    uint64_t time = generated->stepper->time;
    const struct nmt_perf_table *table = table_for(generated, time);
    void *key = GSIZE_TO_POINTER(2 * native->address + native->after_call);
    void *frame = NULL;

    if (!table)
        return NULL;
    if (time < table->changed_by)
        return frame_of(generated, native);
    if (generated->edition != table->edition)
        g_hash_table_remove_all(generated->named);
    generated->edition = table->edition;
    if (!g_hash_table_lookup_extended(generated->named, key, NULL, &frame))
        g_hash_table_insert(generated->named, key, frame = (void *)frame_of(generated, native));
    return frame;
}

static bool is_built_in(const struct stepper *stepper, const struct nmt_frame *frame)
{
    return stepper->host && frame->module && frame->module->image == stepper->host;
}

/* The frame that a remembered one was named for. */
static const struct nmt_frame *native_frame(const struct stepper *stepper, const GArray *code,
                                            const struct nmt_frame *named)
{
    bool after_call = named->managed->offset;

    return nmt_frames_frame(stepper->frames, nmt_code_map_at(code, named->address - after_call),
                            named->address, after_call);
}

static const struct nmt_frame *rename_frame(struct nmt_stepper *base, const GArray *code,
                                            const struct nmt_frame *frame)
{
    const struct stepper *stepper = (struct stepper *)base;

    if (frame->managed && !g_str_equal(frame->module->path, stepper->dialect->module))
        return frame;
    const struct nmt_frame *native = frame->managed ? native_frame(stepper, code, frame) : frame;
    if (!nmt_module_is_generated(native->module) && !is_built_in(stepper, native))
        return native;
    struct nmt_generated *generated = g_hash_table_lookup(stepper->members, code);
    if (!generated)
        return native;

    if (native->symbol && !is_interpreter(stepper, native->symbol->name))
        return native;
    generated->has_met_code = true;
    /* The warning depends on whether there is a map. */
    if (native->symbol) {
        table_for(generated, stepper->time);
        return interpreted_frame(generated, native);
    }
    const struct nmt_frame *named = look_up(generated, native);
    return named ? named : native;
}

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

static bool may_be_remembered(const struct nmt_stepper *base)
{
    return ((const struct stepper *)base)->may_be_remembered;
}

static void forget_frames(struct nmt_stepper *base)
{
    GHashTableIter iterator;

    g_hash_table_iter_init(&iterator, ((struct stepper *)base)->members);
    for (void *generated; g_hash_table_iter_next(&iterator, NULL, &generated);)
        g_hash_table_remove_all(((struct nmt_generated *)generated)->named);
}

static void clear_stepper(void *stepper)
{
    g_hash_table_unref(((struct stepper *)stepper)->members);
    nmt_image_unref(((struct stepper *)stepper)->host);
}

static void release_stepper(struct nmt_stepper *base)
{
    g_rc_box_release_full(base, clear_stepper);
}

static struct stepper *stepper_of(const struct nmt_process *process)
{
    struct nmt_stepper *base = process->resolver->stepper;

    return base && base->step == step ? (struct stepper *)base : NULL;
}

void nmt_generated_begin(struct nmt_process *process, const struct nmt_perf_dialect *dialect,
                         struct nmt_image *host)
{
    const struct nmt_context *context = process->context;
    struct stepper *stepper = stepper_of(process);

    /* Other code may have been generated before the runtime was loaded. */
    if (stepper && host && !stepper->host) {
        stepper->dialect = dialect;
        stepper->host = nmt_image_ref(host);
    }
    if (process->resolver->stepper)
        return;
    stepper = g_rc_box_new(struct stepper);
    /* Without frames a remembered stack cannot be renamed, and the user's rules go by names. */
    *stepper = (struct stepper){
        .stepper = {begin, step, may_be_remembered, forget_frames, release_stepper, rename_frame},
        .frames = process->resolver->frames,
        .dialect = dialect,
        .host = host ? nmt_image_ref(host) : NULL,
        .rule = nmt_frame_pointer_rule(),
        .may_be_remembered = nmt_context_measures(context, NMT_FIGURE_SITES) ||
                             !context->options.rules || !context->options.rules->len,
        .members = g_hash_table_new(NULL, NULL)};
    process->resolver->stepper = &stepper->stepper;
}

void nmt_generated_join(struct nmt_generated *generated)
{
    struct stepper *stepper = stepper_of(generated->process);

    if (generated->stepper || !stepper)
        return;
    generated->stepper = g_rc_box_acquire(stepper);
    g_hash_table_insert(stepper->members, generated->process->code, generated);
}

struct nmt_generated *nmt_generated_new(struct nmt_process *process)
{
    struct nmt_generated *generated = g_new(struct nmt_generated, 1);

    *generated = (struct nmt_generated){.process = process, .named = g_hash_table_new(NULL, NULL)};
    nmt_generated_join(generated);
    return generated;
}

void nmt_generated_free(struct nmt_generated *generated)
{
    if (generated->stepper) {
        g_hash_table_remove(generated->stepper->members, generated->process->code);
        release_stepper(&generated->stepper->stepper);
    }
    g_hash_table_unref(generated->named);
    g_clear_error(&generated->absence);
    nmt_perf_map_free(generated->map);
    g_free(generated);
}

void nmt_generated_warn(const struct nmt_generated *generated, struct nmt_process_info *info)
{
    const struct nmt_perf_map *map = generated->map;
    const GError *error = map ? map->refusal : generated->absence;

    if (!generated->has_met_code)
        return;
    const struct nmt_perf_dialect *dialect = generated->stepper->dialect;
    if (error && error->code == ENOENT)
        nmt_process_info_warn(
            info, "it writes no perf map, so the frames of its generated code have no names; %s",
            dialect->remedy);
    else if (error)
        nmt_process_info_warn(info,
                              "its perf map is not used, so the frames of its generated code have "
                              "no names: %s",
                              error->message);
    else if (generated->has_met_interpreter && !generated->copies_interpreter &&
             !has_interpreter_copy(generated))
        nmt_process_info_warn(info, "some functions that it interprets have no names; %s",
                              dialect->interpreter_remedy);
    if (map && map->was_cut)
        nmt_process_info_warn(info, "its perf map was cut short during the trace, so the code that "
                                    "is older than that has lost its names");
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
    const struct stepper *stepper = stepper_of(process);
    struct nmt_generated *generated =
        stepper ? g_hash_table_lookup(stepper->members, process->code) : NULL;

    if (generated && !generated->map)
        generated->map = map;
    else
        nmt_perf_map_free(map);
}
