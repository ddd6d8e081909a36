/* Go's side of the runtime seam. */
#include "core/runtimes.h"
#include "runtime/go/callers.h"
#include "runtime/go/freeze.h"
#include "runtime/go/rows.h"
#include "runtime/go/section.h"
#include "runtime/go/sites.h"

struct go {
    struct nmt_image *image;
    const struct nmt_go_binary *binary;
    uint64_t bias;
    bool has_callers;
    uint64_t allocations_seen;
    struct nmt_go_history *history;
    struct nmt_go_stacks *stacks;
    GStringChunk *texts;
};

extern const struct nmt_runtime nmt_go_runtime;

static struct go *go_of(const struct nmt_process *process)
{
    return nmt_runtime_state(process, &nmt_go_runtime);
}

static void prepare(struct nmt_image *image)
{
    nmt_go_binary_of(image);
}

static const GArray *burst_points(struct nmt_image *image)
{
    return nmt_go_binary_of(image) ? nmt_go_binary_of(image)->burst_points : NULL;
}

static struct go *create(struct nmt_process *process, struct nmt_image *image, uint64_t bias)
{
    struct go *go = g_new(struct go, 1);

    *go = (struct go){nmt_image_ref(image),
                      nmt_go_binary_of(image),
                      bias,
                      .history = nmt_go_history_new(),
                      .stacks = nmt_go_stacks_new(process),
                      .texts = g_string_chunk_new(256)};
    return go;
}

static void warn_of_binary(struct nmt_process *process, const struct go *go)
{
    const struct nmt_go_binary *binary = go->binary;
    const char *name = go->image->name;

    if (!binary->layout)
        nmt_process_warn(process,
                         "%s is a Go program of %s, and nmtrace knows 1.%d to 1.%d. Its heap shows "
                         "only as mappings, and C code has no Go callers; --level pages names who "
                         "touches the heap",
                         name, *binary->version ? binary->version : "an unknown release",
                         NMT_GO_OLDEST_RELEASE, NMT_GO_NEWEST_RELEASE);
    else if (!binary->table)
        nmt_process_warn(
            process,
            "%s is a Go program whose table of functions is missing or damaged, so its "
            "heap shows only as mappings, and its frames may stay addresses",
            name);
    else if (!nmt_go_binary_has_heap(binary))
        nmt_process_warn(
            process,
            "%s is a Go program whose runtime was built in an unusual way, so its heap "
            "shows only as mappings",
            name);
    if (binary->layout && binary->table && !go->has_callers &&
        nmt_context_measures(process->context, NMT_FIGURE_SITES))
        nmt_process_warn(process, "C code that %s calls has no Go callers, as %s", name,
                         process->resolver->interleaver
                             ? "the frames of another runtime are shown"
                             : "the place of its threads' goroutines was not found");
}

static void *detect(struct nmt_process *process, const struct nmt_module *module)
{
    if (!nmt_go_binary_of(module->image))
        return NULL;
    struct go *go = create(process, module->image, module->bias);
    go->has_callers = nmt_go_callers_begin(process, go->binary, go->bias, false);
    warn_of_binary(process, go);
    return go;
}

static void *inherit(struct nmt_process *child, const void *parent_state)
{
    const struct go *parent = parent_state;
    struct go *go = create(child, parent->image, parent->bias);

    go->has_callers =
        parent->has_callers && nmt_go_callers_begin(child, go->binary, go->bias, true);
    return go;
}

static void free_state(void *state)
{
    struct go *go = state;

    g_string_chunk_free(go->texts);
    nmt_go_stacks_free(go->stacks);
    nmt_go_history_free(go->history);
    nmt_image_unref(go->image);
    g_free(go);
}

/* Another runtime in the process may have such probes too. */
static void take_event(struct nmt_process *process, const struct nmt_event *event, size_t size)
{
    struct go *go = go_of(process);

    if (event->type != NMT_EVENT_NOTE || !go->binary->table ||
        !nmt_go_table_at(go->binary->table, event->caller - go->bias))
        return;
    go->allocations_seen++;
    nmt_go_samples_add(go->history->samples, event->address, event->time,
                       nmt_process_stack(process, event, size), false);
}

static void note_touch(struct nmt_process *process, const struct nmt_event *event, uint32_t stack)
{
    if (process->shares)
        nmt_go_samples_add(go_of(process)->history->samples, event->address, event->time, stack,
                           true);
}

static uint32_t place_mapping(struct nmt_process *process, const struct nmt_event *event,
                              uint32_t site)
{
    return nmt_go_binary_has_heap(go_of(process)->binary) ? nmt_go_rows_place(process, event, site)
                                                          : site;
}

static bool owns_site(const struct nmt_process *process, uint32_t site)
{
    return nmt_account_site(process->account, site)->key.category ==
           nmt_go_row(process, NMT_GO_HEAP_ROW);
}

static void finish_study(struct nmt_study *study, struct nmt_process *process)
{
    struct nmt_go_look *look = (struct nmt_go_look *)study;

    if (look->heap)
        nmt_go_rows_share(process, look->heap);
    nmt_go_history_add(go_of(process)->history, look);
}

static struct nmt_study *study(struct nmt_process *process, bool is_for_census)
{
    const struct go *go = go_of(process);

    if (!nmt_go_binary_has_heap(go->binary))
        return NULL;
    struct nmt_go_look *look = nmt_go_look_new(
        go->image, go->bias, is_for_census && nmt_go_history_needs_marks(go->history));
    look->study.finish = finish_study;
    return &look->study;
}

static void list_sites(struct nmt_process *process, GArray *sites)
{
    const struct go *go = go_of(process);

    if (go->history->time)
        nmt_go_sites_list(go->history, go->stacks,
                          (struct nmt_go_rows){nmt_go_row(process, NMT_GO_HEAP_ROW),
                                               nmt_go_row(process, NMT_GO_STACKS_ROW)},
                          go->texts, sites);
}

static void freeze(struct nmt_process *process, G_GNUC_UNUSED const struct nmt_ledger *ledger,
                   struct nmt_process_info *info)
{
    const struct go *go = go_of(process);

    info->sampling.samples += go->allocations_seen;
    nmt_go_freeze(go->binary, go->history, info);
}

const struct nmt_runtime nmt_go_runtime = {.prepare = prepare,
                                           .burst_points = burst_points,
                                           .detect = detect,
                                           .inherit = inherit,
                                           .free = free_state,
                                           .take_event = take_event,
                                           .note_touch = note_touch,
                                           .place_mapping = place_mapping,
                                           .owns_site = owns_site,
                                           .calls_c_on_thread_stack = true,
                                           .study = study,
                                           .list_sites = list_sites,
                                           .freeze = freeze,
                                           .section = NMT_GO_SECTION,
                                           .presenter = &nmt_go_presenter,
                                           .adviser = &nmt_go_adviser};
