/* Whole binaries, sound and corrupt, through everything that reads them. */
#include "binary/image.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "machine_code.h"
#include "source/planner.h"

static unsigned line_with(const char *path, const char *words)
{
    const char *text = file_contents(path, NULL);
    unsigned line = 1;

    assert_contains(text, words);
    for (const char *end = strstr(text, words); text < end; text++)
        line += *text == '\n';
    return line;
}

static void inlined_calls_have_their_own_lines_also_in_a_separate_debug_file(void)
{
    const char *source = "tests/workloads/stacks.c";
    const char *debug_file = scratch_path("stacks.debug");
    const char *const paths[] = {WORKLOAD("stacks"), scratch_path("stripped")};

    output_of(formatted("objcopy --only-keep-debug --compress-debug-sections %s %s", paths[0],
                        debug_file));
    output_of(formatted("objcopy --strip-all --add-gnu-debuglink=%s %s %s", debug_file, paths[0],
                        paths[1]));
    FOR_EACH (path, paths) {
        struct nmt_image *image = open_image(*path);
        uint64_t start = function_address(image, "inlined");
        g_autoptr(GArray) listing = objdump_listing(paths[0], start, start + 64);
        const struct listed_instruction *call = (const void *)listing->data;
        struct nmt_source_position positions[NMT_MAX_INLINE_DEPTH];

        while (!strstr(call->text, "<malloc"))
            call++;
        assert_int_equal(nmt_image_source_at(image, call->end - 1, positions), 2);
        assert_string_equal(positions[0].function, "inlined_helper");
        assert_int_equal(positions[0].line, line_with(source, "the inlined call"));
        assert_string_equal(positions[1].function, "inlined");
        assert_int_equal(positions[1].line, line_with(source, "the inlining call"));
        assert_true(g_str_has_suffix(positions[1].file, source));
        nmt_image_unref(image);
    }
}

static struct nmt_image *open_bytes(const void *bytes, size_t size)
{
    g_autoptr(GError) error = NULL;
    int fd = memfd_create("binary", MFD_CLOEXEC);

    assert_int_equal(write(fd, bytes, size), size);
    struct nmt_image *image = nmt_image_open(fd, "/nonexistent/binary", -1, &error);
    assert_true(image ? !error : error && (error->code == ENOEXEC || error->code == ENOTSUP));
    return image;
}

static void read_function(struct nmt_image *image, const struct nmt_symbol *symbol)
{
    uint64_t address = symbol->address + random_below(MAX(symbol->size, 1));
    const struct nmt_symbol *covering = nmt_symbols_at(image->symbols, address);
    struct nmt_unwind_rule rule = nmt_image_unwind_rule(image, address, random_below(2));
    struct nmt_source_position positions[NMT_MAX_INLINE_DEPTH];
    unsigned count = nmt_image_source_at(image, address, positions);

    assert_true(!covering || address - covering->address < covering->size);
    g_free(nmt_symbol_demangle(symbol->name, true));
    /* The unwinder uses these as indices. */
    assert_in_range(rule.cfa_base, 0, NMT_REG_COUNT - 1);
    for (unsigned reg = 0; reg < NMT_REG_COUNT; reg++)
        assert_in_range(rule.saved[reg].base, 0, NMT_REG_COUNT - 1);
    assert_in_range(count, 0, NMT_MAX_INLINE_DEPTH);
    for (unsigned i = 0; i < count; i++)
        g_free(g_strconcat(or_none(positions[i].function), or_none(positions[i].file),
                           positions[i].directory, NULL));
}

static void read_everything(struct nmt_image *image)
{
    struct nmt_plan *plan =
        nmt_plan_new(image, &(struct nmt_plan_options){true, random_below(2), true, true,
                                                       random_below(2), random_below(2)});

    for (guint i = 0; i < plan->probes->len; i++)
        assert_in_range(g_array_index(plan->probes, struct nmt_probe, i).offset, 0,
                        image->file->status.st_size - 1);
    nmt_plan_free(plan);
    for (guint i = 0; i < image->symbols->len; i += 1 + image->symbols->len / 32)
        read_function(image, &g_array_index(image->symbols, struct nmt_symbol, i));
}

