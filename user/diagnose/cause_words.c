#include "diagnose/cause_words.h"

#include <inttypes.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "diagnose/adviser.h"
#include "diagnose/death_words.h"
#include "diagnose/own_code.h"
#include "diagnose/retention.h"
#include "snapshot/growth.h"

#define WANTED_SAMPLES 6
/* More lost blocks than this are not all in registers. */
#define FEW_BLOCKS 100
#define LARGE_BLOCK (64 * NMT_KIB)
#define LONGEST_WAIT (24 * 3600)

struct nmt_label nmt_rate_label(int64_t bytes_per_second)
{
    uint64_t rate = bytes_per_second < 0 ? -(uint64_t)bytes_per_second : (uint64_t)bytes_per_second;
    bool is_slow = rate < 10 * NMT_KIB;
    struct nmt_label label = nmt_size_label(is_slow ? rate * NMT_SECONDS_AHEAD : rate);

    g_strlcat(label.text, is_slow ? " an hour" : " a second", sizeof(label.text));
    return label;
}

char *nmt_cause_contents(const struct nmt_cause *cause)
{
    if ((cause->kind > NMT_CAUSE_LIVE && !cause->runtime_site) || !cause->count)
        return NULL;
    if (!cause->type)
        return g_strdup_printf("%" PRIu64 " block%s", cause->count, cause->count == 1 ? "" : "s");
    if (g_str_has_prefix(cause->type, "block ") && cause->count > 1)
        return g_strdup_printf("%" PRIu64 " blocks %s", cause->count,
                               cause->type + strlen("block "));
    return g_strdup_printf("%" PRIu64 " %s%s", cause->count,
                           g_str_has_prefix(cause->type, "block") ? "" : "x ", cause->type);
}

/* glibc keeps a few stacks of joined threads for reuse. */
static uint64_t unjoined_threads(const struct nmt_cause *cause)
{
    uint64_t ended = nmt_excess(cause->count, cause->process->kernel.threads);

    return 2 * ended > cause->count ? ended : 0;
}

static bool is_row(const struct nmt_cause *cause, enum nmt_category category)
{
    return g_strcmp0(cause->holder, nmt_category_names[category]) == 0;
}

/* Without the steps of which only a size is known. */
static char *brief_holder(const char *holder)
{
    g_auto(GStrv) steps = g_strsplit(holder, NMT_HOLDER_ARROW, 0);
    GString *text = g_string_new(g_str_has_prefix(holder, "stack of") ? "the " : "");

    for (char **step = steps; *step; step++)
        if (step == steps || !nmt_type_is_only_size(*step))
            g_string_append_printf(text, "%s%s", step == steps ? "" : NMT_HOLDER_ARROW, *step);
    return g_string_free(text, FALSE);
}

static void describe_blocks(GString *text, const struct nmt_cause *cause, const char *origin)
{
    g_autofree char *contents = nmt_cause_contents(cause);
    g_autofree char *holder = cause->holder ? brief_holder(cause->holder) : NULL;
    struct nmt_label size = nmt_size_label(cause->bytes);

    if (cause->kind == NMT_CAUSE_LIVE && cause->process->oom_killed) {
        g_autofree char *words = nmt_death_describe(cause, origin, contents);

        g_string_assign(text, words);
        return;
    }
    if (cause->kind == NMT_CAUSE_LOST && origin)
        g_string_printf(text, "%s has lost %s", origin, size.text);
    else if (cause->kind == NMT_CAUSE_LOST)
        g_string_printf(text, "%s is lost", size.text);
    else if (cause->kind == NMT_CAUSE_HELD && holder && origin)
        g_string_printf(text, "%s has allocated %s that %s holds", origin, size.text, holder);
    else if (cause->kind == NMT_CAUSE_HELD && holder)
        g_string_printf(text, "%s holds %s", holder, size.text);
    else if (origin)
        g_string_printf(text, "%s %s %s", origin, cause->is_by_touch ? "first touched" : "holds",
                        size.text);
    else if (is_row(cause, NMT_CATEGORY_BEFORE_ATTACH))
        g_string_printf(text, "Memory from before the attach has %s", size.text);
    else if (g_strcmp0(cause->holder, NMT_UNREACHED_HOLDER) == 0)
        g_string_printf(text, "No pointer was found to %s, which may be lost", size.text);
    else
        g_string_printf(text, "%s is live, with no known holder", size.text);
    if (contents)
        g_string_append_printf(text, ", with %s", contents);
}

