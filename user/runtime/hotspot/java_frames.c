#include "runtime/hotspot/java_frames.h"

#include <string.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "runtime/hotspot/methods.h"

/* Without probes nothing dates the reuse of compiled code, so only recent events are named. */
#define UNWATCHED_LIFETIME (250 * NMT_MILLISECOND)
#define MAX_STEPS 500000

/* An address and whether it follows a call, or an interpreted frame's method and bytecode. */
struct key {
    uint64_t place;
    uint64_t detail;
};

struct step {
    enum nmt_hotspot_code_kind kind;
    uint32_t original_ip_slot;
    struct nmt_unwind_rule rule; /* to leave the last of its frames */
    uint64_t blob;
    uint64_t compilation;
    unsigned count; /* 0 if it has no name */
    const struct nmt_frame *frames[];
};

struct nmt_java_frames {
    struct nmt_stepper stepper;
    struct nmt_frames *frames;
    struct nmt_hotspot_vm *vm;
    const char *module_name;
    const struct nmt_memo *memo;
    pid_t pid;
    GHashTable *code;        /* steps, by key */
    GHashTable *interpreted; /* the same */
    GHashTable *keys_of_blob;
    uint64_t event_time;
    uint64_t emptied_at;
    uint64_t lost_events;
    uint64_t watched_since; /* 0 unless probes tell of every free */
    /* In their place: the JVM's count of unloaded classes, and when it was seen to change. */
    uint64_t counter;
    uint64_t counter_sought_at;
    uint64_t unloaded;
    uint64_t unloaded_at;
    uint64_t emptied_for; /* the last of those times that the steps were dropped for */
};

static guint hash_key(const void *data)
{
    const struct key *key = data;

    return (guint)nmt_hash_word(key->place ^ nmt_hash_word(key->detail));
}

static gboolean same_key(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct key)) == 0;
}

static void free_frames(struct nmt_stepper *stepper)
{
    struct nmt_java_frames *java = (struct nmt_java_frames *)stepper;

    g_hash_table_unref(java->keys_of_blob);
    g_hash_table_unref(java->interpreted);
    g_hash_table_unref(java->code);
    nmt_hotspot_vm_unref(java->vm);
    g_free(java);
}

void nmt_java_frames_forget(struct nmt_java_frames *java, uint64_t blob)
{
    if (!blob) {
        g_hash_table_remove_all(java->keys_of_blob);
        g_hash_table_remove_all(java->interpreted);
        g_hash_table_remove_all(java->code);
        java->emptied_at = java->event_time;
        return;
    }
    const GArray *keys = g_hash_table_lookup(java->keys_of_blob, GSIZE_TO_POINTER(blob));
    for (guint i = 0; keys && i < keys->len; i++)
        g_hash_table_remove(java->code, &g_array_index(keys, struct key, i));
    g_hash_table_remove(java->keys_of_blob, GSIZE_TO_POINTER(blob));
}

static struct nmt_traced_process kernel_state(const struct nmt_java_frames *java)
{
    return nmt_memo_process_state(java->memo, java->pid);
}

void nmt_java_frames_probed(struct nmt_java_frames *java, uint64_t time)
{
    uint64_t since = java->vm->binary->reports_frees ? time : 0;

    if (since != java->watched_since)
        nmt_java_frames_forget(java, 0);
    java->watched_since = since;
}

static void read_unloaded(struct nmt_java_frames *java)
{
    if (!java->counter && java->vm->loaded &&
        nmt_clock_now() > java->counter_sought_at + UNWATCHED_LIFETIME) {
        java->counter = nmt_hotspot_unloaded_counter(java->vm);
        java->counter_sought_at = nmt_clock_now();
    }
    java->vm->failed = false;
    uint64_t unloaded = nmt_hotspot_word(java->vm, java->counter);
    if (unloaded == java->unloaded)
        return;
    java->unloaded = unloaded;
    java->unloaded_at = nmt_clock_now();
}

void nmt_java_frames_poll(struct nmt_java_frames *java)
{
    if (java->watched_since)
        return;
    read_unloaded(java);
    if (java->unloaded_at != java->emptied_for) {
        nmt_java_frames_forget(java, 0);
        java->emptied_for = java->unloaded_at;
    }
}

static void begin(struct nmt_stepper *stepper, uint64_t time)
{
    struct nmt_java_frames *java = (struct nmt_java_frames *)stepper;
    /* Any event that was lost may have told of a free. */
    uint64_t lost_events = kernel_state(java).lost_events;

    java->event_time = time;
    nmt_java_frames_poll(java);
    if (lost_events != java->lost_events ||
        (!java->watched_since && time > java->emptied_at + UNWATCHED_LIFETIME) ||
        g_hash_table_size(java->code) + g_hash_table_size(java->interpreted) > MAX_STEPS)
        nmt_java_frames_forget(java, 0);
    java->lost_events = lost_events;
}

