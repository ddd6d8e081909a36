#include "runtime/hotspot/claims.h"

#include "base/clock.h"
#include "base/spans.h"

#define ZGC_HEAP_PATH "/memfd:java_heap"

struct claim {
    struct nmt_process *process;
    uint16_t category;
    bool by_nmt;
    bool is_stack;
};

/* Resident pages of one view of the heap's file. */
struct view {
    uint64_t offset;
    uint64_t address;
    uint64_t size;
};

static uint32_t claimed_site(const struct claim *claim, uint32_t site)
{
    struct nmt_site_key key = nmt_account_site(claim->process->account, site)->key;

    if (!site || claim->by_nmt)
        return site ? nmt_jvm_site(claim->process, key, claim->category) : 0;
    key.category = claim->category;
    key.origin = NMT_ORIGIN_BUILTIN;
    return nmt_account_site_id(claim->process->account, key);
}

static void claim_region(struct nmt_region *region, const void *data)
{
    const struct claim *claim = data;

    region->site = claimed_site(claim, region->site);
    region->commit_site = claimed_site(claim, region->commit_site);
    if (region->kind == NMT_MAPPING_PREEXISTING || region->kind == NMT_MAPPING_UNEXPLAINED)
        region->kind = claim->is_stack ? NMT_MAPPING_STACK : NMT_MAPPING_ANONYMOUS;
}

static void claim_range(const struct claim *claim, uint64_t start, uint64_t end)
{
    struct nmt_account *account = claim->process->account;
    const struct nmt_region *region;

    while (start < end && (region = nmt_regions_from(account->regions, start)) &&
           region->start < end) {
        uint64_t next = MIN(region->end, end);

        if (region->kind != NMT_MAPPING_ELF && region->kind != NMT_MAPPING_ALLOCATOR &&
            claimed_site(claim, region->site) != region->site)
            nmt_account_edit(account, MAX(start, region->start), next, claim_region, claim);
        start = next;
    }
}

static void claim_for(struct nmt_process *process, enum nmt_hotspot_use use, uint64_t start,
                      uint64_t end)
{
    nmt_jvm_of(process)->uses_found |= 1U << use;
    claim_range(&(struct claim){process, nmt_jvm_of(process)->category_of_use[use], true,
                                use == NMT_HOTSPOT_THREAD},
                start, end);
}

static void place_spaces(struct nmt_process *process)
{
    g_autoptr(GArray) spaces = nmt_hotspot_spaces(nmt_jvm_of(process)->vm);

    for (guint i = 0; i < spaces->len; i++) {
        const struct nmt_hotspot_space *space = &g_array_index(spaces, struct nmt_hotspot_space, i);

        claim_for(process, space->use, space->start, space->end);
    }
}

/* The C library keeps the stacks of threads that have ended, and NMT no longer counts them. */
static void disown_other_stacks(struct nmt_process *process, const GArray *live)
{
    struct nmt_account *account = process->account;
    const struct nmt_region *region;

    for (uint64_t next = 0; (region = nmt_regions_from(account->regions, next));) {
        next = region->end;
        if (region->kind == NMT_MAPPING_STACK &&
            nmt_account_site(account, region->site)->key.origin == NMT_ORIGIN_RUNTIME &&
            !nmt_spans_measure(live, region->start, region->end))
            claim_range(&(struct claim){process, nmt_jvm_of(process)->native_threads, false, true},
                        region->start, region->end);
    }
}

static void place_stacks(struct nmt_process *process, bool disown_others)
{
    bool complete;
    g_autoptr(GArray) listed = nmt_hotspot_stacks(nmt_jvm_of(process)->vm, &complete);
    g_autoptr(GArray) live = nmt_spans_new();

    for (guint i = 0; i < listed->len; i++) {
        struct nmt_span stack = g_array_index(listed, struct nmt_span, i);
        const struct nmt_region *guard = nmt_regions_at(process->account->regions, stack.start - 1);

        if (guard && guard->kind == NMT_MAPPING_STACK && !guard->prot)
            stack.start = guard->start;
        claim_for(process, NMT_HOTSPOT_THREAD, stack.start, stack.end);
        nmt_spans_add(live, stack.start, stack.end);
    }
    nmt_spans_seal(live);
    nmt_jvm_of(process)->knows_all_threads |= complete;
    if (complete && disown_others)
        disown_other_stacks(process, live);
}