static void describe_other(GString *text, const struct nmt_cause *cause, const char *origin)
{
    struct nmt_label size = nmt_size_label(cause->bytes);

    if (cause->kind == NMT_CAUSE_RETENTION)
        g_string_printf(text, "%s keeps %s resident that is free%s", cause->type, size.text,
                        nmt_process_heap_of(cause->process, cause->type) ? "" : ", as estimated");
    else if (cause->kind == NMT_CAUSE_THREADS && unjoined_threads(cause))
        g_string_printf(text, "The stacks of %" PRIu64 " threads that ended unjoined hold %s",
                        unjoined_threads(cause), size.text);
    else if (cause->kind == NMT_CAUSE_THREADS)
        g_string_printf(text, "The stacks of %" PRIu64 " threads hold %s", cause->count, size.text);
    else if (cause->kind == NMT_CAUSE_COPIED)
        g_string_printf(text, "%s that was shared with the parent process has been copied",
                        size.text);
    else if (cause->kind == NMT_CAUSE_MAPPING)
        g_string_printf(text, "%s holds %s",
                        cause->type ? cause->type : "Anonymous memory outside malloc", size.text);
    else
        g_string_printf(text, "%s%s%s has %s resident",
                        cause->kind == NMT_CAUSE_SHARED ? "Shared memory" : "The mapped file",
                        cause->type ? " " : "", cause->type ? cause->type : "", size.text);
    if (origin)
        g_string_append_printf(text, ", %s by %s",
                               cause->kind == NMT_CAUSE_THREADS  ? "started"
                               : cause->kind == NMT_CAUSE_COPIED ? "on writes"
                               : cause->is_by_touch              ? "first touched"
                                                                 : "mapped",
                               origin);
}

char *nmt_cause_origin(const struct nmt_cause *cause)
{
    if (!cause->function)
        return NULL;
    g_autofree char *label = nmt_own_frame_label(cause->function, cause->file, cause->line);
    const char *others = cause->has_other_functions ? " and others" : "";

    if (cause->kind > NMT_CAUSE_LIVE)
        return g_strconcat(label,
                           !cause->second ? ""
                           : *others      ? ", "
                                          : " and ",
                           cause->second ? cause->second : "", others, NULL);
    if (cause->second)
        return g_strdup_printf("%s, with %s%s,", label, cause->second, others);
    return g_strconcat(label, *others ? ", with other functions," : "", NULL);
}

static char *describe(const struct nmt_cause *cause)
{
    g_autofree char *origin = nmt_cause_origin(cause);
    g_autofree char *of_runtime = NULL;
    g_autofree char *gain = nmt_death_gain(cause);

    for (guint i = 0; !of_runtime && i < cause->process->sections->len; i++) {
        const struct nmt_adviser *adviser = nmt_adviser_at(cause->process, i);

        of_runtime = adviser->describe ? adviser->describe(cause) : NULL;
    }
    GString *text = g_string_new(of_runtime);
    if (!of_runtime)
        (cause->kind <= NMT_CAUSE_LIVE ? describe_blocks : describe_other)(text, cause, origin);
    if (cause->pids && cause->pids->len > 1)
        g_string_append_printf(text, ", in %u processes", cause->pids->len);
    else if (cause->pids)
        g_string_append_printf(text, ", in process %u (%s)", cause->process->pid,
                               cause->process->comm);
    if (cause->unexamined)
        g_string_append_printf(text, " (estimated for %u that grow alike)", cause->unexamined);
    if (gain)
        g_string_append_printf(text, ", and %s", gain);
    else if (cause->is_growing)
        g_string_append_printf(text, ", and that %s by %s",
                               cause->process->exited ? "grew" : "grows",
                               nmt_rate_label(cause->growth).text);
    if (cause->kind == NMT_CAUSE_LOST && !cause->process->census.has_registers &&
        cause->count <= FEW_BLOCKS)
        g_string_append(text, ", unless a register, which could not be read, holds it");
    if (cause->basis > NMT_BASIS_MEASURED)
        g_string_append_printf(text, " (the function is %s)", nmt_basis_names[cause->basis]);
    return g_string_free(g_string_append_c(text, '.'), FALSE);
}

static char *describe_evidence(const struct nmt_cause *cause)
{
    const char *basis = nmt_basis_names[cause->basis];

    if (cause->basis <= NMT_BASIS_MEASURED)
        return NULL;
    if (cause->runtime_site)
        return g_strdup_printf(cause->basis == NMT_BASIS_SAMPLED
                                   ? "%s: %" PRIu64 " of its sampled objects are live"
                                   : "%s from %" PRIu64 " of its new objects that stayed live",
                               basis, cause->samples);
    if (cause->kind == NMT_CAUSE_COPIED)
        return g_strdup_printf("%s: it wrote to %" PRIu64 " sampled pages", basis, cause->samples);
    if (cause->is_by_touch)
        return g_strdup_printf("%s: it touched %" PRIu64 " sampled pages first", basis,
                               cause->samples);
    if (!cause->samples)
        return g_strdup_printf("%s from the newest of these, which it made", basis);
    if (!cause->process->sampling.gaps)
        return g_strdup_printf("%s from %" PRIu64 " like blocks that it was seen to allocate",
                               basis, cause->samples);
    return g_strdup_printf("%s: %" PRIu64 " of its %" PRIu64 " sampled blocks are among these",
                           basis, cause->samples, cause->candidates);
}

