#include "core/reconcile.h"

#include <sys/mman.h>

#include "core/mappings.h"
#include "core/modules.h"
#include "core/runtimes.h"
#include "core/sharing.h"
#include "core/studies.h"

struct comparison {
    struct nmt_process *process;
    const struct nmt_reading *reading;
    const GArray *changed;
    GArray *binaries; /* the extents of loaded ELF files */
};

void nmt_reconcile_expect(struct nmt_process *process)
{
    g_clear_pointer(&process->changed, g_array_unref);
    process->changed = nmt_spans_new();
}

/* Whether `spans` holds `start`; lowers *end to where that answer changes. */
static bool within(const GArray *spans, uint64_t start, uint64_t *end)
{
    guint index = nmt_ranges_search(spans, start);
    if (index == spans->len)
        return false;

    const struct nmt_span *span = &g_array_index(spans, struct nmt_span, index);
    *end = MIN(*end, span->start <= start ? span->end : span->start);
    return span->start <= start;
}

static enum nmt_mapping_kind kind_of(const struct comparison *comparison, const struct nmt_vma *vma,
                                     uint64_t start, uint64_t *end)
{
    const struct nmt_process *process = comparison->process;
    const char *name = vma->path ? vma->path : "";

    if (within(comparison->binaries, start, end) && !vma->shared)
        return NMT_MAPPING_ELF;
    if (nmt_vma_is_file(vma) && !g_str_equal(name, "/dev/zero") &&
        !g_str_equal(name, "/anon_hugepage"))
        return vma->prot & PROT_EXEC && !vma->shared ? NMT_MAPPING_ELF : NMT_MAPPING_FILE;
    if (vma->shared)
        return NMT_MAPPING_SHARED;
    if (g_str_equal(name, "[stack]") || within(comparison->reading->stacks, start, end))
        return NMT_MAPPING_STACK;
    if (g_str_has_prefix(name, "[v") || g_str_has_prefix(name, "[uprobes"))
        return NMT_MAPPING_ELF;
    return process->predates_trace && !process->reading ? NMT_MAPPING_PREEXISTING
                                                        : NMT_MAPPING_UNEXPLAINED;
}

/* Returns where the added region ends. */
static uint64_t add_found(const struct comparison *comparison, const struct nmt_vma *vma,
                          uint64_t start, uint64_t end)
{
    struct nmt_process *process = comparison->process;
    enum nmt_mapping_kind kind = kind_of(comparison, vma, start, &end);
    const struct nmt_region *below = nmt_regions_at(process->account->regions, start - 1);
    const char *name = !vma->path && kind == NMT_MAPPING_ELF && below ? below->path : vma->path;
    g_autoptr(GRefString) path = name ? g_ref_string_new(name) : NULL;
    uint32_t site = nmt_mappings_site(process, kind, path, NMT_NO_STACK, (struct nmt_matches){0});
    /* A stack and its guard are one mapping, although the kernel lists two. */
    const struct nmt_span *stack = nmt_ranges_find(comparison->reading->stacks, start);
    bool is_guarded =
        stack && below && below->kind == NMT_MAPPING_STACK && !below->prot && vma->prot;

    nmt_account_map(process->account,
                    &(struct nmt_region){.start = start,
                                         .end = end,
                                         .origin = is_guarded ? below->origin : start,
                                         .path = path,
                                         .site = site,
                                         .commit_site = vma->prot ? site : 0,
                                         .prot = vma->prot,
                                         .kind = kind});
    return end;
}

static void set_protection(struct nmt_region *region, const void *vma)
{
    region->prot = ((const struct nmt_vma *)vma)->prot;
    region->commit_site = 0;
}

static bool contradicts(const struct nmt_region *region, const struct nmt_vma *vma)
{
    bool anonymous = region->kind != NMT_MAPPING_FILE && region->kind != NMT_MAPPING_ELF &&
                     region->kind != NMT_MAPPING_SHARED;

    if (!vma->inode)
        return region->kind == NMT_MAPPING_FILE;
    return anonymous && g_strcmp0(vma->path, "/anon_hugepage") != 0 &&
           g_strcmp0(vma->path, "/dev/zero") != 0;
}

/* Returns how far it got. */
static uint64_t match_vma(const struct comparison *comparison, const struct nmt_vma *vma,
                          uint64_t start, uint64_t end)
{
    struct nmt_account *account = comparison->process->account;
    const struct nmt_region *region = nmt_regions_from(account->regions, start);

    if (!region || region->start > start)
        return add_found(comparison, vma, start, region ? MIN(end, region->start) : end);
    end = MIN(end, region->end);
    if (contradicts(region, vma))
        return add_found(comparison, vma, start, end);
    if (region->prot != vma->prot)
        nmt_account_edit(account, start, end, set_protection, vma);
    return end;
}

/* `vma` is NULL for a gap between mappings. */
static void match_range(const struct comparison *comparison, const struct nmt_vma *vma,
                        uint64_t start, uint64_t limit)
{
    while (start < limit) {
        uint64_t end = limit;

        if (within(comparison->changed, start, &end)) {
            start = end;
        } else if (vma) {
            start = match_vma(comparison, vma, start, end);
        } else {
            nmt_regions_unmap(comparison->process->account->regions, start, end, UINT64_MAX);
            nmt_code_map_set(comparison->process->code, start, end, NULL);
            start = end;
        }
    }
}

