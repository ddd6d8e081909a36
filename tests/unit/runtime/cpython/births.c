/* A probe in the middle of an instruction would corrupt the target, so objdump checks each. */
#include "runtime/cpython/births.h"

#include "base/spans.h"
#include "core/runtime.h"
#include "machine_code.h"

static void every_birth_point_is_a_conditional_branch(void)
{
    static const char path[] = "/usr/bin/python3";
    struct nmt_image *image = open_image(path);
    const GArray *points = nmt_python_birth_points(image);
    g_autoptr(GArray) listing = objdump_listing(path, 0, INT64_MAX);

    assert_in_range(points->len, 1, 1000);
    for (guint i = 0; i < points->len; i++) {
        uint64_t address = g_array_index(points, struct nmt_entry_point, i).symbol->address;
        const struct listed_instruction *listed = nmt_ranges_find(listing, address);

        assert_int_equal(listed->start, address);
        assert_true(g_str_has_prefix(listed->text, "je ") ||
                    g_str_has_prefix(listed->text, "jne "));
    }
    nmt_image_unref(image);
}

static void other_binaries_have_none(void)
{
    struct nmt_image *image = open_image(GLIBC);

    assert_null(nmt_python_birth_points(image));
    nmt_image_unref(image);
}

int main(void)
{
    return RUN_TESTS(every_birth_point_is_a_conditional_branch, other_binaries_have_none);
}
