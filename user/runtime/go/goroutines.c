#include "runtime/go/goroutines.h"

#include <string.h>

#define MAX_GOROUTINES (20 * 1000 * 1000)
#define MAX_STACK_BYTES (4 * NMT_GIB)
#define LEAST_STACK_BYTES 2048
#define SCANNING 0x1000

/* Of a g. */
#define G_BYTES 320
#define G_STACK_START 0
#define G_STACK_END 8
#define G_STACK_POINTER 56
#define G_NEXT_INSTRUCTION 64

enum status {
    IDLE,
    RUNNABLE,
    RUNNING,
    IN_SYSTEM_CALL,
    WAITING,
    DEAD = 6,
    COPYING = 8,
    PREEMPTED,
    LEAKED,
    DEAD_EXTRA
};

struct goroutine {
    uint64_t address;
    uint64_t starter;
    struct nmt_span stack;
    uint64_t stack_pointer; /* these two as they were when it last stopped */
    uint64_t instruction;
    unsigned status;
};

/* Goroutines of one starter that stopped at one instruction and depth have the same stack. */
struct crowd {
    uint64_t key[3];
    uint64_t count;
    struct goroutine example;
};

struct reader {
    const struct nmt_go_target *target;
    struct nmt_go_goroutines *found;
    GHashTable *refs; /* by a starter's address: its index plus one */
    GHashTable *crowds;
};

static guint hash_crowd(const void *data)
{
    const uint64_t *key = data;

    return (guint)nmt_hash_word(nmt_hash_word(nmt_hash_word(key[0]) + key[1]) + key[2]);
}

static gboolean is_same_crowd(const void *one, const void *other)
{
    return memcmp(one, other, G_SIZEOF_MEMBER(struct crowd, key)) == 0;
}

static struct goroutine parse(const struct nmt_go_target *target, uint64_t address,
                              const void *copy)
{
    const struct nmt_go_layout *layout = target->binary->layout;

    return (struct goroutine){
        address,
        nmt_go_word(copy, layout->g_starter),
        {.start = nmt_go_word(copy, G_STACK_START), .end = nmt_go_word(copy, G_STACK_END)},
        nmt_go_word(copy, G_STACK_POINTER),
        nmt_go_word(copy, G_NEXT_INSTRUCTION),
        (unsigned)nmt_go_number(copy, layout->g_status, sizeof(uint32_t)) & ~SCANNING};
}

/* One that C called into has no starter. */
static bool is_sound(const struct nmt_go_target *target, const struct goroutine *goroutine)
{
    uint64_t size = goroutine->stack.end - goroutine->stack.start;

    return goroutine->status < DEAD_EXTRA && nmt_go_is_address(goroutine->stack.start) &&
           size >= LEAST_STACK_BYTES && size <= MAX_STACK_BYTES && !(size & (size - 1)) &&
           (!goroutine->starter ||
            nmt_go_table_at(target->binary->table, goroutine->starter - 1 - target->bias));
}

static bool has_stopped(const struct goroutine *goroutine)
{
    return goroutine->status != RUNNING && goroutine->status != COPYING &&
           goroutine->stack_pointer >= goroutine->stack.start &&
           goroutine->stack_pointer < goroutine->stack.end;
}

static struct nmt_go_starter *starter_of(const struct reader *reader, uint64_t address)
{
    GArray *starters = reader->found->starters;
    guint ref = GPOINTER_TO_UINT(g_hash_table_lookup(reader->refs, GSIZE_TO_POINTER(address)));

    if (!ref) {
        ref = g_array_append_vals(starters, &(struct nmt_go_starter){.address = address}, 1)->len;
        g_hash_table_insert(reader->refs, GSIZE_TO_POINTER(address), GUINT_TO_POINTER(ref));
    }
    return &g_array_index(starters, struct nmt_go_starter, ref - 1);
}

static void add(const struct reader *reader, const struct goroutine *goroutine)
{
    struct nmt_go_starter *starter = starter_of(reader, goroutine->starter);
    const struct nmt_span *stack = &goroutine->stack;
    struct crowd fresh = {
        {goroutine->starter, goroutine->instruction, stack->end - goroutine->stack_pointer},
        0,
        *goroutine};

    starter->count++;
    starter->stack_bytes += stack->end - stack->start;
    starter->resident +=
        nmt_spans_measure(reader->target->memory.resident, stack->start, stack->end);
    nmt_spans_add(reader->found->stacks,
                  has_stopped(goroutine) ? goroutine->stack_pointer : stack->start, stack->end);
    if (!has_stopped(goroutine) || goroutine->status == RUNNABLE || goroutine->status == PREEMPTED)
        return;
    struct crowd *crowd = g_hash_table_lookup(reader->crowds, &fresh);
    if (!crowd)
        g_hash_table_add(reader->crowds, crowd = g_memdup2(&fresh, sizeof(fresh)));
    crowd->count++;
}

