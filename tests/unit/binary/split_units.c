/* Each way of building a program, against llvm-symbolizer at every instruction. */
#include "builds.h"

#include <fcntl.h>
#include <unistd.h>

#include "binary/types.h"

#define PACK "llvm-dwp -e shop -o shop.dwp; rm *.dwo"
#define EACH_FILE(command) "for file in shop $(ls | grep '[.]dw'); do " command " $file; done"
#define ZSTD EACH_FILE("objcopy --compress-debug-sections=zstd")

/* The outermost function's name comes from the symbols, so it is left out. */
static void append_positions(GString *text, struct nmt_image *image, uint64_t address)
{
    struct nmt_source_position positions[NMT_MAX_INLINE_DEPTH];
    unsigned count = nmt_image_source_at(image, address, positions);

    g_string_append_printf(text, "%lx", address);
    for (unsigned i = 0; i < count; i++)
        if (positions[i].line)
            g_string_append_printf(text, " %s %s:%u", i + 1 < count ? positions[i].function : "",
                                   strrchr(positions[i].file, '/') + 1, positions[i].line);
    g_string_append_c(text, '\n');
}

static const char *oracle_says(const char *program, const GArray *listing)
{
    g_autoptr(GString) addresses = g_string_new(NULL);
    GString *text = g_string_new(NULL);

    for (guint i = 0; i < listing->len; i++)
        g_string_append_printf(addresses, " 0x%lx",
                               g_array_index(listing, struct listed_instruction, i).start);
    g_auto(GStrv) answers = g_strsplit(
        output_of(formatted("llvm-symbolizer --no-demangle -e %s %s", program, addresses->str)),
        "\n\n", -1);
    for (guint i = 0; i < listing->len; i++) {
        g_auto(GStrv) lines = g_strsplit(answers[i], "\n", -1);

        g_string_append_printf(text, "%lx",
                               g_array_index(listing, struct listed_instruction, i).start);
        for (char **pair = lines; *pair; pair += 2) {
            *strrchr(pair[1], ':') = '\0';
            if (!g_str_has_suffix(pair[1], ":0"))
                g_string_append_printf(text, " %s %s", pair[2] ? pair[0] : "",
                                       strrchr(pair[1], '/') + 1);
        }
        g_string_append_c(text, '\n');
    }
    return freed_later(g_string_free(text, FALSE));
}

static uint64_t variable_address(const struct nmt_image *image, const char *name)
{
    g_autoptr(GArray) variables = nmt_image_objects(image);

    return nmt_symbols_named(variables, name)->address;
}

static void assert_types(struct nmt_image *image)
{
    struct nmt_types *types = nmt_types_new(image);
    g_autoptr(GString) members = g_string_new(NULL);
    struct nmt_type shelf = nmt_types_of_variable(types, variable_address(image, "g_shelf"));
    struct nmt_type order = nmt_types_follow(types, shelf, 8, members).type;
    struct nmt_type_facts facts = nmt_types_describe(types, order);

    nmt_types_follow(types, order, 8, members);
    assert_string_equal(members->str, ".newest.note");
    assert_string_equal(or_none(freed_later(facts.name)), "order");
    assert_int_equal(facts.size, 256);
    assert_int_equal(nmt_types_describe(types, nmt_types_named(types, "none")).size, 0);
    nmt_types_free(types);
}

static void assert_as_oracle(const char *program, const GArray *listing, const char *expected)
{
    struct nmt_image *image = open_image(program);
    g_autoptr(GString) found = g_string_new(NULL);

    for (guint i = 0; i < listing->len; i++)
        append_positions(found, image, g_array_index(listing, struct listed_instruction, i).start);
    assert_string_equal(or_none(nmt_image_debug_warning(image)), or_none(NULL));
    g_auto(GStrv) ours = g_strsplit(found->str, "\n", -1);
    g_auto(GStrv) theirs = g_strsplit(expected, "\n", -1);
    for (guint i = 0; i < listing->len; i++)
        assert_string_equal(ours[i], theirs[i]);
    assert_types(image);
    nmt_image_unref(image);
}

/* Padding has whatever line came before it, in a way that no two readers agree on. */
static GArray *instructions_of(const char *program)
{
    GArray *listing = objdump_listing(program, 0, UINT32_MAX);

    for (guint i = listing->len; i--;) {
        const char *text = g_array_index(listing, struct listed_instruction, i).text;

        if (strstr(text, "nop") || strstr(text, "xchg"))
            g_array_remove_index(listing, i);
    }
    return listing;
}

