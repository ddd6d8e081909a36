#include "source/planner.h"

#include "arch/probe_spot.h"
#include "base/arithmetic.h"
#include "core/runtime.h"
#include "heap/search.h"

#define ALL_ARGUMENTS (NMT_ARGUMENT_BIT(NMT_ARGUMENT_COUNT + 1) - 2)

static const struct {
    const char *name;
    uint16_t syscall;
} mapping_wrappers[] = {
    {"mmap", NMT_SYS_MMAP},     {"mmap64", NMT_SYS_MMAP},       {"munmap", NMT_SYS_MUNMAP},
    {"mremap", NMT_SYS_MREMAP}, {"mprotect", NMT_SYS_MPROTECT}, {"madvise", NMT_SYS_MADVISE},
    {"brk", NMT_SYS_BRK}};

static const char *const long_jumps[] = {"longjmp", "siglongjmp", "_longjmp", "__longjmp_chk"};

struct planner {
    struct nmt_image *image;
    const struct nmt_plan_options *options;
    struct nmt_plan *plan;
    GHashTable *entries; /* the addresses of the functions that are, or will be, probed */
    GHashTable *offsets; /* of the probes that are not return probes */
};

static bool add_probe(const struct planner *planner, uint64_t address,
                      union nmt_probe_cookie cookie, bool return_probe)
{
    struct nmt_probe probe = {.cookie = cookie, .return_probe = return_probe};

    if (!nmt_elf_file_code_offset(planner->image->file, address, &probe.offset))
        return false;
    if (return_probe || g_hash_table_add(planner->offsets, GSIZE_TO_POINTER(probe.offset)))
        g_array_append_val(planner->plan->probes, probe);
    return true;
}

static struct nmt_probe_needs needs_of(union nmt_probe_cookie meaning)
{
    struct nmt_probe_needs needs = {.movable_arguments = NMT_ARGUMENT_BIT(meaning.size_argument) |
                                                         NMT_ARGUMENT_BIT(meaning.count_argument) |
                                                         NMT_ARGUMENT_BIT(meaning.block_argument),
                                    .entry_frame = meaning.action == NMT_PROBE_ALLOCATE ||
                                                   meaning.action == NMT_PROBE_MAPPING};

    if (meaning.flags & NMT_PROBE_RESULT_IN_FIRST)
        needs.fixed_arguments |= NMT_ARGUMENT_BIT(1);
    if (meaning.flags & NMT_PROBE_RESIZES_IN_PLACE)
        needs.fixed_arguments |= NMT_ARGUMENT_BIT(3);
    if (meaning.action == NMT_PROBE_MAPPING)
        needs.fixed_arguments = ALL_ARGUMENTS;
    return needs;
}

/* calloc may end by jumping to memset, whose result is known beforehand: its first argument. */
static bool returns_first_argument(const struct planner *planner, const struct nmt_tail_call *call)
{
    const char *name = nmt_elf_file_slot_symbol(planner->image->file, call->slot);

    return name && !call->conditional &&
           (g_str_has_suffix(name, "memset") || g_str_has_suffix(name, "memcpy") ||
            g_str_has_suffix(name, "memmove"));
}

/* Returns false, having added nothing, unless every way out can be probed. */
static bool add_return_instructions(const struct planner *planner,
                                    const struct nmt_control_flow *flow)
{
    const struct nmt_tail_call *calls = (const void *)flow->tail_calls->data;
    union nmt_probe_cookie cookie = {.action = NMT_PROBE_RETURN_INSTRUCTION,
                                     .flags = NMT_PROBE_STEPPED};

    if (flow->undecodable)
        return false;
    for (guint i = 0; i < flow->tail_calls->len; i++)
        if (!returns_first_argument(planner, &calls[i]))
            return false;
    for (guint i = 0; i < flow->returns->len; i++)
        add_probe(planner, g_array_index(flow->returns, uint64_t, i), cookie, false);
    cookie.flags = NMT_PROBE_RESULT_IN_FIRST;
    for (guint i = 0; i < flow->tail_calls->len; i++)
        add_probe(planner, calls[i].address, cookie, false);
    return true;
}

static bool add_probes(const struct planner *planner, const struct nmt_control_flow *flow,
                       union nmt_probe_cookie cookie, bool by_instruction)
{
    struct nmt_probe_needs needs = needs_of(cookie);
    struct nmt_decoder *decoder = nmt_image_decoder(planner->image);

