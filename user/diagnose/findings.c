#include "diagnose/findings.h"

#include <inttypes.h>
#include <string.h>

#include "base/arithmetic.h"
#include "diagnose/adviser.h"
#include "diagnose/heap.h"
#include "diagnose/parts.h"
#include "diagnose/retention.h"
#include "snapshot/staleness.h"
#include "snapshot/views.h"

#define MAX_GROWING_SITES 2
#define MAX_NAMED_FRAMES 3
#define MAX_FUNCTION_CHARACTERS 60
#define MIN_GROWING_BYTES (16 * NMT_KIB)

static void append_function(GString *text, const char *separator, const char *function)
{
    bool cut = g_utf8_strlen(function, -1) > MAX_FUNCTION_CHARACTERS;
    g_autofree char *head = cut ? g_utf8_substring(function, 0, MAX_FUNCTION_CHARACTERS) : NULL;

    g_string_append_printf(text, "%s%s%s", text->len ? separator : "", cut ? head : function,
                           cut ? "..." : "");
}

static bool is_application_method(const struct nmt_process_info *process,
                                  const struct nmt_frame_info *frame)
{
    for (guint i = 0; i < process->sections->len; i++)
        if (nmt_adviser_at(process, i)->is_application &&
            nmt_adviser_at(process, i)->is_application(process, frame))
            return true;
    return false;
}

static char *describe_stack(const struct nmt_review *review, const struct nmt_site_info *site)
{
    const struct nmt_process_info *process = review->process;
    GString *text = g_string_new(NULL);
    bool has_application = false;

    for (uint32_t depth = nmt_own_frame_of(review->own, site).depth, named = 0;
         depth < site->frame_count; depth++) {
        const struct nmt_frame_info *frame = nmt_site_frame(process, site, depth);
        bool is_application = is_application_method(process, frame);

        if (!frame->function)
            continue;
        if (named < MAX_NAMED_FRAMES || (is_application && !has_application))
            append_function(text, named > MAX_NAMED_FRAMES ? " < ... < " : " < ", frame->function);
        named++;
        has_application |= is_application;
    }
    return g_string_free(text->len ? text : g_string_assign(text, "an unnamed site"), FALSE);
}

static char *describe_site(const struct nmt_review *review, const struct nmt_site_info *site)
{
    const struct nmt_process_info *process = review->process;

    for (guint i = 0; i < process->sections->len; i++)
        if (nmt_adviser_at(process, i)->name_site && nmt_adviser_at(process, i)->name_site(site))
            return g_strdup(nmt_adviser_at(process, i)->name_site(site));
    return describe_stack(review, site);
}

static void find_growing_sites(const struct nmt_review *review)
{
    const struct nmt_process_info *process = review->process;
    uint32_t figures = review->snapshot->figures;
    bool by_resident = figures & NMT_FIGURE_TOUCHES;
    g_autoptr(GPtrArray) sites = nmt_view_sites(process, figures, true);
    bool is_net = nmt_net_share(process) > 0;

    for (guint i = 0, shown = 0; i < sites->len && shown < MAX_GROWING_SITES; i++) {
        const struct nmt_site_info *site = sites->pdata[i];
        const char *category = nmt_process_category(process, site->category)->name;
        uint64_t weight = nmt_site_weight(figures, site->kind, &site->usage);

        /* The allocator's own mappings grow because some other site does. */
        if (site->trend != NMT_TREND_GROWING || weight < MAX(MIN_GROWING_BYTES, review->scale) ||
            g_str_equal(category, nmt_category_names[NMT_CATEGORY_ALLOCATOR]))
            continue;
        if ((review->is_stale && (by_resident || site->kind == NMT_SITE_FAULT)) ||
            (site->kind == NMT_SITE_MALLOC && !is_net))
            continue;
        g_autofree char *stack = describe_site(review, site);
        bool is_mapping = site->kind == NMT_SITE_MMAP;
        nmt_review_add(
            review, "Growing: %s (%s) holds %s%s and gains %s%s a second. --leaks shows its stack.",
            stack, category, nmt_review_amount(review, weight).text,
            is_mapping && !by_resident ? " committed" : "",
            is_mapping && by_resident ? "about " : "",
            nmt_size_label((uint64_t)nmt_site_growth(figures, site)).text);
        shown++;
    }
}