void nmt_jvm_spaces_follow_start(struct nmt_process *process, uint64_t event_time)
{
    struct nmt_jvm *jvm = nmt_jvm_of(process);

    if ((jvm->started_by && event_time > jvm->started_by) || !nmt_hotspot_vm_load(jvm->vm))
        return;
    if (!jvm->started_by && nmt_hotspot_has_started(jvm->vm)) {
        jvm->started_by = nmt_clock_now();
        /* The first Java thread is the launcher's, so no rule knows its stack. */
        place_stacks(process, false);
    }
    place_spaces(process);
}

static bool is_zgc_heap(const struct nmt_vma *vma)
{
    return vma->shared && vma->path && g_str_has_prefix(vma->path, ZGC_HEAP_PATH);
}

/* ZGC keeps its heap's range to itself. It maps a file into reservations far from all else. */
static void place_zgc_heap(struct nmt_process *process, const GArray *vmas)
{
    const struct nmt_vma *all = (const void *)vmas->data;

    for (guint first = 0, next = 0; first < vmas->len; first = next = MAX(next, first + 1)) {
        bool has_heap = false;

        while (next < vmas->len && (next == first || all[next].start == all[next - 1].end) &&
               (is_zgc_heap(&all[next]) || (!all[next].prot && !all[next].path)))
            has_heap |= is_zgc_heap(&all[next++]);
        if (has_heap)
            claim_for(process, NMT_HOTSPOT_HEAP, all[first].start, all[next - 1].end);
    }
}

static int compare_views(const void *one, const void *other)
{
    const struct view *a = one;
    const struct view *b = other;

    return a->offset != b->offset ? NMT_COMPARE(a->offset, b->offset)
                                  : NMT_COMPARE(a->address, b->address);
}

/* Returns what is resident outside the heap's file. */
static GArray *split_off_views(const struct nmt_reading *reading, GArray *views)
{
    const struct nmt_span *spans = (const void *)reading->resident->data;
    GArray *rest = nmt_spans_new();

    for (guint i = 0; i < reading->vmas->len; i++) {
        const struct nmt_vma *vma = &g_array_index(reading->vmas, struct nmt_vma, i);

        for (guint at = nmt_ranges_search(reading->resident, vma->start);
             at < reading->resident->len && spans[at].start < vma->end; at++) {
            uint64_t start = MAX(spans[at].start, vma->start);
            struct view view = {vma->offset + start - vma->start, start,
                                MIN(spans[at].end, vma->end) - start};

            if (is_zgc_heap(vma))
                g_array_append_val(views, view);
            else
                nmt_spans_add(rest, start, start + view.size);
        }
    }
    return rest;
}

/* Before JDK 21's generations, ZGC maps each page three times, and RSS counts every one. */
static uint64_t drop_repeated_views(struct nmt_reading *reading)
{
    g_autoptr(GArray) views = g_array_new(FALSE, FALSE, sizeof(struct view));
    GArray *once = split_off_views(reading, views);
    uint64_t repeated = 0;
    uint64_t counted_to = 0;

    g_array_sort(views, compare_views);
    for (guint i = 0; i < views->len; i++) {
        const struct view *view = &g_array_index(views, struct view, i);
        uint64_t counted = MIN(view->size, nmt_excess(counted_to, view->offset));

        nmt_spans_add(once, view->address + counted, view->address + view->size);
        repeated += counted;
        counted_to = MAX(counted_to, view->offset + view->size);
    }
    nmt_spans_seal(once);
    g_array_unref(reading->resident);
    reading->resident = once;
    return repeated;
}

void nmt_jvm_spaces_place(struct nmt_process *process, struct nmt_reading *reading)
{
    struct nmt_jvm *jvm = nmt_jvm_of(process);

    place_zgc_heap(process, reading->vmas);
    jvm->repeated = reading->repeated = drop_repeated_views(reading);
    if (!nmt_hotspot_vm_load(jvm->vm))
        return;
    if (!jvm->started_by && nmt_hotspot_has_started(jvm->vm))
        jvm->started_by = nmt_clock_now();
    place_spaces(process);
    place_stacks(process, true);
}
