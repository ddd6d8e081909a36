#include "diagnose/findings.h"

#include <inttypes.h>
#include <string.h>

#include "base/arithmetic.h"
#include "base/units.h"
#include "diagnose/retention.h"
#include "snapshot/staleness.h"
#include "snapshot/views.h"

#define MAX_GROWING_SITES 2
#define MAX_NAMED_FRAMES 3
#define MAX_FUNCTION_CHARACTERS 60
#define MIN_NOTABLE_BYTES (4 * NMT_MIB)
#define MIN_GROWING_BYTES (16 * NMT_KIB)

struct review {
    const struct nmt_snapshot *snapshot;
    const struct nmt_process_info *process;
    uint64_t scale;
    bool is_stale; /* only its RSS, and what events counted, are true of its end */
    GPtrArray *findings;
};

G_GNUC_PRINTF(2, 3) static void find(const struct review *review, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_ptr_array_add(review->findings, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static struct nmt_label amount(const struct review *review, uint64_t bytes)
{
    struct nmt_label label = nmt_scaled_label(bytes, review->scale);

    if (review->scale == 1)
        g_strlcat(label.text, " bytes", sizeof(label.text));
    return label;
}

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static bool notable(const struct review *review, uint64_t resident, double least_percent)
{
    return resident >= MAX(MIN_NOTABLE_BYTES, review->scale) &&
           percent(resident, review->process->total.resident) >= least_percent;
}

static void append_function(GString *text, const char *separator, const char *function)
{
    bool cut = g_utf8_strlen(function, -1) > MAX_FUNCTION_CHARACTERS;
    g_autofree char *head = cut ? g_utf8_substring(function, 0, MAX_FUNCTION_CHARACTERS) : NULL;

    g_string_append_printf(text, "%s%s%s", text->len ? separator : "", cut ? head : function,
                           cut ? "..." : "");
}

/* A Java method that is not the JDK's own, nor a stub. */
static bool is_application_method(const struct nmt_process_info *process,
                                  const struct nmt_frame_info *frame)
{
    static const char *const platform[] = {"java.", "javax.", "jdk.", "sun.", "com.sun.", "<"};
    const struct nmt_module_info *module = nmt_process_module(process, frame->module_ref);

    if (!frame->function || !module || !g_str_equal(module->name, NMT_JAVA_MODULE))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(platform); i++)
        if (g_str_has_prefix(frame->function, platform[i]))
            return false;
    return true;
}

static char *describe_stack(const struct nmt_process_info *process,
                            const struct nmt_site_info *site)
{
    GString *text = g_string_new(NULL);
    bool has_application = false;

    for (uint32_t depth = 0, named = 0; depth < site->frame_count; depth++) {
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

static char *describe_site(const struct nmt_process_info *process, const struct nmt_site_info *site)
{
    /* The calls that reserved a JVM's space at its start say nothing of why it fills. */
    return site->kind == NMT_SITE_MMAP && site->origin == NMT_ORIGIN_RUNTIME
               ? g_strdup("a space of the JVM")
               : describe_stack(process, site);
}

static void find_growing_sites(const struct review *review)
{
    const struct nmt_process_info *process = review->process;
    uint32_t figures = review->snapshot->figures;
    bool by_resident = figures & NMT_FIGURE_TOUCHES;
    g_autoptr(GPtrArray) sites = nmt_view_sites(process, figures, true);

    for (guint i = 0, shown = 0; i < sites->len && shown < MAX_GROWING_SITES; i++) {
        const struct nmt_site_info *site = sites->pdata[i];
        const char *category = nmt_process_category(process, site->category)->name;
        uint64_t weight = nmt_site_weight(figures, site->kind, &site->usage);

        /* The allocator's own mappings grow because some other site does. */
        if (site->trend != NMT_TREND_GROWING || weight < MAX(MIN_GROWING_BYTES, review->scale) ||
            g_str_equal(category, nmt_category_names[NMT_CATEGORY_ALLOCATOR]))
            continue;
        if (review->is_stale && (by_resident || site->kind == NMT_SITE_FAULT))
            continue;
        g_autofree char *stack = describe_site(process, site);
        bool is_mapping = site->kind == NMT_SITE_MMAP;
        find(review,
             "Growing: %s (%s) holds %s%s and gains %s%s a second. --leaks shows its stack.", stack,
             category, amount(review, weight).text, is_mapping && !by_resident ? " committed" : "",
             is_mapping && by_resident ? "about " : "",
             nmt_size_label((uint64_t)nmt_site_growth(figures, site)).text);
        shown++;
    }
}

static void find_growing_category(const struct review *review)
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
        find(review, "Grew most: %s went from %s to %s resident during the trace.", top->name,
             amount(review, top->resident_at_start).text, amount(review, top->usage.resident).text);
}

static void find_retention(const struct review *review)
{
    const struct nmt_process_info *process = review->process;
    struct nmt_retention split = nmt_retention_of(process);
    /* Unless every block was seen, the Allocator row also holds live blocks. */
    bool saw_all = process->exact && process->allocators->len &&
                   nmt_snapshot_has(review->snapshot, NMT_FIGURE_HISTORY);

    if (notable(review, process->heap.free_resident, 20))
        find(review,
             "Retention: glibc holds %s that is free but resident, %.0f%% of RSS. Try "
             "malloc_trim(0)%s.",
             amount(review, process->heap.free_resident).text,
             percent(process->heap.free_resident, process->total.resident),
             process->heap.arenas > 2 ? ", or MALLOC_ARENA_MAX=2" : "");
    else if (saw_all && notable(review, split.free, 20))
        find(review,
             "Retention: the allocator holds %s resident that is in no live block, %.0f%% of RSS. "
             "An estimated %s of it is free memory. %s.",
             amount(review, split.held).text, percent(split.held, process->total.resident),
             amount(review, split.free).text, nmt_retention_advice(process));
    if (saw_all && notable(review, split.padding, 25))
        find(
            review,
            "Padding: an estimated %s, %.0f%% of RSS, is the headers and rounding of %" PRIu64
            " live blocks that average %s. Fewer, larger blocks would save it.",
            amount(review, split.padding).text, percent(split.padding, process->total.resident),
            process->total.malloc.count,
            nmt_size_label(process->total.malloc.bytes / MAX(process->total.malloc.count, 1)).text);
}

static void find_large_rows(const struct review *review)
{
    const struct nmt_process_info *process = review->process;
    uint64_t old = nmt_process_fixed_usage(process, NMT_CATEGORY_BEFORE_ATTACH)->resident;
    uint64_t stacks = nmt_process_fixed_usage(process, NMT_CATEGORY_THREAD)->resident;
    uint64_t unexplained = nmt_process_fixed_usage(process, NMT_CATEGORY_UNEXPLAINED)->resident;

    if (notable(review, old, 40))
        find(review, "Before Attach has %s resident, %.0f%% of RSS, with no call sites. %s.",
             amount(review, old).text, percent(old, process->total.resident),
             !nmt_snapshot_has(review->snapshot, NMT_FIGURE_HISTORY)
                 ? "If it still grows, 'nmtrace attach --leaks' names the code"
                 : "Trace for longer, or from the start with 'nmtrace run'");
    if (notable(review, stacks, 25))
        find(review, "Thread stacks have %s resident, in %" PRIu64 " threads. Try fewer threads.",
             amount(review, stacks).text, process->kernel.threads);
    if (notable(review, unexplained, 2))
        find(review,
             "Unexplained has %s resident that no event accounts for. --detail lists its regions.",
             amount(review, unexplained).text);
}

static void find_outside_nmt(const struct review *review)
{
    const struct nmt_process_info *process = review->process;
    uint64_t outside = nmt_process_outside_nmt(process).resident;

    if (!notable(review, outside, 25))
        return;
    const struct nmt_group_info *top =
        &g_array_index(process->outside_nmt, struct nmt_group_info, 0);
    find(review, "Not visible to NMT: %s resident, %.0f%% of RSS. The largest part is %s, with %s.",
         amount(review, outside).text, percent(outside, process->total.resident), top->name,
         amount(review, top->usage.resident).text);
}

static void find_pressure(const struct review *review)
{
    const struct nmt_kernel_info *kernel = &review->process->kernel;

    if (percent(kernel->cgroup_usage, kernel->cgroup_limit) >= 90)
        find(review, "The cgroup uses %s of its limit of %s, page cache included.",
             amount(review, kernel->cgroup_usage).text, amount(review, kernel->cgroup_limit).text);
    if (notable(review, kernel->swap, 10))
        find(review, "Another %s is in swap, so RSS understates the process.",
             amount(review, kernel->swap).text);
}

/* Stacks commit far more than they use, and memory from before the attach is not what grew. */
static bool can_explain_growth(const char *category)
{
    return !g_str_equal(category, nmt_category_names[NMT_CATEGORY_THREAD]) &&
           !g_str_equal(category, nmt_category_names[NMT_CATEGORY_BEFORE_ATTACH]);
}

static void find_holder(const struct review *review, const char *name,
                        const struct nmt_usage *usage)
{
    if (usage->malloc.bytes >= usage->mmap.committed)
        find(review, "Held most at its end: %s, with %s in %" PRIu64 " live blocks.", name,
             amount(review, usage->malloc.bytes).text, usage->malloc.count);
    else
        find(review, "Held most at its end: %s, with %s committed, which need not all be resident.",
             name, amount(review, nmt_usage_committed(usage)).text);
}

/* The category that had most committed, or its largest site if that has over half of it. */
static void find_largest_holder(const struct review *review)
{
    const struct nmt_process_info *process = review->process;
    const struct nmt_category_info *top = NULL;
    uint64_t least = MAX(MIN_NOTABLE_BYTES, review->scale);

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
            g_autofree char *stack = describe_site(process, site);
            g_autofree char *name = g_strdup_printf("%s (%s)", stack, top->name);

            find_holder(review, name, &site->usage);
            return;
        }
    }
    if (top)
        find_holder(review, top->name, &top->usage);
}

static void find_late_change(const struct review *review)
{
    const struct nmt_process_info *process = review->process;
    uint64_t gained = nmt_process_unread_growth(process);

    if (gained)
        find(review,
             "It ended with an RSS of %s, of which %s came after its memory was last read. No "
             "finding uses the resident figures of its rows.",
             amount(review, process->kernel.rss).text, amount(review, gained).text);
    else
        find(review,
             "It ended with an RSS of %s, less than when its memory was last read. No finding uses "
             "the resident figures of its rows.",
             amount(review, process->kernel.rss).text);
}

char **nmt_findings(const struct nmt_snapshot *snapshot, const struct nmt_process_info *process,
                    uint64_t scale)
{
    struct review review = {snapshot, process, scale, nmt_process_is_stale(process),
                            g_ptr_array_new()};

    if (review.is_stale) {
        find_late_change(&review);
        find_growing_sites(&review);
        find_largest_holder(&review);
    } else {
        find_pressure(&review);
        find_growing_sites(&review);
        find_outside_nmt(&review);
        find_retention(&review);
        find_growing_category(&review);
        find_large_rows(&review);
    }
    g_ptr_array_add(review.findings, NULL);
    return (char **)g_ptr_array_free(review.findings, FALSE);
}
