/* Plans for the installed allocators, checked against objdump's reading of the same code. */
#include "source/planner.h"

#include "arch/control_flow.h"
#include "base/spans.h"
#include "machine_code.h"

static const struct library {
    const char *path, *allocator, *malloc, *free;
} libraries[] = {
    {GLIBC, "glibc", "malloc", "free"},
    {MUSL, "musl", "malloc", "free"},
    {LIBRARY("libjemalloc.so.2"), "jemalloc", "malloc", "free"},
    {LIBRARY("libtcmalloc_minimal.so.4"), "tcmalloc", "tc_malloc", "tc_free"},
    {LIBRARY("libmimalloc.so"), "mimalloc", "mi_malloc", "mi_free"},
    {WORKLOAD("prefixed"), "jemalloc", "je_malloc", "je_free"},
};

static uint64_t address_of(const struct nmt_image *image, const struct nmt_probe *probe)
{
    for (guint i = 0; i < image->file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(image->file->segments, GElf_Phdr, i);

        if (segment->p_flags & PF_X && probe->offset - segment->p_offset < segment->p_filesz)
            return probe->offset - segment->p_offset + segment->p_vaddr;
    }
    return 0;
}

/* Not nmt_symbols_at: functions written in assembler may have no size. */
static uint64_t entry_before(const struct nmt_image *image, uint64_t address)
{
    const struct nmt_symbol *symbols = (const void *)image->symbols->data;
    uint64_t entry = 0;

    for (guint i = 0; i < image->symbols->len && symbols[i].address <= address; i++)
        entry = symbols[i].address;
    return entry;
}

static void expect_text(const struct listed_instruction *instruction, const char *pattern,
                        bool matches)
{
    if (g_regex_match_simple(pattern, instruction->text, 0, 0) != matches)
        fail_msg("at %lx, '%s' must%s match %s", instruction->start, instruction->text,
                 matches ? "" : " not", pattern);
}

static void check_probe(const struct nmt_image *image, const GArray *listing, GHashTable *targets,
                        const struct nmt_probe *probe)
{
    uint64_t address = address_of(image, probe);
    const struct listed_instruction *at = nmt_ranges_find(listing, address);

    assert_non_null(at);
    assert_int_equal(at->start, address);
    if (probe->cookie.action == NMT_PROBE_RETURN_INSTRUCTION) {
        expect_text(
            at, probe->cookie.flags & NMT_PROBE_RESULT_IN_FIRST ? "^jmp .*@plt>" : "^(repz )?ret",
            true);
        return;
    }
    uint64_t entry = entry_before(image, address);
    unsigned pushed_bytes = 0;
    if (probe->cookie.flags & NMT_PROBE_STEPPED)
        assert_true(address == entry || probe->cookie.flags & NMT_PROBE_BY_INSTRUCTION);
    else
        expect_text(at, "^(push +r\\w+|nop|(j\\w+|call) +[0-9a-f]+ <.*)\\s*$", true);
    for (; at->start > entry; at--) {
        assert_false(g_hash_table_contains(targets, GSIZE_TO_POINTER(at->start)));
        if (probe->cookie.flags & NMT_PROBE_BY_INSTRUCTION &&
            g_regex_match_simple("^push +r\\w+\\s*$", at[-1].text, 0, 0)) {
            pushed_bytes += 8;
            continue;
        }
        expect_text(at - 1, "^(j|call|ret|push|pop)", false);
        if (probe->cookie.action == NMT_PROBE_ALLOCATE || probe->cookie.action == NMT_PROBE_MAPPING)
            expect_text(at - 1, "^(?!cmp|test)\\w+ +[re](sp|bp|bx|1[2-5]d?),", false);
    }
    assert_int_equal(probe->cookie.pushed_bytes, pushed_bytes);
}

static void every_probe_is_on_an_instruction_that_is_safe_for_it(void)
{
    FOR_EACH (library, libraries) {
        struct nmt_image *image = open_image(library->path);
        g_autoptr(GArray) listing = objdump_listing(library->path, 0, INT64_MAX);
        g_autoptr(GHashTable) targets = g_hash_table_new(NULL, NULL);

        for (guint i = 0; i < listing->len; i++)
            g_hash_table_add(
                targets,
                GSIZE_TO_POINTER(g_array_index(listing, struct listed_instruction, i).target));
        for (int avoid = 0; avoid < 2; avoid++) {
            struct nmt_plan *plan = nmt_plan_new(
                image, &(struct nmt_plan_options){true, false, true, true, avoid, false});

            assert_false(plan->incomplete);
            assert_in_range(plan->probes->len, 10, 1000);
            for (guint i = 0; i < plan->probes->len; i++) {
                const struct nmt_probe *probe = &g_array_index(plan->probes, struct nmt_probe, i);

                assert_false(avoid && probe->return_probe);
                check_probe(image, listing, targets, probe);
            }
            nmt_plan_free(plan);
        }
        nmt_image_unref(image);
    }
}