static bool may_be_remembered(const struct nmt_stepper *stepper)
{
    return ((const struct nmt_java_frames *)stepper)->watched_since;
}

static void forget_frames(struct nmt_stepper *stepper)
{
    nmt_java_frames_forget((struct nmt_java_frames *)stepper, 0);
}

/* Asked after reading: whether the memory was still what it had been at the event. */
static bool was_in_time(struct nmt_java_frames *java, bool read_code)
{
    if (!java->watched_since) {
        read_unloaded(java);
        return java->unloaded_at < java->event_time &&
               nmt_clock_now() < java->event_time + UNWATCHED_LIFETIME;
    }
    struct nmt_traced_process process = kernel_state(java);
    return MAX(java->watched_since, process.methods_freed_at) < java->event_time &&
           (!read_code || process.code_freed_at < java->event_time);
}

/* Whether what was read for another event holds for this one. */
static bool still_holds(struct nmt_java_frames *java, const struct step *step)
{
    if (java->watched_since)
        return java->watched_since < java->event_time;
    return java->unloaded_at < java->event_time &&
           (!step->compilation ||
            step->compilation == nmt_hotspot_compilation(java->vm, step->blob));
}

/* Takes the positions' strings. */
static struct step *new_step(struct nmt_java_frames *java, struct nmt_managed_position *positions,
                             unsigned count, bool in_time)
{
    struct step *step =
        in_time ? g_malloc0(sizeof(*step) + count * sizeof(const struct nmt_frame *)) : NULL;

    for (unsigned i = 0; i < count; i++) {
        if (step)
            step->frames[step->count++] = nmt_frames_managed_frame(
                java->frames, nmt_frames_module(java->frames, NULL, java->module_name, 0),
                &positions[i]);
        nmt_managed_position_clear(&positions[i]);
    }
    return step;
}

/* Java code keeps no register for its caller but rbp, and the rule leaves the others unknown. */
static struct nmt_unwind_rule caller_rule(uint8_t cfa_base, int32_t cfa_offset)
{
    struct nmt_unwind_rule rule = nmt_frame_pointer_rule();

    rule.cfa_base = cfa_base;
    rule.cfa_offset = cfa_offset;
    return rule;
}

/* The interpreter extends its caller's frame, and records where that really ended. */
static struct nmt_unwind_rule interpreter_rule(void)
{
    struct nmt_unwind_rule rule = caller_rule(NMT_REG_BP, NMT_HOTSPOT_SENDER_SP_OFFSET);

    rule.cfa_indirect = true;
    rule.saved[NMT_REG_IP].how = rule.saved[NMT_REG_BP].how = NMT_SAVED_AT_REGISTER;
    rule.saved[NMT_REG_IP].base = rule.saved[NMT_REG_BP].base = NMT_REG_BP;
    rule.saved[NMT_REG_IP].offset = sizeof(uint64_t);
    rule.saved[NMT_REG_BP].offset = 0;
    return rule;
}

/* All of them or none: a gap would make one method look like another's caller. */
static unsigned name_scopes(struct nmt_hotspot_vm *vm, const struct nmt_hotspot_code *code,
                            struct nmt_managed_position *positions)
{
    for (unsigned i = 0; i < code->scope_count; i++) {
        if (nmt_hotspot_position_at(vm, code->scopes[i].method, code->scopes[i].bci, &positions[i]))
            continue;
        while (i-- > 0)
            nmt_managed_position_clear(&positions[i]);
        return 0;
    }
    return code->scope_count;
}

static unsigned name_code(struct nmt_hotspot_vm *vm, const struct nmt_hotspot_code *code,
                          uint64_t ip, struct nmt_managed_position *positions)
{
    if (code->kind == NMT_HOTSPOT_COMPILED)
        return name_scopes(vm, code, positions);
    g_autofree char *name =
        code->kind == NMT_HOTSPOT_STUB ? nmt_hotspot_text(vm, code->name) : NULL;
    if (!name && code->kind != NMT_HOTSPOT_CALL_STUB)
        return 0;
    *positions = (struct nmt_managed_position){
        .function = g_strdup_printf("<%s>", name ? name : "call_stub"),
        .address = ip,
        .offset = name ? (uint32_t)(ip - code->start) : 0};
    return 1;
}

static void remember_blob(struct nmt_java_frames *java, uint64_t blob, struct key key)
{
    GArray *keys = g_hash_table_lookup(java->keys_of_blob, GSIZE_TO_POINTER(blob));

    if (!keys) {
        keys = g_array_new(FALSE, FALSE, sizeof(key));
        g_hash_table_insert(java->keys_of_blob, GSIZE_TO_POINTER(blob), keys);
    }
    g_array_append_val(keys, key);
}

