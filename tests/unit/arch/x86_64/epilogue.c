#include "arch/epilogue.h"

#include "machine_code.h"

#define NOT_SAVED 1

static bool rule_after_call(const struct snippet *code, struct nmt_unwind_rule *rule)
{
    struct nmt_decoder *decoder = snippet_decoder(code);
    bool found = nmt_epilogue_rule(decoder, code->start, true, rule);

    nmt_decoder_free(decoder);
    return found;
}

static void a_frame_is_measured_by_how_it_is_taken_down(void)
{
    const struct {
        struct snippet code;
        enum nmt_register base;
        int cfa, rbp; /* offsets from the base */
    } cases[] = {
        {SNIPPET("add rsp, 24; ret"), NMT_REG_SP, 32, NOT_SAVED},
        {SNIPPET("add rsp, 8; pop rbx; pop rbp; ret"), NMT_REG_SP, 32, 16},
        {SNIPPET("sub rsp, -128; pop rbp; ret"), NMT_REG_SP, 144, 128},
        {SNIPPET("leave; ret"), NMT_REG_BP, 16, 0},
        {SNIPPET("lea rsp, [rbp - 16]; pop rbx; pop r12; pop rbp; ret"), NMT_REG_BP, 16, 0},
        {SNIPPET("pop rbp; jmp [rip + 64]"), NMT_REG_SP, 16, 0},
        {SNIPPET("push rbp; pop rbp; pop rax; ret"), NMT_REG_SP, 16, NOT_SAVED},
        {SNIPPET("1: je 2f; jmp 1b; 2: pop rbp; ret"), NMT_REG_SP, 16, 0},
        /* The first path runs past a call that never returns, into a function with no symbol. */
        {SNIPPET("je 1f; call rax; push rbx; pop rbx; ret; 1: pop rbp; ret"), NMT_REG_SP, 16, 0},
    };

    FOR_EACH (row, cases) {
        struct nmt_unwind_rule rule;

        assert_true(rule_after_call(&row->code, &rule));
        assert_int_equal(rule.cfa_base, row->base);
        assert_int_equal(rule.cfa_offset, row->cfa);
        assert_int_equal(rule.saved[NMT_REG_IP].offset, row->cfa - 8);
        assert_int_equal(rule.saved[NMT_REG_BP].how == NMT_SAVED_UNCHANGED
                             ? NOT_SAVED
                             : rule.saved[NMT_REG_BP].offset,
                         row->rbp);
    }
}

static void there_is_no_rule_where_the_stack_pointer_is_lost(void)
{
    const struct snippet cases[] = {
        SNIPPET("1: jmp 1b"),
        SNIPPET("hlt; pop rbx; ret"),
        SNIPPET("mov rsp, rbx; pop rbx; ret"),
        SNIPPET("add rsp, rax; pop rbx; ret"),
        SNIPPET("pop rsp; ret"),
        SNIPPET("xchg rsp, rbx; pop rbx; ret"),
        SNIPPET("xchg [rdi], rsp; pop rbx; ret"),
        SNIPPET("mov rbp, rax; leave; ret"),
        SNIPPET("push rax; ret"),
        SNIPPET("add rsp, 0x7ffffff8; ret"),
        SNIPPET("call rax;" NEXT_FUNCTION "pop rbx; ret"),
    };

    FOR_EACH (code, cases) {
        struct nmt_unwind_rule rule;

        assert_false(rule_after_call(code, &rule));
    }
}

static void the_code_and_the_compilers_cfi_agree_on_frame_sizes(void)
{
    struct nmt_image *image = open_image(WORKLOAD("prefixed"));
    g_autoptr(GArray) listing = objdump_listing(image->path, 0, INT64_MAX);
    unsigned compared = 0;
    unsigned agreed = 0;

    for (guint i = 0; i < listing->len; i++) {
        const struct listed_instruction *call =
            &g_array_index(listing, struct listed_instruction, i);
        struct nmt_unwind_rule found;

        if (!g_str_has_prefix(call->text, "call") ||
            !nmt_epilogue_rule(nmt_image_decoder(image), call->end, true, &found))
            continue;
        struct nmt_unwind_rule truth = nmt_image_unwind_rule(image, call->end, true);
        compared += truth.cfa_base == found.cfa_base;
        agreed += truth.cfa_base == found.cfa_base && truth.cfa_offset == found.cfa_offset;
    }
    /* What follows a call that never returns can mislead it. */
    assert_in_range(agreed, MAX(1000, compared - compared / 200), compared);
    nmt_image_unref(image);
}

int main(void)
{
    return RUN_TESTS(a_frame_is_measured_by_how_it_is_taken_down,
                     there_is_no_rule_where_the_stack_pointer_is_lost,
                     the_code_and_the_compilers_cfi_agree_on_frame_sizes);
}
