#include "unit.h"

static struct command_result check_with(const char *path, const char *text)
{
    const char *tree = scratch_path("user");

    output_of(formatted("rm -rf %s", tree));
    output_of(formatted("cp -r user %s", tree));
    scratch_file(formatted("user/%s", path), text);
    return run_command(formatted("scripts/check-layers %s", tree));
}

static void each_kind_of_fault_is_named(void)
{
    static const struct {
        const char *path, *text, *complaint;
    } cases[] = {
        {"core/new.c", "/* Let it go on. */\n", NULL},
        {"core/new.c", "bool is_hotspot;\n", "core/new.c:1: core/ may not name hotspot"},
        {"core/new.c", "/* As jemalloc does. */\n", "may not name jemalloc"},
        {"account/new.c", "int X86_PAGE;\n", "may not name x86"},
        {"export/new.c", "int jvm;\n", "export/ may not name jvm"},
        {"core/new.c", "int fd = open(path, 0);\n", "core/ may do no I/O"},
        {"account/new.c", "#include \"core/life.h\"\n", "account/ may not include core/"},
        {"source/new.c", "#include \"heap/glibc/heap.h\"\n", "behind the seam"},
        {"core/backlog.c", "#include \"core/life.h\"\n", "an include circle"},
    };

    FOR_EACH (row, cases) {
        struct command_result check = check_with(row->path, row->text);

        assert_int_equal(check.succeeded, !row->complaint);
        if (row->complaint)
            assert_contains(check.errors, row->complaint);
    }
}

int main(void)
{
    return RUN_TESTS(each_kind_of_fault_is_named);
}
