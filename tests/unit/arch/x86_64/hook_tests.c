#include "arch/hook_tests.h"

#include "machine_code.h"

#define RAX 10
#define RBX 5
#define RDI 14
#define NONE 255

/* The function, then the hook as label 1, and then a caller into which the first is inlined. */
#define DIRECT                                                                                     \
    "cmp dword ptr [rip + 100], 0; jne 2f; ret; 2: push rax; call 1f; ret; 1: ret;" NEXT_FUNCTION
#define BY_POINTER                                                                                 \
    "mov rax, [rdx + 0x100]; test rax, rax; je 2f; mov rdx, [rdx + 0x108]; xor esi, esi; jmp "     \
    "rax; 2: ret;" NEXT_FUNCTION

static GArray *tests_in(const struct snippet *snippet)
{
    struct nmt_decoder *decoder = snippet_decoder(snippet);
    GArray *tests = nmt_hook_tests_find(
        decoder, &(struct nmt_hook_search){snippet->start, 0x1000, snippet->start, snippet->end});

    nmt_decoder_free(decoder);
    return tests;
}

static void each_copy_is_found_with_the_place_of_its_argument(void)
{
    const struct {
        struct snippet code;
        uint8_t general_register, stack_word;
        int32_t displacement;
    } rows[] = {
        {SNIPPET(DIRECT MARK "jne 3f; ret; 3: mov rdi, rbx; call 1b"), RBX, 0, 0},
        {SNIPPET(DIRECT MARK "je 3f; mov rcx, rax; lea rdi, [rcx + 16]; call 1b; 3: ret"), RAX, 0,
         16},
        {SNIPPET(DIRECT MARK "jne 3f; ret; 3: jmp 4f; .fill 200, 1, 0x90; 4: call 1b"), RDI, 0, 0},
        {SNIPPET(DIRECT MARK "jne 3f; ret; 3: mov rdi, [rsp + 16]; call 1b"), 0, 3, 0},
        {SNIPPET(DIRECT MARK "jne 3f; ret; 3: mov rdi, [rbx]; call 1b"), NONE, 0, 0},
        {SNIPPET(DIRECT MARK "jne 3f; ret; 3: call 3b; call 1b"), NONE, 0, 0},
        {SNIPPET("test eax, eax; jne 2f; ret; 2: call [rip + 1f]; 1: ret;" NEXT_FUNCTION MARK
                 "je 3f; mov rdi, rbx; call [rip + 1b]; 3: ret"),
         RBX, 0, 0},
        /* The bytes of a branch, within a constant. */
        {SNIPPET(DIRECT "mov eax, 0x00740000; call 1b"), NONE, 0, 0},
        {SNIPPET(BY_POINTER MARK
                 "je 3f; xor esi, esi; mov rdx, [rcx + 0x108]; mov rdi, rbx; call rax; 3: ret"),
         RBX, 0, 0},
        {SNIPPET(BY_POINTER MARK "je 3f; mov esi, 1; mov rdx, [rcx + 0x108]; call rax; 3: ret"),
         NONE, 0, 0},
        {SNIPPET(BY_POINTER MARK "je 3f; xor esi, esi; mov rdx, [rcx + 0x110]; call rax; 3: ret"),
         NONE, 0, 0}};

    FOR_EACH (row, rows) {
        g_autoptr(GArray) tests = tests_in(&row->code);
        const struct nmt_hook_test *found = (const void *)tests->data;

        assert_int_equal(tests->len, row->general_register == NONE ? 1 : 2);
        assert_int_equal(found[0].general_register, RDI);
        if (tests->len == 1)
            continue;
        assert_int_equal(found[1].address, row->code.mark);
        assert_int_equal(found[1].general_register, row->general_register);
        assert_int_equal(found[1].stack_word, row->stack_word);
        assert_int_equal(found[1].displacement, row->displacement);
    }
}

static void an_inlined_hook_leaves_only_the_function_itself(void)
{
    struct snippet code =
        SNIPPET("mov rbx, rdi; mov edi, 1; test eax, eax;" MARK
                "jne 2f; ret; 2: mov rdi, [rip + 9]; call 1f; 1: ret;" NEXT_FUNCTION
                "je 3f; call 1b; 3: ret");
    g_autoptr(GArray) tests = tests_in(&code);

    assert_int_equal(tests->len, 1);
    assert_int_equal(g_array_index(tests, struct nmt_hook_test, 0).address, code.mark);
    assert_int_equal(g_array_index(tests, struct nmt_hook_test, 0).general_register, RBX);
}

int main(void)
{
    return RUN_TESTS(each_copy_is_found_with_the_place_of_its_argument,
                     an_inlined_hook_leaves_only_the_function_itself);
}
