#include "binary/parts.h"

#include "builds.h"

static void only_the_compilers_marks_make_a_part(void)
{
    static const struct {
        const char *name;
        size_t length;
    } cases[] = {{"f.cold", 1},   {"f.cold.12", 1}, {"f.__part.3", 1},    {"_Z1fv.eh", 5},
                 {"f.part.0", 0}, {"f.cold.", 0},   {"f.part.0.cold", 8}, {"main.coldStart", 0},
                 {".cold", 0},    {"f.7", 0},       {"cold", 0}};

    FOR_EACH (row, cases)
        assert_int_equal(nmt_parts_function_length(row->name), row->length);
}

/* Static functions of one name in two files, and a global one in a third. */
static void each_part_belongs_to_the_function_of_its_own_file(void)
{
    static const char *const compilers[] = {"gcc", "clang -fbasic-block-sections=all"};

    scratch_file("unit.c", "void abort(void); volatile int NAME;\n"
                           "KIND __attribute__((noinline, used)) void twin(void)\n"
                           "{ if (NAME) abort(); NAME = 1; }\n");
    FOR_EACH (compiler, compilers) {
        in_scratch("cc='%s -O2 -g -fPIC'; for name in a b; do cp unit.c $name.c;"
                   " $cc -DKIND=static -DNAME=$name -c $name.c; done;"
                   "$cc -DKIND= -DNAME=c -shared a.o unit.c b.o -o twins.so",
                   *compiler);
        struct nmt_image *image = open_image(scratch_path("twins.so"));
        g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);

        for (guint i = 0; i < image->symbols->len; i++) {
            const struct nmt_symbol *part = &g_array_index(image->symbols, struct nmt_symbol, i);
            const struct nmt_symbol *whole = nmt_symbols_function_at(image->symbols, part->address);
            struct nmt_source_position positions[2][NMT_MAX_INLINE_DEPTH];

            if (!g_str_has_prefix(part->name, "twin."))
                continue;
            assert_string_equal(whole->name, "twin");
            assert_int_equal(
                nmt_image_source_at(image, part->address + part->size - 1, positions[0]), 1);
            assert_int_equal(nmt_image_source_at(image, whole->address, positions[1]), 1);
            assert_string_equal(positions[0]->file, positions[1]->file);
            g_hash_table_add(functions, GSIZE_TO_POINTER(whole->address));
        }
        assert_int_equal(g_hash_table_size(functions), 3);
        nmt_image_unref(image);
    }
}

int main(void)
{
    return RUN_TESTS(only_the_compilers_marks_make_a_part,
                     each_part_belongs_to_the_function_of_its_own_file);
}