static void every_build_has_the_oracles_lines_and_its_types(void)
{
    static const struct {
        const char *compiler;
        const char *changes[3]; /* each is made in turn, and must change no answer */
    } builds[] = {
        {"gcc -O2 -gdwarf-4 -gsplit-dwarf", {PACK}},
        {"gcc -O2 -gdwarf-5 -gsplit-dwarf", {PACK, ZSTD}},
        {"gcc -O2 -gdwarf-4 -gsplit-dwarf -fdebug-types-section", {PACK}},
        {"gcc -O2 -gdwarf-5 -gsplit-dwarf -fdebug-types-section", {PACK}},
        {"gcc -O2 -gdwarf-5 -gsplit-dwarf -gdwarf64", {ZSTD}},
        /* With all its code in one section, a unit's ranges count from the skeleton's address. */
        {"gcc -O1 -gdwarf-4 -gsplit-dwarf -fno-reorder-functions", {NULL}},
        {"gcc -O1 -gdwarf-5 -gsplit-dwarf -fno-reorder-functions", {NULL}},
        {"clang -O2 -gdwarf-4 -gsplit-dwarf", {PACK}},
        {"clang -O2 -gdwarf-5 -gsplit-dwarf", {PACK}},
        {"clang -O2 -gdwarf-5 -gsplit-dwarf=single -ffunction-sections", {NULL}},
        {"clang -O2 -gdwarf-5 -gsplit-dwarf -fbasic-block-sections=all", {PACK}},
        {"gcc -O2",
         {ZSTD, "objcopy --compress-debug-sections=zlib-gnu shop",
          "objcopy --decompress-debug-sections shop; cp shop twin; dwz -m common shop twin"}},
    };

    FOR_EACH (build, builds) {
        const char *directory = formatted("%td", build - builds);
        const char *program = build_shop(directory, build->compiler);
        g_autoptr(GArray) listing = instructions_of(program);
        /* llvm-symbolizer 14 misses those ranges, so it reads the same code, not split. */
        const char *twin = build_shop("twin", formatted("%s -gno-split-dwarf", build->compiler));
        const char *expected = oracle_says(twin, listing);

        assert_contains(expected, " helper builds.c:");
        assert_contains(expected, " scribble builds.c:");
        assert_as_oracle(program, listing, expected);
        for (size_t i = 0; i < G_N_ELEMENTS(build->changes) && build->changes[i]; i++) {
            in_scratch("cd %s; %s", directory, build->changes[i]);
            assert_as_oracle(program, listing, expected);
        }
    }
}

static void a_type_unit_serves_all_the_units_that_share_it(void)
{
    static const char *const compilers[] = {"g++ -gdwarf-4", "clang++ -gdwarf-5"};

    scratch_file("unit.cpp", "namespace shop { struct Bin { long count; Bin *next; }; }\n"
                             "typedef shop::Bin Alias; Alias NAME[3][2];\n");
    FOR_EACH (compiler, compilers) {
        in_scratch("cc='%s -g -fPIC -gsplit-dwarf -fdebug-types-section'; for name in a b; do"
                   " cp unit.cpp $name.cpp; $cc -DNAME=$name -c $name.cpp; done;"
                   "gcc -shared a.o b.o -o shop;" PACK,
                   *compiler);
        struct nmt_image *image = open_image(scratch_path("shop"));
        struct nmt_types *types = nmt_types_new(image);
        const struct nmt_type found[] = {nmt_types_of_variable(types, variable_address(image, "a")),
                                         nmt_types_of_variable(types, variable_address(image, "b")),
                                         nmt_types_named(types, "shop::Bin")};

        for (size_t i = 0; i < G_N_ELEMENTS(found); i++) {
            struct nmt_type_facts facts = nmt_types_describe(types, found[i]);
            g_autoptr(GString) members = g_string_new(NULL);

            nmt_types_follow(types, found[i], facts.size - 8, members);
            assert_int_equal(facts.size, i < 2 ? 96 : 16);
            assert_string_equal(members->str, i < 2 ? "[].next" : ".next");
            g_free(facts.name);
        }
        nmt_types_free(types);
        nmt_image_unref(image);
    }
}

