/* The unwinder and the memo together, against a model of the walk in bpf/stack.bpf.h. */
#include "unwind/memo.h"

#include "unit.h"

#define MAX_MEMO_HOPS 96
#define CODE 0x400000
#define STACK_WORDS 512

/* A function's code is the one return address CODE + 16 * (its number + 1). */
enum function {
    SMALL_FRAME,
    LARGE_FRAME,
    SAVES_RBP,
    USES_ALLOCA,
    REALIGNS,
    THREAD_ENTRY,
    FUNCTION_COUNT
};

#define RETURN_ADDRESS [NMT_REG_IP] = {NMT_SAVED_AT_CFA, 0, -8}
#define PUSHED_RBP [NMT_REG_BP] = {NMT_SAVED_AT_CFA, 0, -16}

static const struct nmt_unwind_rule rules[FUNCTION_COUNT] = {
    [SMALL_FRAME] = {NMT_RULE_CALLER, NMT_REG_SP, false, false, 16, {RETURN_ADDRESS}},
    [LARGE_FRAME] = {NMT_RULE_CALLER, NMT_REG_SP, false, false, 48, {RETURN_ADDRESS}},
    [SAVES_RBP] = {NMT_RULE_CALLER, NMT_REG_SP, false, false, 32, {RETURN_ADDRESS, PUSHED_RBP}},
    [USES_ALLOCA] = {NMT_RULE_CALLER, NMT_REG_BP, false, false, 16, {RETURN_ADDRESS, PUSHED_RBP}},
    [REALIGNS] = {NMT_RULE_CALLER,
                  NMT_REG_BP,
                  true,
                  false,
                  -8,
                  {RETURN_ADDRESS, [NMT_REG_BP] = {NMT_SAVED_AT_REGISTER, NMT_REG_BP, 0}}},
    [THREAD_ENTRY] = {.kind = NMT_RULE_OUTERMOST}};

struct stack {
    struct nmt_stack_copy copy;
    uint64_t words[STACK_WORDS];
};

struct machine {
    struct nmt_frames *frames;
    GArray *code;
    struct nmt_memo *memo;
    GHashTable *map; /* the BPF map */
    unsigned capacity;
    bool map_can_fail;
    uint32_t root;
};

static uint64_t address_of(enum function function)
{
    return CODE + 16 * (function + 1);
}

static bool map_insert(void *data, const struct nmt_memo_key *key, const struct nmt_memo_node *node)
{
    struct machine *machine = data;

    if (machine->map_can_fail && !random_below(10))
        return false;
    assert_true(g_hash_table_insert(machine->map, g_bytes_new(key, sizeof(*key)),
                                    g_memdup2(node, sizeof(*node))));
    assert_in_range(g_hash_table_size(machine->map), 1, machine->capacity);
    return true;
}

static void map_erase(void *data, const struct nmt_memo_key *key)
{
    g_autoptr(GBytes) bytes = g_bytes_new(key, sizeof(*key));

    assert_true(g_hash_table_remove(((struct machine *)data)->map, bytes));
}

static void start(struct machine *machine)
{
    machine->frames = nmt_frames_new(false);
    machine->code = nmt_code_map_new();
    machine->memo = nmt_memo_new(
        (struct nmt_memo_store){.insert = map_insert, .erase = map_erase, .data = machine},
        machine->capacity);
    machine->map =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free);
    machine->root = 1;

    const struct nmt_module *module = nmt_frames_module(machine->frames, NULL, "/program", 0);
    nmt_code_map_set(machine->code, CODE, CODE + PAGES(1), module);
    for (enum function function = 0; function < FUNCTION_COUNT; function++)
        ((struct nmt_frame *)nmt_frames_frame(machine->frames, module, address_of(function), true))
            ->rule = rules[function];
}

static void stop(struct machine *machine)
{
    g_hash_table_unref(machine->map);
    nmt_memo_free(machine->memo);
    g_array_unref(machine->code);
    nmt_frames_free(machine->frames);
}

static bool read_word(const struct stack *stack, const struct nmt_memo_word *word, uint64_t *value)
{
    if (word->flags & NMT_WORD_REGISTER)
        *value = stack->copy.registers[word->offset];
    else if (word->offset % 8 == 0 && word->offset < sizeof(stack->words))
        *value = stack->words[word->offset / 8];
    else
        return false;
    *value -= word->flags & NMT_WORD_RELATIVE ? stack->copy.registers[NMT_REG_SP] : 0;
    return true;
}

/* Returns the stack's id, or 0 with the miss left in the copy. */
static uint32_t recognise(const struct machine *machine, struct stack *stack)
{
    struct nmt_stack_copy *copy = &stack->copy;

    copy->memo_position = 0;
    copy->memo_miss =
        (struct nmt_memo_key){machine->root, NMT_MEMO_ROOT, copy->registers[NMT_REG_IP]};
    for (int hop = 0; hop < MAX_MEMO_HOPS; hop++) {
        g_autoptr(GBytes) key = g_bytes_new(&copy->memo_miss, sizeof(copy->memo_miss));
        const struct nmt_memo_node *node = g_hash_table_lookup(machine->map, key);
        uint32_t index = 0;
        uint64_t value = 0;

        if (!node)
            return 0;
        for (; index < node->count; index++) {
            assert_in_range(node->words[index].reach, sizeof(value), NMT_MEMO_WINDOW);
            assert_true(read_word(stack, &node->words[index], &value));
            if (value != node->words[index].value)
                break;
        }
        bool differs = index < node->count;
        copy->memo_position += index + differs;
        copy->memo_miss = (struct nmt_memo_key){node->id, index, differs ? value : 0};
        if (!differs && node->stack_id)
            return node->stack_id;
    }
    copy->memo_miss.parent = 0;
    return 0;
}

