#include "arch/decoder.h"

#include "arch/x86_64/registers.h"
#include "machine_code.h"

static void instructions_are_described_and_known_to_be_emulated_or_not(void)
{
    const struct {
        struct snippet code;
        enum nmt_instruction_kind kind;
        bool emulated;
    } cases[] = {
        {SNIPPET("push rbp"), NMT_INSN_PUSH, true},
        {SNIPPET("push r15"), NMT_INSN_PUSH, true},
        {SNIPPET("push 1"), NMT_INSN_PUSH, false},
        {SNIPPET("pop rbp"), NMT_INSN_POP, false},
        {SNIPPET("nop"), NMT_INSN_SIMPLE, true},
        {SNIPPET("pause"), NMT_INSN_OTHER, false},
        {SNIPPET("endbr64"), NMT_INSN_SIMPLE, false},
        {SNIPPET("mov rax, rdi"), NMT_INSN_ADD, false},
        {SNIPPET("mov eax, edi"), NMT_INSN_SIMPLE, false},
        {SNIPPET("je . + 2"), NMT_INSN_BRANCH, true},
        {SNIPPET("je . + 1000"), NMT_INSN_BRANCH, true},
        {SNIPPET("jrcxz . + 2"), NMT_INSN_BRANCH, false},
        {SNIPPET("jmp . + 1000"), NMT_INSN_JUMP, true},
        {SNIPPET(".byte 0xf2; jmp . + 1000"), NMT_INSN_JUMP, false}, /* bnd */
        {SNIPPET("jmp [rip + 8]"), NMT_INSN_JUMP_VIA_SLOT, false},
        {SNIPPET("notrack jmp rax"), NMT_INSN_JUMP_COMPUTED, false},
        {SNIPPET("call . + 1000"), NMT_INSN_CALL, true},
        {SNIPPET("call rax"), NMT_INSN_CALL, false},
        {SNIPPET("ret"), NMT_INSN_RETURN, false},
        {SNIPPET("int3"), NMT_INSN_TRAP, false},
    };

    FOR_EACH (row, cases) {
        struct snippet cut = row->code;
        struct nmt_decoder *decoder = snippet_decoder(&row->code);
        struct nmt_decoder *cut_decoder = snippet_decoder(&cut);
        struct nmt_instruction instruction;

        assert_true(nmt_decoder_read(decoder, row->code.start, &instruction));
        assert_int_equal(instruction.size, snippet_size(&row->code));
        assert_int_equal(instruction.kind, row->kind);
        assert_int_equal(instruction.emulated, row->emulated);
        cut.end--;
        assert_false(nmt_decoder_read(cut_decoder, cut.start, &instruction));
        nmt_decoder_free(cut_decoder);
        nmt_decoder_free(decoder);
    }
}

/* glibc has code for every extension of the instruction set that it knows. */
static void all_of_glibc_is_decoded_as_objdump_does_or_refused(void)
{
    struct nmt_image *image = open_image(GLIBC);
    g_autoptr(GArray) listing = objdump_listing(GLIBC, 0, INT64_MAX);
    struct nmt_instruction instruction;
    unsigned decoded = 0;

    for (guint i = 0; i < listing->len; i++) {
        const struct listed_instruction *listed =
            &g_array_index(listing, struct listed_instruction, i);

        /* objdump shows a wait and the x87 instruction after it as one. */
        if (g_str_has_prefix(listed->text, "fst") || g_str_has_prefix(listed->text, "fclex") ||
            !nmt_decoder_read(nmt_image_decoder(image), listed->start, &instruction))
            continue;
        decoded++;
        if (instruction.size != listed->end - listed->start ||
            (*listed->text == 'j' && listed->target && listed->target != instruction.target))
            fail_msg("'%s' was decoded with %u bytes", listed->text, instruction.size);
    }
    assert_in_range(decoded, MAX(100000, listing->len / 100 * 95), listing->len);
    nmt_image_unref(image);
}

int main(void)
{
    return RUN_TESTS(instructions_are_described_and_known_to_be_emulated_or_not,
                     all_of_glibc_is_decoded_as_objdump_does_or_refused);
}
