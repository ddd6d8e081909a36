#include "binary/cfi.h"

#include "machine_code.h"

/* The last instruction of each function has the rule that the directives before it describe. */
static const char source[] =
    ".macro function name, directives:vararg\n"
    ".cfi_startproc; nop; .irp directive, \\directives; \\directive; .endr\n"
    ".type \\name, @function; \\name: ret; .size \\name, 1; .cfi_endproc\n"
    ".endm\n"
    "function leaf\n"
    "function framed, \".cfi_def_cfa rbp, 16\", \".cfi_offset rbp, -16\"\n"
    /* As GCC realigns a stack: CFA = [rbp - 8], and rbp is saved at [rbp]. */
    "function realigned, \".cfi_escape 15, 3, 0x76, 0x78, 6\", \".cfi_escape 16, 6, 2, 0x76, 0\"\n"
    "function handler, .cfi_signal_frame\n"
    "function outermost, \".cfi_undefined rip\"\n"
    "function based_on_r10, \".cfi_def_cfa r10, 0\"\n"
    "function returns_by_register, \".cfi_register rip, rdi\"\n"
    ".type uncovered, @function; uncovered: ret\n";

static void rows_are_reduced_or_refused(void)
{
    static const struct {
        const char *function;
        struct nmt_unwind_rule rule;
    } cases[] = {
        {"leaf", {NMT_RULE_CALLER, NMT_REG_SP, false, false, 8, {{0}}}},
        {"framed",
         {NMT_RULE_CALLER,
          NMT_REG_BP,
          false,
          false,
          16,
          {[NMT_REG_BP] = {NMT_SAVED_AT_CFA, 0, -16}}}},
        {"realigned",
         {NMT_RULE_CALLER,
          NMT_REG_BP,
          true,
          false,
          -8,
          {[NMT_REG_BP] = {NMT_SAVED_AT_REGISTER, NMT_REG_BP, 0}}}},
        {"handler", {NMT_RULE_CALLER, NMT_REG_SP, false, true, 8, {{0}}}},
        {"outermost", {.kind = NMT_RULE_OUTERMOST}},
        {"based_on_r10", {.kind = NMT_RULE_NONE}},
        {"returns_by_register", {.kind = NMT_RULE_NONE}},
        {"uncovered", {.kind = NMT_RULE_NONE}},
    };
    const char *library = scratch_path("rows.so");

    output_of(formatted("cc -shared -nostdlib -o %s %s", library, scratch_file("rows.s", source)));
    struct nmt_image *image = open_image(library);
    Dwarf_CFI *cfi = dwarf_getcfi_elf(image->file->elf);
    FOR_EACH (row, cases) {
        uint64_t address = function_address(image, row->function);
        struct nmt_unwind_rule rule = {.kind = NMT_RULE_NONE};

        assert_int_equal(nmt_cfi_rule(cfi, address, &rule), row->rule.kind != NMT_RULE_NONE);
        assert_int_equal(rule.kind, row->rule.kind);
        if (rule.kind != NMT_RULE_CALLER)
            continue;
        assert_memory_equal(&rule, &row->rule, offsetof(struct nmt_unwind_rule, saved));
        assert_int_equal(rule.saved[NMT_REG_IP].offset, -8);
        assert_int_equal(rule.saved[NMT_REG_BP].how, row->rule.saved[NMT_REG_BP].how);
        assert_int_equal(rule.saved[NMT_REG_BP].base, row->rule.saved[NMT_REG_BP].base);
        assert_int_equal(rule.saved[NMT_REG_BP].offset, row->rule.saved[NMT_REG_BP].offset);
    }
    dwarf_cfi_end(cfi);
    nmt_image_unref(image);
}

static void a_stripped_binary_still_shows_where_its_functions_start(void)
{
    const char *path = scratch_path("stripped");

    output_of(
        formatted("objcopy --strip-all -R .note.gnu.build-id %s %s", WORKLOAD("stacks"), path));
    struct nmt_image *whole = open_image(WORKLOAD("stacks"));
    struct nmt_image *stripped = open_image(path);
    uint64_t address = function_address(whole, "wrapper");
    assert_null(nmt_symbols_at(stripped->symbols, address));
    assert_true(nmt_decoder_starts_function(nmt_image_decoder(stripped), address));
    assert_false(nmt_decoder_starts_function(nmt_image_decoder(stripped), address + 1));
    nmt_image_unref(stripped);
    nmt_image_unref(whole);
}

int main(void)
{
    return RUN_TESTS(rows_are_reduced_or_refused,
                     a_stripped_binary_still_shows_where_its_functions_start);
}