/* For a cause that grows at level sampled, and has no function yet. */
static char *advise_waiting(const struct nmt_cause *cause, const struct nmt_snapshot *snapshot)
{
    double blocks_a_second =
        (double)cause->growth * (double)MAX(cause->count, 1) / (double)MAX(cause->bytes, 1);
    double seen = blocks_a_second * (double)cause->process->census.least_seen_ppb / 1e9;
    /* Page faults give a large block away, whether or not a burst does. */
    bool is_large = cause->bytes / MAX(cause->count, 1) >= LARGE_BLOCK;
    double wait = MAX(is_large ? 0 : WANTED_SAMPLES / MAX(seen, 1e-9),
                      3 * nmt_clock_seconds(snapshot->duration));

    if (wait > LONGEST_WAIT)
        return g_strdup("Too few samples to name a function, even in a day. Raise --max-overhead.");
    return g_strdup_printf("Too few samples to name a function. Wait longer, with -d %.0f%s.",
                           wait < 120 ? wait + 0.5 : wait / 60 + 0.5, wait < 120 ? "s" : "m");
}

static const char *advise_on_blocks(const struct nmt_cause *cause)
{
    if (cause->kind == NMT_CAUSE_LOST)
        return "Free these on every path that drops the last pointer. Only a restart frees the "
               "old.";
    if (cause->kind == NMT_CAUSE_HELD && cause->is_growing)
        return "Remove its entries when they are done with, or bound it. A cache may just be "
               "filling.";
    if (cause->kind == NMT_CAUSE_HELD)
        return "It is reachable. If that is more than it should hold, keep less in it.";
    if (cause->process->census.is_taken)
        return "Its pointers were moving or hidden. Look again at a quieter moment.";
    return "'nmtrace explain PID', or --heap, says what holds it and what is lost.";
}

static char *advise(const struct nmt_cause *cause, const struct nmt_snapshot *snapshot)
{
    if (cause->process->oom_killed &&
        (cause->kind == NMT_CAUSE_LIVE || (cause->kind < NMT_CAUSE_LIVE && !cause->function)))
        return nmt_death_advise(cause);
    switch (cause->kind) {
    case NMT_CAUSE_RETENTION:
        return nmt_retention_remedy(cause->process, cause->type);
    case NMT_CAUSE_THREADS:
        return g_strdup(unjoined_threads(cause)
                            ? "Join each thread, or detach it with pthread_detach."
                            : "Use fewer threads, or less of each one's stack.");
    case NMT_CAUSE_MAPPING:
        return g_strdup(
            cause->function && !cause->is_by_touch
                ? "Unmap each mapping when it is done with."
                : "It is a runtime's heap or a pool, which its own profiler can see into.");
    case NMT_CAUSE_SHARED:
        return g_strdup("Every process that maps it counts it. Shrink or remove it to free it.");
    case NMT_CAUSE_COPIED:
        return g_strdup("A page becomes a worker's own when it or its parent writes to it. Keep "
                        "what they share apart from what they change, or use fewer workers.");
    case NMT_CAUSE_CACHE:
        return g_strdup(
            "The kernel can drop the pages that are not written to, when it needs room.");
    default:
        if (cause->pids && !cause->process->census.is_taken &&
            nmt_snapshot_has(snapshot, NMT_FIGURE_SAMPLES))
            return g_strdup_printf("There was no time for its census. Watch for longer, or run "
                                   "'nmtrace inspect %u --heap'.",
                                   cause->process->pid);
        return cause->is_growing && !cause->function && cause->process->sampling.samples
                   ? advise_waiting(cause, snapshot)
                   : g_strdup(advise_on_blocks(cause));
    }
}

void nmt_cause_put_in_words(struct nmt_cause *cause, const struct nmt_snapshot *snapshot)
{
    if (cause->kind == NMT_CAUSE_HELD && !cause->holder && !cause->runtime_site)
        cause->holder = g_strdup("(other holders)");
    cause->text = describe(cause);
    cause->evidence = describe_evidence(cause);
    /* A runtime's advice is on what to ask of the process, which must be alive for that. */
    for (guint i = 0;
         !cause->advice && !cause->process->oom_killed && i < cause->process->sections->len; i++)
        if (nmt_adviser_at(cause->process, i)->advise)
            cause->advice = nmt_adviser_at(cause->process, i)->advise(cause);
    if (!cause->advice)
        cause->advice = advise(cause, snapshot);
}