static bool has_moved(const struct nmt_go_target *target, const struct goroutine *goroutine)
{
    uint8_t copy[G_BYTES];

    if (!nmt_target_fetch(&target->memory, goroutine->address, copy, sizeof(copy)))
        return true;
    struct goroutine now = parse(target, goroutine->address, copy);
    return now.status != goroutine->status || now.starter != goroutine->starter ||
           now.stack_pointer != goroutine->stack_pointer ||
           now.instruction != goroutine->instruction;
}

/* Returns the depth, which is 0 unless the whole walk can be trusted. */
static unsigned walk(const struct nmt_go_target *target, const struct goroutine *goroutine,
                     uint64_t frames[NMT_GO_MAX_WAIT_FRAMES])
{
    uint64_t address = goroutine->instruction;
    uint64_t top = goroutine->stack_pointer;
    struct nmt_unwind_rule rule;
    unsigned depth = 0;

    for (; depth < NMT_GO_MAX_WAIT_FRAMES; depth++) {
        if (!nmt_go_table_rule(target->binary->table, address - 1 - target->bias, &rule))
            return 0;
        if (rule.kind != NMT_RULE_CALLER)
            break;
        frames[depth] = address;
        top += (uint64_t)rule.cfa_offset;
        if (top > goroutine->stack.end ||
            !nmt_target_fetch(&target->memory, top - sizeof(address), &address, sizeof(address)))
            return 0;
    }
    return has_moved(target, goroutine) ? 0 : depth;
}

static void find_waiting_places(const struct reader *reader)
{
    g_autofree const struct crowd **largest =
        g_new0(const struct crowd *, reader->found->starters->len + 1);
    GHashTableIter iterator;

    g_hash_table_iter_init(&iterator, reader->crowds);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);) {
        const struct crowd *crowd = key;
        const struct crowd **best =
            &largest[starter_of(reader, crowd->example.starter) -
                     (struct nmt_go_starter *)reader->found->starters->data];

        *best = !*best || crowd->count > (*best)->count ? crowd : *best;
    }
    for (guint i = 0; i < reader->found->starters->len; i++) {
        struct nmt_go_starter *starter =
            &g_array_index(reader->found->starters, struct nmt_go_starter, i);

        starter->depth =
            largest[i] ? walk(reader->target, &largest[i]->example, starter->frames) : 0;
        starter->waiting = starter->depth ? largest[i]->count : 0;
    }
}

struct nmt_go_goroutines *nmt_go_goroutines_read(const struct nmt_go_target *target)
{
    g_autoptr(GArray) pointers =
        nmt_go_read_pointers(target, target->binary->globals.goroutines, MAX_GOROUTINES);
    if (!pointers)
        return NULL;

    g_autoptr(GHashTable) refs = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) crowds = g_hash_table_new_full(hash_crowd, is_same_crowd, g_free, NULL);
    struct reader reader = {target, g_new(struct nmt_go_goroutines, 1), refs, crowds};
    struct nmt_window window;
    guint unsound = 0;

    *reader.found = (struct nmt_go_goroutines){
        g_array_new(FALSE, FALSE, sizeof(struct nmt_go_starter)), nmt_spans_new()};
    nmt_window_init(&window, &target->memory);
    for (guint i = 0; i < pointers->len; i++) {
        uint64_t address = g_array_index(pointers, uint64_t, i);
        uint8_t copy[G_BYTES];

        if (!nmt_go_copy(&window, address, copy, sizeof(copy))) {
            unsound++;
            continue;
        }
        struct goroutine next = parse(target, address, copy);
        if (next.status == IDLE || next.status == DEAD || next.status == DEAD_EXTRA)
            continue;
        if (is_sound(target, &next))
            add(&reader, &next);
        else
            unsound++;
    }
    nmt_window_clear(&window);
    nmt_spans_seal(reader.found->stacks);
    find_waiting_places(&reader);
    if (unsound > pointers->len / 4)
        g_clear_pointer(&reader.found, nmt_go_goroutines_free);
    return reader.found;
}

void nmt_go_goroutines_free(struct nmt_go_goroutines *goroutines)
{
    if (!goroutines)
        return;
    g_array_unref(goroutines->starters);
    g_array_unref(goroutines->stacks);
    g_free(goroutines);
}