static void find_growing_category(const struct nmt_review *review)
{
    const struct nmt_category_info *top = NULL;
    uint64_t most = 0;

    for (guint i = 0; review->process->has_start && i < review->process->categories->len; i++) {
        const struct nmt_category_info *category = nmt_process_category(review->process, i);
        uint64_t gain = nmt_excess(category->usage.resident, category->resident_at_start);

        if (gain > most) {
            most = gain;
            top = category;
        }
    }
    if (top && most >= MAX(NMT_MIB, review->scale))
        nmt_review_add(review, "Grew most: %s went from %s to %s resident during the trace.",
                       top->name, nmt_review_amount(review, top->resident_at_start).text,
                       nmt_review_amount(review, top->usage.resident).text);
}

/* Unless every block was seen, the Allocator row also holds live blocks. */
static bool saw_all_blocks(const struct nmt_review *review)
{
    return review->process->exact && review->process->allocators->len &&
           nmt_snapshot_has(review->snapshot, NMT_FIGURE_HISTORY);
}

static void find_in_heap(const struct nmt_review *review)
{
    const struct nmt_process_info *process = review->process;
    struct nmt_retention split = nmt_retention_of(process);

    if (!nmt_review_heap(review) && saw_all_blocks(review) &&
        nmt_review_is_notable(review, split.free, 20))
        nmt_review_add(
            review,
            "Retention: the allocator holds %s resident that is in no live block, %.0f%% of RSS. "
            "An estimated %s of it is free memory. %s.",
            nmt_review_amount(review, split.held).text,
            nmt_percent(split.held, process->total.resident),
            nmt_review_amount(review, split.free).text, nmt_retention_advice(process));
}

static void find_padding(const struct nmt_review *review)
{
    const struct nmt_process_info *process = review->process;
    struct nmt_retention split = nmt_retention_of(process);

    if (saw_all_blocks(review) && nmt_review_is_notable(review, split.padding, 25))
        nmt_review_add(
            review,
            "Padding: an estimated %s, %.0f%% of RSS, is the headers and rounding of %" PRIu64
            " live blocks that average %s. Fewer, larger blocks would save it.",
            nmt_review_amount(review, split.padding).text,
            nmt_percent(split.padding, process->total.resident), process->total.malloc.count,
            nmt_size_label(process->total.malloc.bytes / MAX(process->total.malloc.count, 1)).text);
}

static void find_large_rows(const struct nmt_review *review)
{
    const struct nmt_process_info *process = review->process;
    uint64_t old = nmt_process_fixed_usage(process, NMT_CATEGORY_BEFORE_ATTACH)->resident;
    uint64_t stacks = nmt_process_fixed_usage(process, NMT_CATEGORY_THREAD)->resident;

    if (nmt_review_is_notable(review, nmt_excess(old, process->census.bytes * 5 / 4), 40))
        nmt_review_add(
            review, "Before Attach has %s resident, %.0f%% of RSS, with no call sites. %s%s.",
            nmt_review_amount(review, old).text, nmt_percent(old, process->total.resident),
            process->census.is_taken
                ? "Much of it is in no block of an allocator that can be read. "
                : "--heap says what holds its blocks, and which are lost. ",
            !nmt_snapshot_has(review->snapshot, NMT_FIGURE_HISTORY)
                ? "If it still grows, 'nmtrace attach --leaks' names the code"
                : "Trace for longer, or from the start with 'nmtrace run'");
    if (nmt_review_is_notable(review, stacks, 25))
        nmt_review_add(review,
                       "Thread stacks have %s resident, in %" PRIu64 " threads. Try fewer threads.",
                       nmt_review_amount(review, stacks).text, process->kernel.threads);
}

static void find_unexplained(const struct nmt_review *review)
{
    uint64_t unexplained =
        nmt_process_fixed_usage(review->process, NMT_CATEGORY_UNEXPLAINED)->resident;

    if (nmt_review_is_notable(review, unexplained, 2))
        nmt_review_add(
            review,
            "Unexplained has %s resident that no event accounts for. --detail lists its regions.",
            nmt_review_amount(review, unexplained).text);
}

static void ask_runtimes(const struct nmt_review *review)
{
    for (guint i = 0; i < review->process->sections->len; i++)
        if (nmt_adviser_at(review->process, i)->review)
            nmt_adviser_at(review->process, i)->review(review);
}

static void find_pressure(const struct nmt_review *review)
{
    const struct nmt_kernel_info *kernel = &review->process->kernel;

    if (nmt_percent(kernel->cgroup_usage, kernel->cgroup_limit) >= 90)
        nmt_review_add(review, "The cgroup uses %s of its limit of %s, page cache included.",
                       nmt_review_amount(review, kernel->cgroup_usage).text,
                       nmt_review_amount(review, kernel->cgroup_limit).text);
    if (nmt_review_is_notable(review, kernel->swap, 10))
        nmt_review_add(review, "Another %s is in swap, so RSS understates the process.",
                       nmt_review_amount(review, kernel->swap).text);
}

