/* CPython's side of the runtime seam. */
#include <sys/mman.h>

#include "core/runtimes.h"
#include "runtime/cpython/adviser.h"
#include "runtime/cpython/binary.h"
#include "runtime/cpython/births.h"
#include "runtime/cpython/frames.h"
#include "runtime/cpython/language.h"

#define SMALL_ARENA_BYTES (256 * NMT_KIB)

extern const struct nmt_runtime nmt_cpython_runtime;

struct python {
    struct nmt_python_binary binary;
    const struct nmt_module *module; /* only to compare with */
    struct nmt_image *image;
    struct nmt_walker walker;
    struct nmt_python_frames *frames; /* the resolver's; NULL if there are to be none */
    unsigned resets;                  /* of those, when the walker was last set */
    uint64_t probed_since;            /* for the end of code objects; 0 if it is not */
    bool has_birth_points;
    bool has_arenas; /* that were mapped during the trace */
};

static struct python *python_of(const struct nmt_process *process)
{
    return nmt_runtime_state(process, &nmt_cpython_runtime);
}

static void prepare(struct nmt_image *image)
{
    nmt_python_binary_of(image);
}

static void *list_entry_points(G_GNUC_UNUSED struct nmt_image *image, const void *binary)
{
    struct nmt_entry_point point = {&((const struct nmt_python_binary *)binary)->code_destructor,
                                    {.action = NMT_PROBE_CODE_ENDS}};

    return g_array_append_val(g_array_new(FALSE, FALSE, sizeof(point)), point);
}

static const GArray *entry_points(struct nmt_image *image)
{
    const struct nmt_python_binary *binary = nmt_python_binary_of(image);

    return binary && !binary->obstacle && binary->code_destructor.address
               ? nmt_image_derive(image, "cpython entry points", list_entry_points, binary,
                                  (GDestroyNotify)g_array_unref)
               : NULL;
}

static void set_walker(const struct nmt_process *process, struct python *python)
{
    python->resets = nmt_python_frames_resets(python->frames);
    /* Odd, and far from any that a thread remembers. */
    python->walker.code_epoch = python->probed_since ? g_random_int() | 1 : 0;
    nmt_memo_set_walker(process->context->memo, process->pid, python->walker);
}

static void *detect(struct nmt_process *process, const struct nmt_module *module)
{
    const struct nmt_python_binary *binary = nmt_python_binary_of(module->image);
    struct nmt_resolver *resolver = process->resolver;

    if (!binary)
        return NULL;
    struct python *python = g_new(struct python, 1);
    *python = (struct python){.binary = *binary,
                              .module = module,
                              .image = nmt_image_ref(module->image),
                              .walker = {.kind = NMT_WALKER_INTERPRETER,
                                         .most_frames = (uint16_t)process->context->options.depth,
                                         .interpreter = binary->layout.walk},
                              .has_birth_points = process->samples && !binary->obstacle &&
                                                  nmt_python_birth_points(module->image)->len};
    python->walker.interpreter.interpreters += module->bias;
    if (binary->obstacle) {
        nmt_process_warn(process,
                         "%s is Python%s%s, but %s, so it is traced as any other native code: "
                         "Python's frames, types and variables are missing",
                         module->name, *binary->version ? " " : "", binary->version,
                         binary->obstacle);
    } else if (resolver->interleaver) {
        nmt_process_warn(process,
                         "Python's frames are missing, as those of another runtime are shown");
    } else {
        python->frames = nmt_python_frames_new(resolver->frames, &binary->layout);
        resolver->interleaver = nmt_python_frames_interleaver(python->frames);
        set_walker(process, python);
    }
    return python;
}

/* BPF has copied the walker, unless the parent got its own only after the fork. */
static void *inherit(struct nmt_process *child, const void *parent_state)
{
    struct python *python = g_memdup2(parent_state, sizeof(*python));

    nmt_image_ref(python->image);
    python->probed_since = 0;
    if (python->frames)
        set_walker(child, python);
    return python;
}

static void free_state(void *state)
{
    nmt_image_unref(((struct python *)state)->image);
    g_free(state);
}

