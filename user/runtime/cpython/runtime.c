/* CPython's side of the runtime seam. */
#include <sys/mman.h>

#include "core/runtimes.h"
#include "runtime/cpython/binary.h"
#include "runtime/cpython/frames.h"

#define SECTION "cpython"

extern const struct nmt_runtime nmt_cpython_runtime;

struct python {
    struct nmt_python_binary binary;
    const struct nmt_image *image; /* only to compare with */
    struct nmt_walker walker;
    struct nmt_python_frames *frames; /* the resolver's; NULL if there are to be none */
    unsigned resets;                  /* of those, when the walker was last set */
};

static struct python *python_of(const struct nmt_process *process)
{
    return nmt_runtime_state(process, &nmt_cpython_runtime);
}

static void prepare(struct nmt_image *image)
{
    nmt_python_binary_of(image);
}

static void set_walker(const struct nmt_process *process, struct python *python)
{
    python->resets = nmt_python_frames_resets(python->frames);
    nmt_memo_set_walker(process->context->memo, process->pid, python->walker);
}

static void *detect(struct nmt_process *process, const struct nmt_module *module)
{
    const struct nmt_python_binary *binary = nmt_python_binary_of(module->image);
    struct nmt_resolver *resolver = process->resolver;

    if (!binary)
        return NULL;
    struct python *python = g_new(struct python, 1);
    *python = (struct python){*binary,
                              module->image,
                              {.kind = NMT_WALKER_INTERPRETER,
                               .most_frames = (uint16_t)process->context->options.depth,
                               .interpreter = binary->layout.walk},
                              NULL,
                              0};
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

    if (python->frames)
        set_walker(child, python);
    return python;
}

static void take_event(struct nmt_process *process, const struct nmt_event *event, size_t size)
{
    struct python *python = python_of(process);

    if (event->type != NMT_EVENT_CODE || !python->frames || size < sizeof(*event))
        return;
    nmt_python_frames_learn(python->frames, event, size);
    if (python->resets != nmt_python_frames_resets(python->frames))
        set_walker(process, python);
}

const struct nmt_runtime nmt_cpython_runtime = {.prepare = prepare,
                                                .detect = detect,
                                                .inherit = inherit,
                                                .free = g_free,
                                                .take_event = take_event};