static void a_skeleton_with_its_inlined_calls_needs_no_other_file_for_lines(void)
{
    const char *program = build_shop(".", "clang -O2 -gsplit-dwarf -fsplit-dwarf-inlining");

    in_scratch("rm *.dwo");
    struct nmt_image *image = open_image(program);
    assert_string_equal(leak_in(image, program), known_leak());
    assert_null(nmt_image_debug_warning(image));
    nmt_types_free(nmt_types_new(image));
    assert_contains(nmt_image_debug_warning(image), "first.dwo is missing");
    nmt_image_unref(image);
}

static void the_cost_of_types_counts_the_split_files(void)
{
    const char *program = build_shop(".", "gcc -O2 -gsplit-dwarf");
    const char *const steps[] = {"true", PACK, "rm shop.dwp"};
    uint64_t bytes[G_N_ELEMENTS(steps)];

    FOR_EACH (step, steps) {
        in_scratch("%s", *step);
        struct nmt_image *image = open_image(program);
        bytes[step - steps] = nmt_image_split_dwarf_bytes(image);
        nmt_image_unref(image);
    }
    assert_in_range(bytes[0] - bytes[2], 2000, 20000);
    assert_in_range(bytes[1] - bytes[2], 2000, 20000);
}

static void corrupt_section(uint8_t *copy, const char *original)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)original;
    size_t at = header->e_shoff + (1 + random_below(header->e_shnum - 1)) * sizeof(Elf64_Shdr);
    Elf64_Shdr section;

    memcpy(&section, original + at, sizeof(section));
    if (!random_below(8))
        mutate_bytes(copy + at, sizeof(section));
    else if (section.sh_size && section.sh_type != SHT_NOBITS)
        mutate_bytes(copy + section.sh_offset,
                     random_below(2) ? section.sh_size : MIN(section.sh_size, 64));
}

static unsigned read_all(const char *program, const GArray *listing)
{
    struct nmt_image *image = open_image(program);
    struct nmt_source_position positions[NMT_MAX_INLINE_DEPTH];
    struct nmt_types *types = nmt_types_new(image);
    g_autoptr(GString) members = g_string_new(NULL);

    for (guint i = 0; i < listing->len; i++) {
        uint64_t address = g_array_index(listing, struct listed_instruction, i).start;

        for (unsigned k = nmt_image_source_at(image, address, positions); k--;)
            g_free(g_strconcat(or_none(positions[k].function), positions[k].file, NULL));
    }
    struct nmt_type shelf = nmt_types_of_variable(types, variable_address(image, "g_shelf"));
    g_free(nmt_types_describe(types, nmt_types_follow(types, shelf, 8, members).type).name);
    nmt_types_free(types);
    nmt_image_split_dwarf_bytes(image);

    bool has_warned = nmt_image_debug_warning(image);
    nmt_image_unref(image);
    return has_warned;
}

static void corrupt_split_files_are_read_safely(void)
{
    static const struct {
        const char *compiler;
        const char *change;
        const char *file;
    } builds[] = {{"gcc -O2 -gdwarf-4 -gsplit-dwarf -fdebug-types-section", PACK, "shop.dwp"},
                  {"clang -O2 -gdwarf-5 -gsplit-dwarf", PACK, "shop.dwp"},
                  {"gcc -O2 -gdwarf-5 -gsplit-dwarf", "true", "second.dwo"},
                  {"gcc -O2 -gdwarf-5 -gsplit-dwarf", ZSTD, "second.dwo"}};

    FOR_EACH (build, builds) {
        const char *directory = formatted("%td", build - builds);
        const char *program = build_shop(directory, build->compiler);
        g_autoptr(GArray) listing = instructions_of(program);
        const char *path = scratch_path(formatted("%s/%s", directory, build->file));
        unsigned warned = 0;
        size_t size;

        in_scratch("cd %s; %s", directory, build->change);
        const char *original = file_contents(path, &size);
        int fd = open(path, O_WRONLY | O_CLOEXEC);
        FOR_ROUNDS (100) {
            g_autofree uint8_t *copy = g_memdup2(original, size);

            for (uint64_t count = 1 + random_below(4); count; count--)
                corrupt_section(copy, original);
            assert_int_equal(pwrite(fd, copy, size, 0), size);
            warned += read_all(program, listing);
        }
        close(fd);
        assert_in_range(warned, 5, UINT32_MAX);
    }
}

int main(void)
{
    return RUN_TESTS(every_build_has_the_oracles_lines_and_its_types,
                     a_type_unit_serves_all_the_units_that_share_it,

                     a_skeleton_with_its_inlined_calls_needs_no_other_file_for_lines,
                     the_cost_of_types_counts_the_split_files, corrupt_split_files_are_read_safely);
}