/* Stacks commit far more than they use, and memory from before the attach is not what grew. */
static bool can_explain_growth(const char *category)
{
    return !g_str_equal(category, nmt_category_names[NMT_CATEGORY_THREAD]) &&
           !g_str_equal(category, nmt_category_names[NMT_CATEGORY_BEFORE_ATTACH]);
}

static void find_holder(const struct nmt_review *review, const char *name,
                        const struct nmt_usage *usage)
{
    if (usage->malloc.bytes >= usage->mmap.committed)
        nmt_review_add(review, "Held most at its end: %s, with %s in %" PRIu64 " live blocks.",
                       name, nmt_review_amount(review, usage->malloc.bytes).text,
                       usage->malloc.count);
    else
        nmt_review_add(
            review, "Held most at its end: %s, with %s committed, which need not all be resident.",
            name, nmt_review_amount(review, nmt_usage_committed(usage)).text);
}

/* The category that had most committed, or its largest site if that has over half of it. */
static void find_largest_holder(const struct nmt_review *review)
{
    const struct nmt_process_info *process = review->process;
    const struct nmt_category_info *top = NULL;
    uint64_t least = MAX(NMT_MIN_NOTABLE_BYTES, review->scale);

    for (guint i = 0; i < process->categories->len; i++) {
        const struct nmt_category_info *category = nmt_process_category(process, i);

        if (can_explain_growth(category->name) && nmt_usage_committed(&category->usage) >= least) {
            top = category;
            least = nmt_usage_committed(&top->usage);
        }
    }
    for (guint ref = 1; top && ref <= process->sites->len; ref++) {
        const struct nmt_site_info *site = nmt_process_site(process, ref);

        if (nmt_process_category(process, site->category) == top &&
            nmt_usage_committed(&site->usage) > least / 2) {
            g_autofree char *stack = describe_site(review, site);
            g_autofree char *name = g_strdup_printf("%s (%s)", stack, top->name);

            find_holder(review, name, &site->usage);
            return;
        }
    }
    if (top)
        find_holder(review, top->name, &top->usage);
}

static void find_late_change(const struct nmt_review *review)
{
    const struct nmt_process_info *process = review->process;
    uint64_t gained = nmt_process_unread_growth(process);

    if (process->oom_killed)
        nmt_review_add(review, "It died after its memory was last read, so the causes' sizes are "
                               "estimates from that reading, the calls since, and its last RSS.");
    else if (gained)
        nmt_review_add(
            review,
            "It ended with an RSS of %s, of which %s came after its memory was last read. No "
            "cause uses the resident figures of its rows.",
            nmt_review_amount(review, process->kernel.rss).text,
            nmt_review_amount(review, gained).text);
    else
        nmt_review_add(
            review,
            "It ended with an RSS of %s, less than when its memory was last read. No cause uses "
            "the resident figures of its rows.",
            nmt_review_amount(review, process->kernel.rss).text);
}

typedef void finder(const struct nmt_review *review);

static void find_in_last_census(const struct nmt_review *review)
{
    nmt_review_heap(review);
}

/* Both lists are NULL-terminated. */
static char **find(const struct nmt_snapshot *snapshot, const struct nmt_process_info *process,
                   uint64_t scale, finder *const *usual, finder *const *when_stale)
{
    g_autoptr(nmt_own_code_t) own = nmt_own_code_new(process);
    struct nmt_review review = {snapshot,          process, scale, nmt_process_is_stale(process),
                                g_ptr_array_new(), own};

    for (finder *const *next = review.is_stale ? when_stale : usual; *next; next++)
        (*next)(&review);
    g_ptr_array_add(review.findings, NULL);
    return (char **)g_ptr_array_free(review.findings, FALSE);
}

char **nmt_findings(const struct nmt_snapshot *snapshot, const struct nmt_process_info *process,
                    uint64_t scale)
{
    return find(snapshot, process, scale,
                (finder *const[]){find_pressure, find_growing_sites, ask_runtimes, find_in_heap,
                                  find_padding, find_growing_category, find_large_rows,
                                  find_unexplained, NULL},
                (finder *const[]){find_late_change, find_growing_sites, find_in_last_census,
                                  find_largest_holder, NULL});
}

char **nmt_remarks(const struct nmt_snapshot *snapshot, const struct nmt_process_info *process,
                   uint64_t scale)
{
    return find(
        snapshot, process, scale,
        (finder *const[]){find_pressure, ask_runtimes, find_padding, find_unexplained, NULL},
        (finder *const[]){find_late_change, NULL});
}
