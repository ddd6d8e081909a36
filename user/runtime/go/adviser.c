/* Go's causes in words, and what to do about them. */
#include "diagnose/adviser.h"

#include <inttypes.h>

#include "base/arithmetic.h"
#include "diagnose/cause_words.h"
#include "diagnose/parts.h"
#include "runtime/go/section.h"

#define COLLECTOR "Go's collector"
/* By default a heap may reach twice what is live, and the runtime keeps a tenth more. */
#define USUAL_HEADROOM 1.25
#define LEAST_RETAINED_PERCENT 10

static uint64_t resident_of(const struct nmt_process_info *process, const char *row)
{
    for (guint i = 0; i < process->categories->len; i++)
        if (g_str_equal(nmt_process_category(process, i)->name, row))
            return nmt_process_category(process, i)->usage.resident;
    return 0;
}

/* A snapshot for metrics has no sites. */
static bool accounts_for(const struct nmt_process_info *process, const char *category)
{
    if (!g_str_equal(category, NMT_GO_HEAP_ROW))
        return false;
    for (guint ref = process->sites->len; ref; ref--)
        if (nmt_site_kind_is_of_runtime(nmt_process_site(process, ref)->kind))
            return true;
    return false;
}

/* The usual room for garbage follows from the live objects, so it is no cause of its own. */
static void add_parts(const struct nmt_process_info *process, GArray *parts)
{
    struct nmt_go_figures figures;

    if (!nmt_go_figures_load(process, &figures))
        return;
    uint64_t spare = resident_of(process, NMT_GO_FREE_ROW) +
                     nmt_excess(resident_of(process, NMT_GO_HEAP_ROW), figures.live);
    struct nmt_part part = {.kind = NMT_CAUSE_RETENTION, .bytes = spare, .type = COLLECTOR};
    struct nmt_slope rss = nmt_resident_slope(process);
    double gain = (double)figures.live - (double)figures.live_at_first;

    /* As when the collector is turned off. */
    part.growth = rss.bytes_per_second - gain * 1000 / (double)MAX(figures.live_milliseconds, 1);
    part.has_growth = figures.live_points >= NMT_GO_LEAST_POINTS;
    part.is_rising = part.has_growth && rss.is_rising && 2 * part.growth > rss.bytes_per_second;
    part.growth = part.is_rising ? part.growth : 0;
    if ((double)spare > USUAL_HEADROOM * (double)figures.live + 2 * NMT_MIN_NOTABLE_BYTES &&
        nmt_percent(spare, process->total.resident) >= LEAST_RETAINED_PERCENT)
        g_array_append_val(parts, part);
}

static bool is_retention(const struct nmt_cause *cause)
{
    return cause->kind == NMT_CAUSE_RETENTION && g_strcmp0(cause->type, COLLECTOR) == 0;
}

static bool is_of_goroutines(const struct nmt_cause *cause)
{
    return cause->runtime_site && cause->runtime_site->kind == NMT_SITE_TASKS;
}

static char *label_of(struct nmt_own_frame frame)
{
    return nmt_own_frame_label(frame.function, frame.file, frame.line);
}

/* NULL if that is not known. */
static char *waiting_place(const struct nmt_cause *cause)
{
    g_autoptr(nmt_own_code_t) own = nmt_own_code_new(cause->process);
    struct nmt_site_info waiting = *cause->runtime_site;

    if (!waiting.frame_count || 2 * waiting.waiting <= cause->count)
        return NULL;
    waiting.frame_count = nmt_site_starter_depth(cause->process, &waiting);
    waiting.kind = NMT_SITE_OBJECTS;
    return waiting.frame_count ? label_of(nmt_own_frame_of(own, &waiting)) : NULL;
}

static char *describe_goroutines(const struct nmt_cause *cause)
{
    const struct nmt_site_info *site = cause->runtime_site;
    g_autofree char *place = waiting_place(cause);
    GString *text = g_string_new(NULL);
    bool is_one = cause->count == 1;

    g_string_printf(text, "%" PRIu64 " goroutine%s", cause->count, is_one ? "" : "s");
    if (site->frame_count) {
        const struct nmt_frame_info *frame =
            nmt_site_frame(cause->process, site, nmt_site_starter_depth(cause->process, site));
        g_autofree char *starter =
            frame->function ? nmt_own_frame_label(frame->function, frame->file, frame->line) : NULL;

        if (starter)
            g_string_append_printf(text, " that %s started", starter);
    }
    if (place)
        g_string_append_printf(text, ", %swaiting in %s,",
                               site->waiting == cause->count ? "" : "most of them ", place);
    g_string_append_printf(text, " hold%s %s of stack", is_one ? "s" : "",
                           nmt_size_label(cause->bytes).text);
    return g_string_free(text, FALSE);
}

