#include "unwind/unwinder.h"

#include <string.h>

#include "base/arithmetic.h"

static bool stop(struct nmt_unwinder *unwinder, enum nmt_stack_end end)
{
    unwinder->end = end;
    return false;
}

static bool read_word(struct nmt_unwinder *unwinder, uint64_t address, uint64_t *word)
{
    const struct nmt_stack_copy *copy = unwinder->copy;
    uint64_t offset = address - copy->base;

    if (address < copy->registers[NMT_REG_SP] || address % sizeof(*word))
        return stop(unwinder, NMT_END_NO_UNWIND_INFO);
    if (copy->length < sizeof(*word) || offset > copy->length - sizeof(*word))
        return stop(unwinder, NMT_END_STACK_BYTES);
    if (copy->missing_pages >> (address - nmt_page_floor(copy->base)) / NMT_PAGE_SIZE % 64 & 1) {
        unwinder->repeatable = false;
        return stop(unwinder, NMT_END_LOST);
    }
    memcpy(word, (const char *)(copy + 1) + offset, sizeof(*word));
    return true;
}

/* `points_into_stack` values differ from thread to thread, but not in their distance from sp. */
static bool use(struct nmt_unwinder *unwinder, struct nmt_unwind_value *value,
                bool points_into_stack)
{
    uint64_t sp = unwinder->copy->registers[NMT_REG_SP];
    struct nmt_memo_word dependency = {.flags = points_into_stack ? NMT_WORD_RELATIVE : 0};
    uint64_t word;

    switch (value->state) {
    case NMT_VALUE_CERTAIN:
        return true;
    case NMT_VALUE_IN_REGISTER:
        word = unwinder->copy->registers[value->value];
        dependency.offset = (uint32_t)value->value;
        dependency.flags |= NMT_WORD_REGISTER;
        break;
    case NMT_VALUE_ON_STACK:
        if (!read_word(unwinder, value->value, &word))
            return false;
        dependency.offset = (uint32_t)(value->value - sp);
        break;
    default:
        return stop(unwinder, NMT_END_NO_UNWIND_INFO);
    }
    dependency.value = points_into_stack ? word - sp : word;
    if (unwinder->dependency_count == NMT_MAX_DEPENDENCIES)
        unwinder->repeatable = false;
    else
        unwinder->dependencies[unwinder->dependency_count++] = dependency;
    *value = (struct nmt_unwind_value){NMT_VALUE_CERTAIN, word};
    return true;
}

static bool based_address(struct nmt_unwinder *unwinder, unsigned base, int32_t offset,
                          uint64_t *address)
{
    if (!use(unwinder, &unwinder->registers[base], true))
        return false;
    *address = unwinder->registers[base].value + (uint64_t)(int64_t)offset;
    return true;
}

static bool find_cfa(struct nmt_unwinder *unwinder, const struct nmt_unwind_rule *rule,
                     uint64_t *cfa)
{
    struct nmt_unwind_value found = {rule->cfa_indirect ? NMT_VALUE_ON_STACK : NMT_VALUE_CERTAIN,
                                     0};

    if (!based_address(unwinder, rule->cfa_base, rule->cfa_offset, &found.value) ||
        !use(unwinder, &found, true))
        return false;
    *cfa = found.value;
    /* A caller's frame lies above its callee's; that also ends any loop. */
    return *cfa > unwinder->registers[NMT_REG_SP].value || stop(unwinder, NMT_END_NO_UNWIND_INFO);
}

static bool restore_registers(struct nmt_unwinder *unwinder, const struct nmt_unwind_rule *rule)
{
    struct nmt_unwind_value restored[NMT_REG_COUNT];
    uint64_t cfa;

    if (!find_cfa(unwinder, rule, &cfa))
        return false;
    for (unsigned reg = 0; reg < NMT_REG_COUNT; reg++) {
        restored[reg].state = NMT_VALUE_ON_STACK;
        restored[reg].value = cfa + (uint64_t)(int64_t)rule->saved[reg].offset;
        if (rule->saved[reg].how == NMT_SAVED_UNCHANGED)
            restored[reg] = unwinder->registers[reg];
        else if (rule->saved[reg].how == NMT_SAVED_UNKNOWN)
            restored[reg].state = NMT_VALUE_UNKNOWN;
        else if (rule->saved[reg].how == NMT_SAVED_AT_REGISTER &&
                 !based_address(unwinder, rule->saved[reg].base, rule->saved[reg].offset,
                                &restored[reg].value))
            return false;
    }
    restored[NMT_REG_SP] = (struct nmt_unwind_value){NMT_VALUE_CERTAIN, cfa};
    memcpy(unwinder->registers, restored, sizeof(restored));
    return use(unwinder, &unwinder->registers[NMT_REG_IP], false);
}

