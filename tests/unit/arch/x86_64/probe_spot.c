#include "arch/probe_spot.h"

#include "machine_code.h"

enum cookie_register {
    RDI = 1,
    RSI,
    RAX = 7
};

static const struct nmt_probe_needs like_free = {.movable_arguments = NMT_ARGUMENT_BIT(1)};
static const struct nmt_probe_needs like_malloc = {NMT_ARGUMENT_BIT(1), 0, true, false};
static const struct nmt_probe_needs like_mmap = {0, NMT_ARGUMENT_BIT(1), true, false};

static struct nmt_probe_spot choose(const struct snippet *code, struct nmt_probe_needs needs)
{
    struct nmt_decoder *decoder = snippet_decoder(code);
    struct nmt_control_flow flow = nmt_control_flow_trace(decoder, code->start, snippet_size(code));
    struct nmt_probe_spot spot = nmt_probe_spot_choose(decoder, &flow, needs);

    nmt_control_flow_clear(&flow);
    nmt_decoder_free(decoder);
    return spot;
}

static void the_first_emulated_instruction_is_chosen(void)
{
    const struct {
        struct snippet code;
        struct nmt_probe_needs needs;
        enum cookie_register first_argument;
    } cases[] = {
        {SNIPPET("push rbx; pop rbx; ret"), like_malloc, RDI},
        {SNIPPET("endbr64;" MARK "push r12; pop r12; ret"), like_malloc, RDI},
        {SNIPPET("endbr64; test rdi, rdi;" MARK "je 1f; nop; 1: ret"), like_free, RDI},
        {SNIPPET("mov rax, [rip + 64]; cmp rax, rdi;" MARK "jb 1f; 1: ret"), like_malloc, RDI},
        {SNIPPET("mov rsi, rdi; mov edi, 4096;" MARK "jmp 1f; 1: ret"), like_malloc, RSI},
        {SNIPPET("mov rax, rdi; add rdi, 15;" MARK "push rbx; ret"), like_malloc, RAX},
        /* Without a return probe the frame does not matter. */
        {SNIPPET("sub rsp, 8;" MARK "call 1f; add rsp, 8; 1: ret"), like_free, RDI},
        /* A loop that begins after the spot does not run it again. */
        {SNIPPET("xor eax, eax;" MARK "push rbx; 1: dec rdi; jne 1b; ret"), like_malloc, RDI},
    };

    FOR_EACH (row, cases) {
        struct nmt_probe_spot spot = choose(&row->code, row->needs);

        assert_int_equal(spot.address, row->code.mark);
        assert_true(spot.emulated);
        assert_int_equal(spot.argument_register[1], row->first_argument);
    }
}