/* Each section and table of headers is as likely to be hit as any other, whatever its size. */
static void corrupt(uint8_t *copy, const Elf64_Ehdr *header)
{
    const Elf64_Shdr *section = (const Elf64_Shdr *)((const char *)header + header->e_shoff) +
                                random_below(header->e_shnum);
    const size_t stretches[][2] = {
        {0, header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr)},
        {(const char *)section - (const char *)header, sizeof(*section)},
        {section->sh_offset, section->sh_type == SHT_NOBITS ? 0 : MIN(section->sh_size, 32)},
        {section->sh_offset, section->sh_type == SHT_NOBITS ? 0 : section->sh_size}};
    const size_t *stretch = RANDOM_ELEMENT(stretches);

    for (uint64_t count = 1 + random_below(1 + MIN(stretch[1] / 64, 32)); count; count--)
        mutate_bytes(copy + stretch[0], stretch[1]);
}

static void fuzz(const char *path, unsigned rounds)
{
    size_t size;
    const char *original = file_contents(path, &size);
    unsigned opened = 0;

    FOR_ROUNDS (rounds) {
        g_autofree uint8_t *copy = g_memdup2(original, size);

        for (uint64_t count = 1 + random_below(6); count; count--)
            corrupt(copy, (const Elf64_Ehdr *)original);
        struct nmt_image *image = open_bytes(copy, random_below(20) ? size : random_below(size));
        if (image)
            read_everything(image);
        opened += image != NULL;
        nmt_image_unref(image);
    }
    assert_in_range(opened, rounds / 2, UINT32_MAX);
}

static void a_corrupt_program_with_dwarf_is_read_safely(void)
{
    fuzz(WORKLOAD("stacks"), 1500);
}

static void a_corrupt_allocator_is_planned_safely(void)
{
    fuzz(LIBRARY("libmimalloc.so"), 60);
}

static void a_truncated_binary_is_refused_or_known_not_to_be_whole(void)
{
    size_t size;
    const char *bytes = file_contents(WORKLOAD("stacks"), &size);

    for (size_t cut = 0; cut < size; cut = MIN(size, cut * 5 / 4 + 1)) {
        const size_t lengths[] = {cut, size - cut};

        FOR_EACH (length, lengths) {
            struct nmt_image *image = open_bytes(bytes, *length);

            assert_int_equal(image && nmt_elf_file_is_whole(image->file), *length == size);
            if (image)
                read_everything(image);
            nmt_image_unref(image);
        }
    }
}

static void a_binary_without_section_headers_keeps_its_cfi(void)
{
    size_t size;
    Elf64_Ehdr *header = (Elf64_Ehdr *)file_contents(WORKLOAD("stacks"), &size);
    struct nmt_image *whole = open_bytes(header, size);

    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    struct nmt_image *bare = open_bytes(header, size);
    /* A rule that is worked out from the code has it relative to a register instead. */
    assert_int_equal(nmt_image_unwind_rule(bare, function_address(whole, "wrapper"), false)
                         .saved[NMT_REG_IP]
                         .how,
                     NMT_SAVED_AT_CFA);
    nmt_image_unref(bare);
    nmt_image_unref(whole);
}

int main(void)
{
    return RUN_TESTS(inlined_calls_have_their_own_lines_also_in_a_separate_debug_file,
                     a_corrupt_program_with_dwarf_is_read_safely,
                     a_corrupt_allocator_is_planned_safely,
                     a_truncated_binary_is_refused_or_known_not_to_be_whole,
                     a_binary_without_section_headers_keeps_its_cfi);
}
