#include "runtime/go/callers.h"

/* The walker's first frame is where the goroutine goes on, and its callers follow. */
enum {
    RESUMING,
    CALLER
};

struct callers {
    struct nmt_interleaver interleaver;
    struct nmt_frames *frames;
};

/* The first of the walker's frames that follow `last`. Others that switch stacks never return. */
static unsigned first_after(const struct nmt_frame *last)
{
    static const char *const switches[] = {"runtime.asmcgocall", "runtime.systemstack", NULL};
    static const char *const growth[] = {"runtime.morestack", NULL};

    if (!last->after_call)
        return UINT_MAX;
    return nmt_frame_is_one_of(last, switches) ? CALLER
           : nmt_frame_is_one_of(last, growth) ? RESUMING
                                               : UINT_MAX;
}

static bool merge(struct nmt_interleaver *interleaver, struct nmt_unwound *unwound,
                  struct nmt_managed_frames managed, const GArray *code)
{
    struct nmt_frames *frames = ((struct callers *)interleaver)->frames;
    unsigned last = 0;

    /* By frame pointer, the native walk runs on past the switch, through stale frames. */
    while (last < unwound->count && first_after(unwound->frames[last]) == UINT_MAX)
        last++;
    if (last == unwound->count)
        return true;
    unwound->count = last + 1;
    unwound->first = unwound->first > last ? 0 : unwound->first;
    unwound->end = NMT_END_NO_UNWIND_INFO;
    for (unsigned i = first_after(unwound->frames[last]); i < managed.count; i++) {
        uint64_t address = managed.frames[i].code;
        const struct nmt_module *module = nmt_code_map_at(code, address - 1);

        if (!module || !module->image || !module->image->code_table)
            break;
        const struct nmt_frame *frame = nmt_frames_frame(frames, module, address, true);
        if (unwound->count == NMT_MAX_UNWOUND) {
            unwound->end = NMT_END_DEPTH;
            break;
        }
        unwound->frames[unwound->count++] = frame;
        if (frame->rule.kind == NMT_RULE_OUTERMOST) {
            unwound->end = NMT_END_ENTRY;
            break;
        }
    }
    return true;
}

static void free_callers(struct nmt_interleaver *interleaver)
{
    g_free(interleaver);
}

bool nmt_go_callers_begin(const struct nmt_process *process, const struct nmt_go_binary *binary,
                          uint64_t bias, bool inherits)
{
    const struct nmt_go_globals *globals = &binary->globals;
    struct nmt_resolver *resolver = process->resolver;

    if ((!globals->thread_slot && !globals->thread_slot_holder) ||
        (resolver->interleaver && !inherits))
        return false;
    if (!resolver->interleaver)
        resolver->interleaver =
            g_memdup2(&(struct callers){{.merge = merge, .free = free_callers}, resolver->frames},
                      sizeof(struct callers));
    nmt_memo_set_walker(
        process->context->memo, process->pid,
        (struct nmt_walker){
            .kind = NMT_WALKER_GOROUTINES,
            .most_frames = (uint16_t)MIN(process->context->options.depth + NMT_MAX_TRIMMED,
                                         NMT_MAX_MANAGED_FRAMES),
            .goroutines = {globals->thread_slot,
                           globals->thread_slot_holder ? bias + globals->thread_slot_holder : 0,
                           binary->layout->m_goroutine, (uint8_t)binary->layout->g_frame_pointer}});
    return true;
}