static void any_doubt_gives_the_entry(void)
{
    const struct {
        struct snippet code;
        struct nmt_probe_needs needs;
    } cases[] = {
        /* The spot could run more than once, or for a call of another function. */
        {SNIPPET("endbr64; 1: test rdi, rdi; jne 1b; ret"), like_free},
        {SNIPPET("test rdi, rdi; 1: push rbx; pop rbx; jne 1b; ret"), like_free},
        {SNIPPET("xor eax, eax; 1: push rbx; pop rbx; loop 1b; ret"), like_free},
        {SNIPPET("xor eax, eax; 1: push rbx; jmp 2f;" NEXT_FUNCTION "2: jmp 1b"), like_free},
        {SNIPPET("xor eax, eax; push rbx; jmp [rsi * 8]; ret"), like_free},
        {SNIPPET("xor esi, esi;" NEXT_FUNCTION "push rbx; ret"), like_free},
        /* Or never. */
        {SNIPPET("xor eax, eax; ret; push rbx"), like_free},
        /* The argument is gone, or only part of it is left, or it is where BPF does not look. */
        {SNIPPET("sub rdi, 16; push rbx; ret"), like_free},
        {SNIPPET("mov dil, 1; push rbx; ret"), like_free},
        {SNIPPET("mov rdi, [rdi]; push rbx; ret"), like_free},
        {SNIPPET("mov esi, edi; xor edi, edi; push rbx; ret"), like_free},
        {SNIPPET("lea rsi, [edi]; xor edi, edi; push rbx; ret"), like_free},
        {SNIPPET("lea rsi, [rdi + rdx]; xor edi, edi; push rbx; ret"), like_free},
        {SNIPPET("mov rax, rdi; xor edi, edi; mov ah, 1; push rbx; ret"), like_free},
        {SNIPPET("mov rax, rdi; xor edi, edi; add rax, rdx; push rbx; ret"), like_free},
        {SNIPPET("mov rax, rdi; xor edi, edi; add eax, 1; push rbx; ret"), like_free},
        {SNIPPET("mov rax, rdi; xor edi, edi; and rax, -4096; push rbx; ret"), like_free},
        {SNIPPET("mov rax, rdi; xor edi, edi; movabs rax, [1 << 40]; push rbx; ret"), like_free},
        {SNIPPET("mov r10, rdi; xor edi, edi; push rbx; ret"), like_free},
        {SNIPPET("mov rsi, rdi; xor edi, edi; push rbx; ret"), like_mmap},
        /* These write registers that they do not name first. */
        {SNIPPET("xchg rax, rdi; push rbx; ret"), like_free},
        {SNIPPET("stosb; push rbx; ret"), like_free},
        /* A return probe would overwrite a word that is not the return address. */
        {SNIPPET("sub rsp, 8; call 1f; 1: ret"), like_malloc},
        {SNIPPET("and rsp, -16; push rbx; ret"), like_malloc},
        {SNIPPET("lea rsp, [rsp - 8]; push rbx; ret"), like_malloc},
        {SNIPPET("push [rdi]; push rbx; ret"), like_malloc},
        {SNIPPET("mov rbp, rsp; push rbx; ret"), like_malloc},
        /* Code that cannot be read may jump anywhere. */
        {SNIPPET("test rdi, rdi; push rbx; .byte 6; ret"), like_free},
        {SNIPPET("test rdi, rdi; push rbx; vmovdqu64 zmm16, [rdi]; ret"), like_free},
        {SNIPPET("test rdi, rdi; je 1f + 1; 1: mov eax, 0x909090c3; ret"), like_free},
        {SNIPPET(".byte 0x48"), like_free},
        {SNIPPET(".rept 30; xor eax, eax; .endr; push rbx; ret"), like_free},
    };

    FOR_EACH (row, cases) {
        struct nmt_probe_spot spot = choose(&row->code, row->needs);

        assert_int_equal(spot.address, row->code.start);
        assert_false(spot.emulated);
        assert_int_equal(spot.argument_register[1], RDI);
    }
}

static void a_call_is_no_spot_where_there_are_shadow_stacks(void)
{
    struct snippet code = SNIPPET("sub rsp, 8; call 1f; add rsp, 8; 1: ret");
    struct nmt_probe_needs needs = like_free;

    needs.avoids_calls = true;
    assert_int_equal(choose(&code, needs).address, code.start);
}

static void a_spot_apart_is_not_the_usual_one(void)
{
    const struct {
        struct snippet code;
        uint8_t pushed_bytes;
    } cases[] = {
        {SNIPPET("push r12;" MARK "push rbp; pop rbp; pop r12; ret"), 8},
        {SNIPPET("endbr64; push rbx; test rdi, rdi;" MARK "je 1f; 1: pop rbx; ret"), 8},
        /* Nothing else is emulated, so it is stepped. */
        {SNIPPET("push rbp;" MARK "mov rbp, rsp; push rbx; pop rbx; pop rbp; ret"), 8},
        {SNIPPET("endbr64;" MARK "test rdi, rdi; je 1f; 1: ret"), 0},
        {SNIPPET("test rdi, rdi;" MARK "cmp rsi, rdi; mov rbx, rsi; ret"), 0},
        /* Only the entry is left. */
        {SNIPPET("test rdi, rdi; je 1f; 1: ret"), 0},
        {SNIPPET("push rbx; 1: push rbp; pop rbp; jne 1b; pop rbx; ret"), 0},
        {SNIPPET("xor eax, eax; ret"), 0},
        {SNIPPET("mov eax, 12; syscall; ret"), 0},
        {SNIPPET("mov eax, 45; int 0x80; ret"), 0},
        {SNIPPET("xor eax, eax; pushfq; popfq; ret"), 0},
    };

    FOR_EACH (row, cases) {
        struct nmt_decoder *decoder = snippet_decoder(&row->code);
        struct nmt_control_flow flow =
            nmt_control_flow_trace(decoder, row->code.start, snippet_size(&row->code));
        struct nmt_probe_spot spot = nmt_probe_spot_choose_apart(decoder, &flow, like_malloc);

        assert_int_equal(spot.address, row->code.mark);
        assert_int_equal(spot.pushed_bytes, row->pushed_bytes);
        assert_int_equal(spot.argument_register[1], RDI);
        nmt_control_flow_clear(&flow);
        nmt_decoder_free(decoder);
    }
}

int main(void)
{
    return RUN_TESTS(the_first_emulated_instruction_is_chosen, any_doubt_gives_the_entry,
                     a_call_is_no_spot_where_there_are_shadow_stacks,
                     a_spot_apart_is_not_the_usual_one);
}