static char *describe(const struct nmt_cause *cause)
{
    struct nmt_label size = nmt_size_label(cause->bytes);
    struct nmt_go_figures figures;

    if (is_retention(cause) && nmt_go_figures_load(cause->process, &figures))
        return g_strdup_printf(COLLECTOR " keeps %s resident that is free%s", size.text,
                               figures.live_is_marked ? " or garbage"
                                                      : ", garbage, or new since it last ran");
    if (!cause->runtime_site)
        return NULL;
    if (is_of_goroutines(cause))
        return describe_goroutines(cause);

    g_autofree char *contents = nmt_cause_contents(cause);
    g_autofree char *origin = nmt_cause_origin(cause);
    if (!origin)
        return g_strdup_printf("Go's heap has %s in live objects of no known site%s%s", size.text,
                               contents ? ", with " : "", contents ? contents : "");
    return g_strdup_printf("%s has allocated %s that is still reachable%s%s", origin, size.text,
                           contents ? ", with " : "", contents ? contents : "");
}

static char *advise(const struct nmt_cause *cause)
{
    struct nmt_go_figures figures;

    nmt_go_figures_load(cause->process, &figures);
    if (is_retention(cause))
        return g_strdup(
            cause->is_growing
                ? "The collector is off, or runs too seldom. Lower GOGC or GOMEMLIMIT."
                : "That is more than the live heap needs. After a spike it goes back in minutes, "
                  "or at once with debug.FreeOSMemory; if it stays, lower GOGC or GOMEMLIMIT.");
    if (!cause->runtime_site)
        return NULL;
    if (is_of_goroutines(cause))
        return g_strdup(cause->is_growing
                            ? "Give each a way to end: close its channel, cancel its context, or "
                              "set a deadline."
                            : "Run fewer at once, or keep less on each one's stack.");
    if (cause->function)
        return g_strdup(cause->is_growing
                            ? "Drop the references when they are done with, or bound what holds "
                              "them. A cache may just be filling."
                            : "It is reachable. If that is more than it should hold, keep less.");
    if (cause->is_growing)
        return g_strdup(
            cause->process->sampling.bursts
                ? "Too few samples to name a function. Wait longer with -d, or raise "
                  "--max-overhead."
                : "'nmtrace explain PID', as root, names the function that adds to it.");
    return g_strdup(figures.profile_rate
                        ? "Go's heap profile has too few samples of these to name a function."
                        : "Its heap profile is off, so only what grows can be named. Importing "
                          "net/http/pprof turns it on.");
}

static struct nmt_watch_summary summarise(const struct nmt_process_info *process)
{
    struct nmt_go_figures figures;

    if (!nmt_go_figures_load(process, &figures))
        return (struct nmt_watch_summary){0};
    const char *profile = figures.profile_rate ? "on" : "off";
    if (figures.live_points < 2)
        return (struct nmt_watch_summary){
            .grounds = g_strdup_printf("one measure of Go's live heap, %s, whose profile is %s",
                                       nmt_size_label(figures.live).text, profile)};
    return (struct nmt_watch_summary){
        figures.live_points >= NMT_GO_LEAST_POINTS,
        nmt_excess(figures.live, figures.live_at_first) >=
            (figures.live_points < NMT_GO_SURE_POINTS
                 ? NMT_GO_LEAST_GAIN
                 : MAX(NMT_MIN_NOTABLE_BYTES, figures.live_at_first / 4)),
        g_strdup_printf("%" PRIu64 " measures of Go's live heap in %.0f s: it went from %s to %s, "
                        "and its profile is %s",
                        figures.live_points, (double)figures.live_milliseconds / 1000,
                        nmt_size_label(figures.live_at_first).text,
                        nmt_size_label(figures.live).text, profile)};
}

/* Whoever happened to need a new arena says nothing of why the heap fills. */
static const char *name_site(const struct nmt_site_info *site)
{
    if (site->kind == NMT_SITE_MMAP && site->origin == NMT_ORIGIN_RUNTIME)
        return "Go's heap";
    return nmt_site_kind_is_of_runtime(site->kind) && !site->frame_count ? "an unknown site" : NULL;
}

const struct nmt_adviser nmt_go_adviser = {.name_site = name_site,
                                           .advise = advise,
                                           .describe = describe,
                                           .accounts_for = accounts_for,
                                           .add_parts = add_parts,
                                           .summarise = summarise};