bool nmt_unwinder_read_slot(struct nmt_unwinder *unwinder, enum nmt_register base, int32_t offset,
                            uint64_t *word)
{
    struct nmt_unwind_value slot = {NMT_VALUE_ON_STACK, 0};

    if (!based_address(unwinder, base, offset, &slot.value) || !use(unwinder, &slot, false))
        return false;
    *word = slot.value;
    return true;
}

bool nmt_unwinder_give_up(struct nmt_unwinder *unwinder)
{
    unwinder->repeatable = false;
    return stop(unwinder, NMT_END_LOST);
}

static void take_frames(struct nmt_unwinder *unwinder, struct nmt_step step)
{
    unwinder->frame = step.frames[0];
    unwinder->outer = step.frames + 1;
    unwinder->outer_count = step.count - 1;
}

/* Makes the code at `ip` the current frame, once the registers are that frame's. */
static void enter(struct nmt_unwinder *unwinder, const struct nmt_module *module, uint64_t ip,
                  bool after_call)
{
    struct nmt_stepper *stepper = module && !module->image ? unwinder->stepper : NULL;
    struct nmt_step step = {0};
    bool goes_on = !stepper || stepper->step(stepper, unwinder, ip, after_call, &step);

    if (step.count) {
        take_frames(unwinder, step);
    } else {
        unwinder->outer_count = 0;
        unwinder->frame = nmt_frames_frame(unwinder->frames, module, ip, after_call);
    }
    if (stepper && !stepper->may_be_remembered(stepper))
        unwinder->repeatable = false;
    unwinder->rule = goes_on && !step.rule ? &unwinder->frame->rule : step.rule;
    if (unwinder->stepper && unwinder->stepper->rename)
        take_frames(unwinder,
                    unwinder->stepper->rename(unwinder->stepper, unwinder->code, unwinder->frame));
}

const struct nmt_frame *nmt_unwinder_start(struct nmt_unwinder *unwinder, struct nmt_frames *frames,
                                           struct nmt_stepper *stepper, const GArray *code,
                                           const struct nmt_stack_copy *copy,
                                           bool at_return_address)
{
    uint64_t ip = copy->registers[NMT_REG_IP];

    unwinder->frames = frames;
    unwinder->stepper = stepper;
    unwinder->code = code;
    unwinder->copy = copy;
    unwinder->came_from_other_module = unwinder->passed_main = false;
    unwinder->end = NMT_END_DEPTH;
    unwinder->repeatable = true;
    unwinder->dependency_count = 0;
    for (unsigned reg = 0; reg < NMT_REG_COUNT; reg++)
        unwinder->registers[reg] = (struct nmt_unwind_value){NMT_VALUE_IN_REGISTER, reg};
    unwinder->registers[NMT_REG_SP] =
        (struct nmt_unwind_value){NMT_VALUE_CERTAIN, copy->registers[NMT_REG_SP]};
    enter(unwinder, nmt_code_map_at(code, ip - at_return_address), ip, at_return_address);
    return unwinder->frame;
}

static bool step(struct nmt_unwinder *unwinder)
{
    const struct nmt_frame *frame = unwinder->frame;
    const struct nmt_unwind_rule *rule = unwinder->rule;
    const struct nmt_image *image = frame->module ? frame->module->image : NULL;

    if (unwinder->outer_count) {
        unwinder->outer_count--;
        unwinder->frame = *unwinder->outer++;
        return true;
    }
    if (!rule)
        return false;
    if (rule->kind == NMT_RULE_OUTERMOST)
        return stop(unwinder, NMT_END_ENTRY);
    if (rule->kind == NMT_RULE_NONE)
        return stop(unwinder,
                    image && image->hides_thread_entries && unwinder->came_from_other_module
                        ? NMT_END_ENTRY
                        : NMT_END_NO_UNWIND_INFO);
    if (!restore_registers(unwinder, rule))
        return false;

    uint64_t ip = unwinder->registers[NMT_REG_IP].value;
    bool after_call = !rule->signal_frame;
    const struct nmt_module *module = nmt_code_map_at(unwinder->code, ip - after_call);
    if (!ip && !unwinder->frames->frame_pointers)
        return stop(unwinder, NMT_END_ENTRY);
    /* A garbage stack, or a register that is no frame pointer after all, leads to data. */
    if (!module)
        return stop(unwinder, NMT_END_NO_UNWIND_INFO);
    unwinder->came_from_other_module = module != frame->module;
    enter(unwinder, module, ip, after_call);
    return true;
}

const struct nmt_frame *nmt_unwinder_next(struct nmt_unwinder *unwinder)
{
    unwinder->passed_main |= unwinder->frame->is_main;
    if (step(unwinder))
        return unwinder->frame;
    /* Beyond main lies only libc's start-up, which may keep neither CFI nor a frame pointer. */
    if (unwinder->passed_main && unwinder->end != NMT_END_LOST)
        unwinder->end = NMT_END_ENTRY;
    return NULL;
}
