/* These objects are only compiled. Never load one: a large frame can corrupt the kernel. */
#include "unit.h"

#define STORES(bytes)                                                                              \
    "int entry(long n) { volatile long a[" #bytes " / 8];"                                         \
    "for (int i = 0; i < sizeof(a) / 8; i++) a[i] = n; return 0; }"
/* No instruction of this one touches its frame; it only hands out an address in it. */
#define LENDS(bytes)                                                                               \
    "__attribute__((noinline)) int lends(void) { long a[" #bytes " / 8];"                          \
    "return ((int (*)(void *, int))16)(a, sizeof(a)); }"

static void a_frame_over_the_limit_is_rejected_by_name(void)
{
    static const struct {
        const char *source, *complaint;
    } cases[] = {
        {STORES(48) LENDS(48), NULL},
        {STORES(56), "entry has a frame of 56 bytes"},
        {STORES(256), "entry has a frame of 256 bytes"},
        {STORES(8) LENDS(64), "lends has a frame of 64 bytes"},
        {"int only_data;", "no BPF function"},
    };
    const char *object = scratch_path("program.o");

    FOR_EACH (row, cases) {
        output_of(formatted("clang -target bpf -mcpu=v3 -O2 -c -o %s %s", object,
                            scratch_file("program.c", row->source)));
        struct command_result check =
            run_command(formatted("scripts/check-bpf-frames %s 48", object));

        assert_int_equal(check.succeeded, !row->complaint);
        if (row->complaint)
            assert_contains(check.errors, row->complaint);
    }
}

static void a_file_that_is_no_object_is_rejected(void)
{
    assert_false(run_command("scripts/check-bpf-frames Makefile 48").succeeded);
}

int main(void)
{
    return RUN_TESTS(a_frame_over_the_limit_is_rejected_by_name,
                     a_file_that_is_no_object_is_rejected);
}