    needs.avoids_calls = planner->options->shadow_stacks;
    struct nmt_probe_spot spot = needs.entry_frame && planner->options->avoid_return_probes
                                     ? nmt_probe_spot_choose_apart(decoder, flow, needs)
                                     : nmt_probe_spot_choose(decoder, flow, needs);
    struct nmt_instruction probed;
    if (nmt_decoder_read(decoder, spot.address, &probed) && probed.enters_kernel)
        return false;
    cookie.pushed_bytes = spot.pushed_bytes;
    cookie.size_argument = spot.argument_register[cookie.size_argument];
    cookie.count_argument = spot.argument_register[cookie.count_argument];
    cookie.block_argument = spot.argument_register[cookie.block_argument];
    cookie.flags |= spot.emulated ? 0 : NMT_PROBE_STEPPED;
    if (needs.entry_frame && by_instruction) {
        /* At a tail call of memcpy, a string is not there yet to be measured. */
        if ((cookie.flags & NMT_PROBE_RETURNS_STRING && flow->tail_calls->len) ||
            !add_return_instructions(planner, flow))
            return false;
        cookie.flags |= NMT_PROBE_BY_INSTRUCTION;
    } else if (needs.entry_frame) {
        planner->plan->has_return_probes |= add_probe(planner, spot.address, cookie, true);
    }
    return add_probe(planner, spot.address, cookie, false);
}

static uint16_t mark_of(const struct nmt_symbol *symbol)
{
    return 1 + nmt_hash_word(symbol->address) % (NMT_BURST_MARKS - 1);
}

static void add_function(const struct planner *planner, const struct nmt_symbol *symbol,
                         union nmt_probe_cookie meaning, bool may_not_return)
{
    GArray *probes = planner->plan->probes;
    guint first = probes->len;

    if (planner->options->bursts && meaning.action != NMT_PROBE_ALLOCATE &&
        meaning.action != NMT_PROBE_FREE)
        return;
    struct nmt_control_flow flow =
        nmt_control_flow_trace(nmt_image_decoder(planner->image), symbol->address, symbol->size);

    if (!add_probes(planner, &flow, meaning,
                    may_not_return || planner->options->avoid_return_probes)) {
        planner->plan->incomplete = true;
        g_ptr_array_add(
            planner->plan->warnings,
            g_strdup_printf("%s in %s cannot be traced: its code could not be followed, so no "
                            "probe is known to be safe",
                            symbol->name, planner->image->name));
    }
    for (guint i = first; planner->options->bursts && i < probes->len; i++)
        g_array_index(probes, struct nmt_probe, i).cookie.mark = mark_of(symbol);
    nmt_control_flow_clear(&flow);
}

static void add_named(const struct planner *planner, const char *name,
                      union nmt_probe_cookie meaning)
{
    const struct nmt_symbol *symbol = nmt_symbols_named(planner->image->symbols, name);

    if (symbol && g_hash_table_add(planner->entries, GSIZE_TO_POINTER(symbol->address)))
        add_function(planner, symbol, meaning, false);
}

static void add_allocators(const struct planner *planner,
                           const struct nmt_found_allocators *allocators)
{
    const struct nmt_allocator_function *functions = (const void *)allocators->functions->data;
    struct nmt_plan *plan = planner->plan;

    for (guint i = 0; i < allocators->functions->len; i++)
        g_hash_table_add(planner->entries, GSIZE_TO_POINTER(functions[i].symbol->address));
    for (guint i = 0; i < allocators->functions->len; i++) {
        uint64_t address = functions[i].symbol->address;
        uint64_t target = nmt_control_flow_thunk_target(nmt_image_decoder(planner->image), address);

        /* A function that only jumps to another that we probe would cost a second trap. */
        if (target == address || !g_hash_table_contains(planner->entries, GSIZE_TO_POINTER(target)))
            add_function(planner, functions[i].symbol, functions[i].meaning,
                         functions[i].may_not_return);
    }
    for (size_t i = 0; allocators->names->len && i < G_N_ELEMENTS(long_jumps); i++)
        add_named(planner, long_jumps[i], (union nmt_probe_cookie){.action = NMT_PROBE_LONGJMP});

    g_ptr_array_extend(plan->allocators, allocators->names, NULL, NULL);
    for (guint i = 0; i < allocators->warnings->len; i++)
        g_ptr_array_add(plan->warnings, g_strdup(allocators->warnings->pdata[i]));
    plan->incomplete |= allocators->incomplete;
}

