#include "runtime/cpython/births.h"

#include "arch/hook_tests.h"
#include "census/language.h"
#include "core/runtime.h"
#include "runtime/cpython/binary.h"

#define FUNCTION "_Py_NewReference"
/* Of a large program that has an interpreter built in, this much around that is searched. */
#define MOST_CODE_BYTES (16 * NMT_MIB)
#define MAX_POINTS 1000

struct births {
    GArray *points;
    struct nmt_symbol *symbols;
};

static void free_births(void *data)
{
    struct births *births = data;

    g_array_unref(births->points);
    g_free(births->symbols);
    g_free(births);
}

static GArray *find_tests(struct nmt_image *image, const struct nmt_python_binary *binary)
{
    const struct nmt_symbol *function = nmt_symbols_named(image->symbols, FUNCTION);

    for (guint i = 0; function && i < image->file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(image->file->segments, GElf_Phdr, i);

        if (segment->p_flags & PF_X && function->address - segment->p_vaddr < segment->p_filesz)
            return nmt_hook_tests_find(
                nmt_image_decoder(image),
                &(struct nmt_hook_search){
                    function->address, binary->runtime,
                    MAX(segment->p_vaddr, nmt_excess(function->address, MOST_CODE_BYTES)),
                    MIN(segment->p_vaddr + segment->p_filesz,
                        function->address + MOST_CODE_BYTES)});
    }
    return g_array_new(FALSE, FALSE, sizeof(struct nmt_hook_test));
}

static void *find_births(struct nmt_image *image, const void *binary)
{
    g_autoptr(GArray) tests = find_tests(image, binary);
    struct births *births = g_new(struct births, 1);

    *births = (struct births){g_array_new(FALSE, FALSE, sizeof(struct nmt_entry_point)),
                              g_new(struct nmt_symbol, tests->len + 1)};
    for (guint i = 0; i < tests->len && births->points->len < MAX_POINTS; i++) {
        const struct nmt_hook_test *test = &g_array_index(tests, struct nmt_hook_test, i);
        struct nmt_entry_point point = {
            &births->symbols[i],
            {.action = NMT_PROBE_NOTE,
             .block_argument = test->stack_word ? NMT_NOTED_STACK_WORD(test->stack_word - 1)
                                                : NMT_NOTED_REGISTER(test->general_register)}};

        births->symbols[i] = (struct nmt_symbol){.address = test->address, .name = FUNCTION};
        if (!test->displacement || test->displacement == NMT_OBJECT_STEP ||
            test->displacement == 2 * NMT_OBJECT_STEP)
            g_array_append_val(births->points, point);
    }
    return births;
}

const GArray *nmt_python_birth_points(struct nmt_image *image)
{
    const struct nmt_python_binary *binary = nmt_python_binary_of(image);

    return binary && !binary->obstacle
               ? ((const struct births *)nmt_image_derive(image, "cpython births", find_births,
                                                          binary, free_births))
                     ->points
               : NULL;
}