static void probes_changed(struct nmt_process *process, const struct nmt_image *image,
                           uint64_t since)
{
    struct python *python = python_of(process);

    if (python->frames && nmt_image_is_same_file(image, python->image) &&
        since != python->probed_since && python->binary.code_destructor.address) {
        python->probed_since = since;
        set_walker(process, python);
    }
}

static void note_birth(struct nmt_process *process, const struct nmt_event *event, size_t size)
{
    struct nmt_site_key key = {nmt_process_stack(process, event, size), NMT_CATEGORY_HEAP,
                               NMT_SITE_MALLOC, NMT_ORIGIN_BUILTIN};

    nmt_samples_add_birth(process->samples, event->address, event->time,
                          nmt_account_site_id(process->account, key));
}

static void take_event(struct nmt_process *process, const struct nmt_event *event, size_t size)
{
    struct python *python = python_of(process);

    if (event->type == NMT_EVENT_NOTE && process->samples && event->address &&
        nmt_code_map_at(process->code, event->caller) == python->module)
        note_birth(process, event, size);
    if (event->type != NMT_EVENT_CODE || !python->frames || size < sizeof(*event))
        return;
    nmt_python_frames_learn(python->frames, event, size);
    if (python->resets != nmt_python_frames_resets(python->frames))
        set_walker(process, python);
}

/* Level summary keeps no frames, but only whose they were. */
static bool is_called_by_interpreter(struct nmt_process *process, uint32_t stack)
{
    struct nmt_resolver *resolver = process->resolver;
    const struct nmt_stack *frames = nmt_stacks_get(resolver->stacks, stack);

    return frames->depth ? nmt_resolver_owner(resolver, frames) == python_of(process)->module
                         : g_str_equal(nmt_classifier_category_name(
                                           resolver->classifier,
                                           nmt_resolver_verdict(resolver, stack).owner_category),
                                       "Python");
}

/* An arena serves all small objects, and not only those of whoever found the last one full. */
static uint32_t place_mapping(struct nmt_process *process, const struct nmt_event *event,
                              uint32_t site)
{
    const struct nmt_python_binary *binary = &python_of(process)->binary;
    bool is_arena =
        !binary->obstacle && event->type == NMT_EVENT_MMAP &&
        event->size == (binary->layout.minor < 10 ? SMALL_ARENA_BYTES : NMT_MIB) &&
        event->map_flags == (MAP_PRIVATE | MAP_ANONYMOUS) &&
        is_called_by_interpreter(process, nmt_account_site(process->account, site)->key.stack);

    python_of(process)->has_arenas |= is_arena;
    return is_arena ? nmt_account_site_id(process->account,
                                          (struct nmt_site_key){NMT_NO_STACK, NMT_CATEGORY_HEAP,
                                                                NMT_SITE_MMAP, NMT_ORIGIN_RUNTIME})
                    : site;
}

static void freeze(struct nmt_process *process, G_GNUC_UNUSED const struct nmt_ledger *ledger,
                   struct nmt_process_info *info)
{
    const struct python *python = python_of(process);

    if (python->binary.obstacle)
        return;
    nmt_process_add_section(info, NMT_PYTHON_SECTION, python->binary.version);
    if (python->frames && nmt_python_frames_lack_names(python->frames))
        nmt_process_info_warn(
            info,
            "some of Python's frames are only addresses, as their names could not be read in time");
    if (python->has_arenas && nmt_context_measures(process->context, NMT_FIGURE_BLOCKS))
        nmt_process_info_warn(
            info, "Python's objects of up to 512 bytes do not pass through malloc, so they count "
                  "as Heap and have no sites; 'nmtrace explain' names their lines");
    if (process->samples && !python->has_birth_points)
        nmt_process_info_warn(info, "no place to probe for new objects was found in this build of "
                                    "Python, so those of up to 512 bytes have no sites");
}

const struct nmt_runtime nmt_cpython_runtime = {.prepare = prepare,
                                                .entry_points = entry_points,
                                                .burst_points = nmt_python_birth_points,
                                                .detect = detect,
                                                .inherit = inherit,
                                                .free = free_state,
                                                .probes_changed = probes_changed,
                                                .take_event = take_event,
                                                .place_mapping = place_mapping,
                                                .freeze = freeze,
                                                .language = &nmt_python_language,
                                                .section = NMT_PYTHON_SECTION,
                                                .adviser = &nmt_python_adviser};