/* The entry probe that a call of the function meets first. */
static const struct nmt_probe *probe_of(struct nmt_image *image, const struct nmt_plan *plan,
                                        const char *function)
{
    uint64_t entry = function_address(image, function);

    for (; entry; entry = nmt_control_flow_thunk_target(nmt_image_decoder(image), entry)) {
        for (guint i = 0; i < plan->probes->len; i++) {
            const struct nmt_probe *probe = &g_array_index(plan->probes, struct nmt_probe, i);

            if (!probe->return_probe && probe->cookie.action != NMT_PROBE_RETURN_INSTRUCTION &&
                entry_before(image, address_of(image, probe)) == entry)
                return probe;
        }
    }
    fail_msg("%s has no probe", function);
    return &g_array_index(plan->probes, struct nmt_probe, 0);
}

static void each_allocator_is_named_and_its_free_attached_before_its_malloc(void)
{
    FOR_EACH (library, libraries) {
        struct nmt_image *image = open_image(library->path);
        struct nmt_plan *plan = nmt_plan_new(image, &(struct nmt_plan_options){.heap = true});
        const struct nmt_probe *allocates = probe_of(image, plan, library->malloc);
        const struct nmt_probe *frees = probe_of(image, plan, library->free);

        assert_int_equal(plan->warnings->len, 0);
        assert_int_equal(plan->allocators->len, 1);
        assert_string_equal(plan->allocators->pdata[0], library->allocator);
        assert_int_equal(allocates->cookie.action, NMT_PROBE_ALLOCATE);
        assert_int_not_equal(allocates->cookie.size_argument, 0);
        assert_int_equal(frees->cookie.action, NMT_PROBE_FREE);
        assert_int_not_equal(frees->cookie.block_argument, 0);
        assert_true(frees < allocates);
        nmt_plan_free(plan);
        nmt_image_unref(image);
    }
}

static void the_busiest_calls_are_not_stepped_and_throwing_ones_have_no_return_probe(void)
{
    static const struct {
        const char *path, *function;
        uint8_t flag;
        bool set;
    } cases[] = {{GLIBC, "malloc", NMT_PROBE_STEPPED, false},
                 {GLIBC, "free", NMT_PROBE_STEPPED, false},
                 {GLIBC, "malloc", NMT_PROBE_BY_INSTRUCTION, false},
                 {GLIBC, "realloc", NMT_PROBE_FREES_ON_ZERO, true},
                 {GLIBC, "posix_memalign", NMT_PROBE_RESULT_IN_FIRST, true},
                 {LIBRARY("libjemalloc.so.2"), "_Znwm", NMT_PROBE_BY_INSTRUCTION, true},
                 {LIBRARY("libtcmalloc_minimal.so.4"), "_Znwm", NMT_PROBE_BY_INSTRUCTION, true}};

    FOR_EACH (row, cases) {
        struct nmt_image *image = open_image(row->path);
        struct nmt_plan *plan = nmt_plan_new(image, &(struct nmt_plan_options){.heap = true});

        assert_int_equal(probe_of(image, plan, row->function)->cookie.flags & row->flag,
                         row->set ? row->flag : 0);
        nmt_plan_free(plan);
        nmt_image_unref(image);
    }
}

static void an_allocator_without_symbols_is_named_in_a_warning(void)
{
    const char *path = scratch_path("stripped");

    output_of(formatted("objcopy --strip-all %s %s", WORKLOAD("prefixed"), path));
    struct nmt_image *image = open_image(path);
    struct nmt_plan *plan = nmt_plan_new(image, &(struct nmt_plan_options){.heap = true});
    assert_int_equal(plan->probes->len, 0);
    assert_int_equal(plan->warnings->len, 1);
    assert_contains(plan->warnings->pdata[0], "jemalloc");
    nmt_plan_free(plan);
    nmt_image_unref(image);
}

int main(void)
{
    return RUN_TESTS(every_probe_is_on_an_instruction_that_is_safe_for_it,
                     each_allocator_is_named_and_its_free_attached_before_its_malloc,
                     the_busiest_calls_are_not_stepped_and_throwing_ones_have_no_return_probe,
                     an_allocator_without_symbols_is_named_in_a_warning);
}
