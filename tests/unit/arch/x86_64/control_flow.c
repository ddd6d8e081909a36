#include "arch/control_flow.h"

#include "machine_code.h"

static void the_returns_are_those_that_a_call_can_reach(void)
{
    const struct {
        struct snippet code; /* with its last return marked */
        unsigned returns;
    } cases[] = {
        {SNIPPET("je 1f; ret; 1:" MARK "rep ret"), 2},
        {SNIPPET("jmp 1f; ret; 1:" MARK "ret"), 1},
        {SNIPPET("mov eax, 0xc3c3c3c3;" MARK "ret"), 1},
        {SNIPPET("call 1f;" MARK "ret;" NEXT_FUNCTION "1: ret"), 1},
        {SNIPPET("jmp 1f;" NEXT_FUNCTION "1: nop;" MARK "ret"), 1},
        {SNIPPET("je 1f;" MARK "ret; 1: call rax;" NEXT_FUNCTION "ret"), 1},
        {SNIPPET("je 1f;" MARK "ret; 1: ud2; ret"), 1},
        {SNIPPET("jmp rax; ret;" MARK "ret;" NEXT_FUNCTION "ret"), 2},
    };

    FOR_EACH (row, cases) {
        struct nmt_decoder *decoder = snippet_decoder(&row->code);
        struct nmt_control_flow flow =
            nmt_control_flow_trace(decoder, row->code.start, snippet_size(&row->code));

        assert_false(flow.undecodable);
        assert_int_equal(flow.returns->len, row->returns);
        assert_int_equal(g_array_index(flow.returns, uint64_t, row->returns - 1), row->code.mark);
        nmt_control_flow_clear(&flow);
        nmt_decoder_free(decoder);
    }
}

static void a_thunk_does_nothing_but_jump(void)
{
    const struct {
        struct snippet code;
        bool is_thunk;
    } cases[] = {
        {SNIPPET("jmp 1f;" NEXT_FUNCTION "1: ret"), true},
        {SNIPPET("endbr64; jmp 2f; 2: jmp 1f;" NEXT_FUNCTION "1: ret"), true},
        {SNIPPET("mov rdi, rsi; jmp 1f;" NEXT_FUNCTION "1: ret"), false},
        {SNIPPET("je 1f; ret;" NEXT_FUNCTION "1: ret"), false},
        {SNIPPET("nop; 1: jmp 1b"), false},
    };

    FOR_EACH (row, cases) {
        struct nmt_decoder *decoder = snippet_decoder(&row->code);

        assert_int_equal(nmt_control_flow_thunk_target(decoder, row->code.start),
                         row->is_thunk ? row->code.next_function : 0);
        nmt_decoder_free(decoder);
    }
}

int main(void)
{
    return RUN_TESTS(the_returns_are_those_that_a_call_can_reach, a_thunk_does_nothing_but_jump);
}