static void add_runtime(const struct planner *planner, const struct nmt_runtime *runtime)
{
    const GArray *(*list)(struct nmt_image *) =
        planner->options->bursts ? runtime->burst_points : runtime->entry_points;
    const GArray *points = list ? list(planner->image) : NULL;

    for (guint i = 0; points && i < points->len; i++) {
        const struct nmt_entry_point *point = &g_array_index(points, struct nmt_entry_point, i);
        union nmt_probe_cookie cookie = point->meaning;

        if (cookie.action == NMT_PROBE_NOTE) {
            cookie.mark = mark_of(point->symbol);
            add_probe(planner, point->symbol->address, cookie, false);
        } else {
            add_function(planner, point->symbol, cookie, false);
        }
        planner->plan->has_runtime_probes = true;
    }
}

static int attach_rank(const struct nmt_probe *probe)
{
    if (probe->return_probe || probe->cookie.action == NMT_PROBE_RETURN_INSTRUCTION)
        return 0;
    if (probe->cookie.action != NMT_PROBE_ALLOCATE)
        return 1;
    return probe->cookie.block_argument ? 2 : 3;
}

static int compare_probes(const void *a, const void *b)
{
    return attach_rank(a) - attach_rank(b);
}

struct nmt_plan *nmt_plan_new(struct nmt_image *image, const struct nmt_plan_options *options)
{
    struct nmt_plan *plan = g_new0(struct nmt_plan, 1);
    g_autoptr(GHashTable) entries = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) offsets = g_hash_table_new(NULL, NULL);
    struct planner planner = {image, options, plan, entries, offsets};

    plan->probes = g_array_new(FALSE, FALSE, sizeof(struct nmt_probe));
    plan->allocators = g_ptr_array_new();
    plan->warnings = g_ptr_array_new_with_free_func(g_free);
    if (options->heap || options->bursts || options->libc_mappings) {
        struct nmt_found_allocators allocators = nmt_search_allocators(image);

        plan->has_malloc = allocators.functions->len;
        if (options->heap || options->bursts)
            add_allocators(&planner, &allocators);
        /* Only in a C library or an allocator: elsewhere the names may mean anything. */
        for (size_t i = 0;
             options->libc_mappings && allocators.names->len && i < G_N_ELEMENTS(mapping_wrappers);
             i++)
            add_named(&planner, mapping_wrappers[i].name,
                      (union nmt_probe_cookie){.action = NMT_PROBE_MAPPING,
                                               .syscall = mapping_wrappers[i].syscall});
        nmt_found_allocators_clear(&allocators);
    }
    for (const struct nmt_runtime *const *next = nmt_runtimes;
         (options->heap || options->bursts) && *next; next++)
        add_runtime(&planner, *next);
    if (options->libc_mappings)
        add_named(&planner, "_dl_debug_state",
                  (union nmt_probe_cookie){.action = NMT_PROBE_LIBRARIES});
    if (options->exit)
        add_named(&planner, image->is_musl ? "_Exit" : "_exit",
                  (union nmt_probe_cookie){.action = NMT_PROBE_EXITING});
    g_array_sort(plan->probes, compare_probes);
    return plan;
}

void nmt_plan_free(struct nmt_plan *plan)
{
    g_array_unref(plan->probes);
    g_ptr_array_unref(plan->allocators);
    g_ptr_array_unref(plan->warnings);
    g_free(plan);
}

static void *make_plan(struct nmt_image *image, const void *options)
{
    return nmt_plan_new(image, options);
}

const struct nmt_plan *nmt_plan_of(struct nmt_image *image, const struct nmt_plan_options *options)
{
    g_autofree char *key =
        g_strdup_printf("plan %d%d%d%d%d%d", options->heap, options->bursts, options->libc_mappings,
                        options->exit, options->avoid_return_probes, options->shadow_stacks);

    return nmt_image_derive(image, key, make_plan, options, (GDestroyNotify)nmt_plan_free);
}