/* This and the next give NULL if it is too late to tell. A step holds until the next call. */
static const struct step *step_at(struct nmt_java_frames *java, uint64_t ip, bool after_call)
{
    static const struct step unknown;
    struct key key = {ip, after_call};
    struct step *step = g_hash_table_lookup(java->code, &key);
    struct nmt_managed_position positions[NMT_HOTSPOT_MAX_SCOPES];
    struct nmt_hotspot_code code;

    if (step && still_holds(java, step))
        return step;
    if (!nmt_hotspot_vm_load(java->vm))
        return &unknown;
    nmt_hotspot_code_at(java->vm, ip, after_call, &code);
    unsigned count = name_code(java->vm, &code, ip, positions);
    bool lasts = code.kind == NMT_HOTSPOT_INTERPRETER || code.kind == NMT_HOTSPOT_CALL_STUB;
    step = new_step(java, positions, count, lasts || was_in_time(java, true));
    if (!step)
        return NULL;
    if (code.kind == NMT_HOTSPOT_UNKNOWN_CODE) {
        g_free(step);
        return &unknown;
    }
    step->kind = code.kind;
    step->blob = code.blob;
    if (code.kind == NMT_HOTSPOT_COMPILED || code.kind == NMT_HOTSPOT_DEOPTIMISED)
        step->compilation = nmt_hotspot_compilation(java->vm, code.blob);
    step->original_ip_slot = code.original_ip_slot;
    if (code.has_frame_pointer)
        step->rule = nmt_frame_pointer_rule();
    else if (code.frame_bytes)
        step->rule = caller_rule(NMT_REG_SP, (int32_t)code.frame_bytes);
    g_hash_table_insert(java->code, g_memdup2(&key, sizeof(key)), step);
    if (code.blob)
        remember_blob(java, code.blob, key);
    return step;
}

static const struct step *interpreted_step(struct nmt_java_frames *java, uint64_t method,
                                           uint64_t bytecode)
{
    struct key key = {method, bytecode};
    struct step *step = g_hash_table_lookup(java->interpreted, &key);
    struct nmt_managed_position position;

    if (step && still_holds(java, step))
        return step;
    bool named = nmt_hotspot_position_of(java->vm, method, bytecode, &position);
    step = new_step(java, &position, named, was_in_time(java, false));
    if (!step)
        return NULL;
    step->kind = NMT_HOTSPOT_INTERPRETER;
    /* Without a sound method, rbp is not at a whole interpreted frame. */
    if (named)
        step->rule = interpreter_rule();
    g_hash_table_insert(java->interpreted, g_memdup2(&key, sizeof(key)), step);
    return step;
}

static bool take_step(struct nmt_stepper *stepper, struct nmt_unwinder *unwinder, uint64_t ip,
                      bool after_call, struct nmt_step *result)
{
    struct nmt_java_frames *java = (struct nmt_java_frames *)stepper;
    const struct step *step = step_at(java, ip, after_call);
    uint64_t bytecode;
    uint64_t method;

    if (step && step->kind == NMT_HOTSPOT_DEOPTIMISED) {
        if (!nmt_unwinder_read_slot(unwinder, NMT_REG_SP, (int32_t)step->original_ip_slot, &ip))
            return false;
        step = step_at(java, ip, true);
    } else if (step && step->kind == NMT_HOTSPOT_INTERPRETER) {
        if (!nmt_unwinder_read_slot(unwinder, NMT_REG_BP, NMT_HOTSPOT_BYTECODE_OFFSET, &bytecode) ||
            !nmt_unwinder_read_slot(unwinder, NMT_REG_BP, NMT_HOTSPOT_METHOD_OFFSET, &method))
            return false;
        step = interpreted_step(java, method, bytecode);
    }
    if (!step)
        return nmt_unwinder_give_up(unwinder);
    if (step->kind != NMT_HOTSPOT_UNKNOWN_CODE)
        *result = (struct nmt_step){&step->rule, step->frames, step->count};
    return true;
}

struct nmt_java_frames *nmt_java_frames_new(struct nmt_frames *frames, struct nmt_hotspot_vm *vm,
                                            const char *module_name, const struct nmt_memo *memo,
                                            pid_t pid)
{
    struct nmt_java_frames *java = g_new(struct nmt_java_frames, 1);

    *java = (struct nmt_java_frames){
        .stepper = {begin, take_step, may_be_remembered, forget_frames, free_frames, NULL},
        .frames = frames,
        .vm = nmt_hotspot_vm_ref(vm),
        .module_name = module_name,
        .memo = memo,
        .pid = pid,
        .code = g_hash_table_new_full(hash_key, same_key, g_free, g_free),
        .interpreted = g_hash_table_new_full(hash_key, same_key, g_free, g_free),
        .keys_of_blob = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
    return java;
}

struct nmt_stepper *nmt_java_frames_stepper(struct nmt_java_frames *java)
{
    return &java->stepper;
}