/* A stack is described by a letter for each function and the reason that it ends. */
static uint32_t id_of(const char *description)
{
    return MAX(g_str_hash(description), 1);
}

static uint32_t unwind(const struct machine *machine, const struct stack *stack, bool learn)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct nmt_unwinder unwinder;

    for (const struct nmt_frame *frame = nmt_unwinder_start(&unwinder, machine->frames, NULL,
                                                            machine->code, &stack->copy, true);
         frame; frame = nmt_unwinder_next(&unwinder))
        g_string_append_c(text, (char)('a' + frame->id));
    g_string_append_printf(text, " %s", nmt_stack_end_names[unwinder.end]);
    if (learn)
        nmt_memo_learn(machine->memo, &unwinder, id_of(text->str));
    return id_of(text->str);
}

/*
 * Plays the calls that `path` decides, in a thread of its own, over stale words that look like
 * return addresses. Returns the id that an unwind should give.
 */
static uint32_t build_stack(struct stack *stack, uint32_t path)
{
    g_autoptr(GRand) choices = g_rand_new_with_seed(path);
    g_autoptr(GString) text = g_string_new("f entry");
    uint64_t words[2 * STACK_WORDS];
    uint64_t bottom = 0x7f0000000000 + 16 * random_below(1 << 20);
    uint64_t rbp = random_word();
    unsigned top = STACK_WORDS;
    enum function caller = THREAD_ENTRY;

    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        words[i] = address_of(nmt_hash_word(bottom + i) % FUNCTION_COUNT);
    for (int depth = g_rand_int_range(choices, 0, 40); depth; depth--) {
        enum function function = g_rand_int_range(choices, 0, THREAD_ENTRY);
        unsigned cfa = top;

        words[--top] = address_of(caller);
        top -= function == REALIGNS ? 2 : 0;
        if (function >= SAVES_RBP) {
            words[--top] = rbp;
            rbp = function == SAVES_RBP ? random_word() : bottom + 8 * top;
        }
        if (function == REALIGNS)
            words[top - 1] = bottom + 8 * cfa;
        top = rules[function].cfa_base == NMT_REG_SP ? cfa - rules[function].cfa_offset / 8
                                                     : top - 2 * g_rand_int_range(choices, 1, 4);
        g_string_prepend_c(text, (char)('a' + function));
        caller = function;
    }
    stack->copy = (struct nmt_stack_copy){.registers = {address_of(caller), bottom + 8 * top, rbp},
                                          .base = bottom + 8 * top,
                                          .length = sizeof(stack->words)};
    memcpy(stack->words, words + top, sizeof(stack->words));
    return id_of(text->str);
}

static void a_stack_that_was_learnt_is_recognised_in_any_thread(void)
{
    FOR_ROUNDS (3) {
        struct machine machine = {.capacity = NMT_MEMO_NODES};
        uint32_t first_path = (uint32_t)random_below(INT32_MAX);
        struct stack stack;

        start(&machine);
        for (uint32_t path = first_path; path < first_path + 500; path++) {
            uint32_t expected = build_stack(&stack, path);

            if (!recognise(&machine, &stack))
                assert_int_equal(unwind(&machine, &stack, true), expected);
        }
        for (uint32_t path = first_path; path < first_path + 500; path++) {
            uint32_t expected = build_stack(&stack, path);

            assert_int_equal(recognise(&machine, &stack), expected);
        }
        machine.root++;
        assert_int_equal(recognise(&machine, &stack), 0);
        stop(&machine);
    }
}

static void corrupt(struct stack *stack)
{
    uint64_t garbage[] = {0, random_extreme(), 0, 0};

    garbage[2] = address_of(random_below(FUNCTION_COUNT));
    garbage[3] = stack->copy.base + 4 * random_below(200);
    uint64_t *word = &stack->words[random_below(32)];
    *word = RANDOM_ELEMENT(garbage);
}

/* The map is small and unreliable, stacks are corrupt, and user space lags behind the kernel. */
static void the_memo_never_gives_a_wrong_id(void)
{
    FOR_ROUNDS (10) {
        struct machine machine = {.capacity = 16 << random_below(6), .map_can_fail = true};
        struct stack in_ring[4] = {0};
        unsigned hits = 0;

        start(&machine);
        for (unsigned step = 0; step < 1500; step++) {
            struct stack *stack = &RANDOM_ELEMENT(in_ring);

            if (stack->copy.length)
                unwind(&machine, stack, true);
            build_stack(stack, random_below(30));
            if (!random_below(3))
                corrupt(stack);
            uint32_t id = recognise(&machine, stack);
            if (id) {
                assert_int_equal(id, unwind(&machine, stack, false));
                stack->copy.length = 0;
                hits++;
            }
        }
        assert_in_range(hits, 50, 1500);
        stop(&machine);
    }
}

static void an_unwind_cut_short_by_a_missing_page_is_not_learnt(void)
{
    struct machine machine = {.capacity = 16};
    struct stack stack = {{.registers = {address_of(SMALL_FRAME), PAGES(9)},
                           .base = PAGES(9),
                           .missing_pages = 1,
                           .length = 64},
                          {0}};

    start(&machine);
    assert_int_equal(recognise(&machine, &stack), 0);
    assert_int_equal(unwind(&machine, &stack, true), id_of("a lost"));
    assert_int_equal(g_hash_table_size(machine.map), 0);
    stop(&machine);
}

int main(void)
{
    return RUN_TESTS(a_stack_that_was_learnt_is_recognised_in_any_thread,
                     the_memo_never_gives_a_wrong_id,
                     an_unwind_cut_short_by_a_missing_page_is_not_learnt);
}