static GArray *find_binaries(struct nmt_process *process, const GArray *vmas, const GArray *changed,
                             const GArray *files)
{
    GArray *binaries = nmt_spans_new();

    for (guint i = 0; i < vmas->len; i++) {
        const struct nmt_vma *vma = &g_array_index(vmas, struct nmt_vma, i);

        if (vma->prot & PROT_EXEC && !nmt_spans_measure(changed, vma->start, vma->end))
            nmt_modules_add_if_missing(process, vmas, i, files);
    }
    for (guint i = 0; i < process->code->len; i++) {
        struct nmt_span extent =
            nmt_module_extent(g_array_index(process->code, struct nmt_code_range, i).module);

        nmt_spans_add(binaries, extent.start, extent.end);
    }
    nmt_spans_seal(binaries);
    return binaries;
}

void nmt_reconcile(struct nmt_process *process, struct nmt_reading *reading, const GArray *files)
{
    g_autoptr(GArray) changed =
        process->changed ? g_steal_pointer(&process->changed) : nmt_spans_new();
    if (!reading)
        return;

    nmt_spans_seal(changed);
    g_autoptr(GArray) binaries = find_binaries(process, reading->vmas, changed, files);
    struct comparison comparison = {process, reading, changed, binaries};
    uint64_t done = 0;
    for (guint i = 0; i < reading->vmas->len; i++) {
        const struct nmt_vma *vma = &g_array_index(reading->vmas, struct nmt_vma, i);

        match_range(&comparison, NULL, done, vma->start);
        match_range(&comparison, vma, vma->start, vma->end);
        done = vma->end;
    }
    match_range(&comparison, NULL, done, UINT64_MAX);
    /* The reading that finds a runtime could not bring its study along. */
    if (reading->studies)
        nmt_studies_finish(reading->studies, process);
    else
        nmt_studies_make(process, reading, false);
    g_clear_pointer(&reading->studies, g_ptr_array_unref);
    NMT_RUNTIMES_CALL(process, read, reading);
    process->tuned_allocators |= reading->tuned_allocators;
    nmt_process_take_names(process, &reading->comm, &reading->cmdline);
    nmt_sharing_note_reading(process, reading);
    nmt_reading_free(process->reading);
    process->reading = reading;
}

unsigned nmt_reconcile_parts(const struct nmt_process *process)
{
    /* When every block is known, the heap has nothing to add that the Allocator row lacks. */
    bool needs_heap =
        process->predates_trace || !nmt_context_measures(process->context, NMT_FIGURE_BLOCKS);

    return (needs_heap ? NMT_READ_HEAP : 0) | (process->reading ? 0 : NMT_READ_STACKS);
}

void nmt_reconcile_mark_resident(struct nmt_process *process)
{
    g_clear_pointer(&process->resident_before, g_array_unref);
    g_array_set_size(process->given_back, 0);
    if (process->reading)
        process->resident_before = g_array_ref(process->reading->resident);
}

static void remember_start(struct nmt_process *process)
{
    struct nmt_ledger *ledger = nmt_reconcile_ledger(process, 0);

    process->resident_at_start = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (guint i = 0; i < ledger->categories->len; i++)
        g_array_append_val(process->resident_at_start,
                           g_array_index(ledger->categories, struct nmt_usage, i).resident);
    nmt_ledger_free(ledger);
}

void nmt_reconcile_begin(struct nmt_process *process, struct nmt_reading *reading,
                         const GArray *files)
{
    nmt_reconcile(process, reading, files);
    if (process->predates_trace && nmt_context_measures(process->context, NMT_FIGURE_TOUCHES))
        nmt_reconcile_mark_resident(process);
    if (process->predates_trace && nmt_context_measures(process->context, NMT_FIGURE_HISTORY))
        remember_start(process);
}

static GArray *still_resident_from_before(struct nmt_process *process)
{
    g_autoptr(GArray) kept = nmt_spans_new();
    uint64_t done = 0;

    if (!process->resident_before)
        return NULL;
    nmt_spans_seal(process->given_back);
    for (guint i = 0; i < process->given_back->len; i++) {
        const struct nmt_span *span = &g_array_index(process->given_back, struct nmt_span, i);

        nmt_spans_add(kept, done, span->start);
        done = span->end;
    }
    nmt_spans_add(kept, done, UINT64_MAX);
    return nmt_spans_intersect(process->resident_before, kept);
}

struct nmt_ledger *nmt_reconcile_ledger(struct nmt_process *process, uint64_t now)
{
    const struct nmt_reading *reading = process->reading;
    g_autoptr(GArray) before = still_resident_from_before(process);
    g_autoptr(GArray) arenas = reading ? nmt_heaps_arenas(reading->heaps) : NULL;
    g_autoptr(GArray) arena_free = reading ? nmt_heaps_free_spans(reading->heaps) : NULL;
    struct nmt_ledger_facts facts = {
        .now = now, .resident_before = before, .shares = process->shares};

    if (reading) {
        facts.resident = reading->resident;
        facts.arenas = arenas;
        facts.arena_free = arena_free;
        facts.chunk_of = nmt_heaps_chunk_of;
        facts.heaps = reading->heaps;
        for (guint i = 0; i < reading->vmas->len; i++)
            facts.unplaced_resident += g_array_index(reading->vmas, struct nmt_vma, i).resident;
        facts.unplaced_resident -=
            nmt_spans_measure(reading->resident, 0, UINT64_MAX) + reading->repeated;
    }
    return nmt_ledger_new(process->account, &facts);
}
