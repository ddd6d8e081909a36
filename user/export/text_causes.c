#include "export/text_causes.h"

#include <string.h>

#include "base/arithmetic.h"
#include "diagnose/cause_words.h"
#include "diagnose/cgroup_words.h"
#include "diagnose/death_words.h"
#include "diagnose/findings.h"
#include "diagnose/own_code.h"
#include "diagnose/review.h"
#include "diagnose/service.h"
#include "diagnose/verdict.h"
#include "export/exports.h"
#include "export/service.h"
#include "export/text_cgroup.h"
#include "export/text_peak.h"

#define SHOWN_ROWS 4
#define SHOWN_NOTES 4
#define WIDTH 100
#define MOST_LINES 4
#define NAME_WIDTH 60
/* One that stands still is left out below this share of the first. */
#define LEAST_SHARE 0.05

/* Breaks lines at spaces, and cuts a text that would take too many. */
static void put_wrapped(const struct nmt_text *text, const char *label, const char *words)
{
    int indent = (int)strlen(label);

    fputs(label, text->stream);
    for (int line = 1;; line++) {
        const char *end = words;
        const char *space = NULL;

        for (int column = indent; *end && column < WIDTH; column++, end = g_utf8_next_char(end))
            space = *end == ' ' ? end : space;
        end = *end && space && space > words ? space : end;
        g_autofree char *part = g_strndup(words, (size_t)(end - words));
        nmt_text_untrusted(text, part);
        words = end + (*end == ' ');
        if (!*words || line == MOST_LINES)
            break;
        fprintf(text->stream, "\n%*s", indent, "");
    }
    fputs(*words ? "...\n" : "\n", text->stream);
}

/* Of a name that begins with its package's path, the end says most. */
static char *shortened(const char *name)
{
    const char *slash = g_strrstr_len(name, (gssize)strcspn(name, "([< "), "/");

    name = slash && g_utf8_strlen(name, -1) > NAME_WIDTH ? slash + 1 : name;
    g_autofree char *head =
        g_utf8_strlen(name, -1) > NAME_WIDTH ? g_utf8_substring(name, 0, NAME_WIDTH) : NULL;

    return head ? g_strconcat(head, "...", NULL) : g_strdup(name);
}

static void put_figures(const struct nmt_text *text, const struct nmt_cause *cause, guint place,
                        bool names_process)
{
    static const char *const titles[] = {
        "Lost",   "Held",          "Live",        "Retention", "Thread stacks",
        "Mapped", "Shared memory", "Mapped file", "Copied",    "Kernel memory"};
    g_autofree char *contents =
        cause->charge ? nmt_cgroup_cause_contents(cause) : nmt_cause_contents(cause);
    g_autofree char *label = g_strdup_printf("%u. ", place);
    g_autofree char *gain = nmt_death_gain(cause);
    g_autoptr(GString) line = g_string_new(NULL);

    g_string_printf(line, "%s %s, ",
                    cause->kind == NMT_CAUSE_THREADS && cause->runtime_site ? "Stacks"
                    : cause->charge && cause->kind == NMT_CAUSE_CACHE       ? "Cache"
                                                                            : titles[cause->kind],
                    nmt_size_label(cause->bytes).text);
    if (gain)
        g_string_append(line, gain);
    else if (cause->is_growing)
        g_string_append_printf(line, "growing by %s", nmt_rate_label(cause->growth).text);
    else
        g_string_append(line, cause->has_growth ? "not growing steadily" : "growth not measured");
    if (contents || cause->type)
        g_string_append_printf(line, ": %s", contents ? contents : cause->type);
    if (cause->pids && cause->pids->len > 1)
        g_string_append_printf(line, ", in %u processes, such as %u (%s)", cause->pids->len,
                               cause->process->pid, cause->process->comm);
    else if (names_process)
        g_string_append_printf(line, ", in process %u (%s)", cause->process->pid,
                               cause->process->comm);
    put_wrapped(text, label, line->str);
}

static void put_cause(const struct nmt_text *text, const struct nmt_cause *cause)
{
    if (cause->function) {
        g_autofree char *function = shortened(cause->function);
        g_autofree char *label = nmt_own_frame_label(function, cause->file, cause->line);
        g_autofree char *origin = g_strconcat(label, cause->callee ? ", through " : "",
                                              cause->callee ? cause->callee : "",
                                              cause->evidence ? "; " : NULL, cause->evidence, NULL);

        put_wrapped(text, "   From    ", origin);
    }
    if (cause->second)
        put_wrapped(text, "   And     ", cause->second);
    if (cause->holder)
        put_wrapped(text, "   Holder  ", cause->holder);
    put_wrapped(text, "   Do      ", cause->advice);
}

static bool is_shown(const GArray *causes, guint index)
{
    const struct nmt_cause *cause = nmt_cause_at(causes, index);

    return cause->is_growing || cause->kind == NMT_CAUSE_LOST ||
           (double)cause->bytes >= LEAST_SHARE * (double)cause->process->total.resident || !index;
}

struct row {
    const char *name;
    uint64_t bytes;
};

static int compare_rows(const void *one, const void *other)
{
    return NMT_COMPARE(((const struct row *)other)->bytes, ((const struct row *)one)->bytes);
}

/* The census says how much of the memory that no site has is live blocks. */
static GArray *rows_of(const struct nmt_process_info *process)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct row));
    uint64_t blocks = 0;

    for (guint i = 0; i < process->census.groups->len; i++)
        blocks += g_array_index(process->census.groups, struct nmt_census_group, i).resident;
    blocks = nmt_excess(blocks, process->total.malloc.bytes);
    for (guint i = 0; i < process->categories->len; i++) {
        const struct nmt_category_info *category = nmt_process_category(process, i);
        struct row row = {category->name, category->usage.resident};

        if (blocks && (g_str_equal(row.name, nmt_category_names[NMT_CATEGORY_HEAP]) ||
                       g_str_equal(row.name, nmt_category_names[NMT_CATEGORY_BEFORE_ATTACH]))) {
            struct row live = {process->total.malloc.bytes ? "Heap blocks from before the attach"
                                                           : "Heap blocks, held or lost",
                               MIN(blocks, row.bytes)};

            g_array_append_val(rows, live);
            blocks -= live.bytes;
            row = (struct row){"Other anonymous memory, with the blocks' headers",
                               row.bytes - live.bytes};
        } else if (g_str_equal(row.name, nmt_category_names[NMT_CATEGORY_ALLOCATOR])) {
            row.name = "The allocator's, outside live blocks";
        }
        g_array_append_val(rows, row);
    }
    g_array_sort(rows, compare_rows);
    return rows;
}

static void put_rss(const struct nmt_text *text, const struct nmt_process_info *process)
{
    g_autoptr(GArray) rows = rows_of(process);
    guint count = MIN(rows->len, SHOWN_ROWS);
    uint64_t rest = process->total.resident;

    fprintf(text->stream, "RSS is %s", nmt_size_label(rest).text);
    if (process->kernel.unshared && !process->exited)
        fprintf(text->stream, " (PSS %s, private %s)", nmt_size_label(process->kernel.pss).text,
                nmt_size_label(process->kernel.unshared).text);
    fputs(":\n", text->stream);
    for (guint i = 0; i <= count; i++) {
        struct row row =
            i < count ? g_array_index(rows, struct row, i) : (struct row){"The rest", rest};
        uint64_t bytes = MIN(row.bytes, rest);

        if (nmt_percent(bytes, process->total.resident) < (i < count ? 2 : 0.5))
            continue;
        rest -= bytes;
        fprintf(text->stream, "%12s %4.0f%%  ", nmt_size_label(bytes).text,
                nmt_percent(bytes, process->total.resident));
        nmt_text_untrusted(text, row.name);
        fputc('\n', text->stream);
    }
}

static void put_list(const struct nmt_text *text, const char *title, char **items, guint most)
{
    guint count = g_strv_length(items);

    if (count)
        fprintf(text->stream, "\n%s\n", title);
    for (guint i = 0; i < MIN(count, most); i++)
        put_wrapped(text, "  - ", items[i]);
    if (count > most)
        fprintf(text->stream, "  - and %u more, which --format json lists\n", count - most);
}

void nmt_text_explanation(FILE *stream, const struct nmt_snapshot *snapshot,
                          G_GNUC_UNUSED const struct nmt_report_options *options)
{
    struct nmt_text text = {.stream = stream, .scale = 1};
    g_autoptr(GArray) causes = nmt_causes(snapshot, NULL);
    g_autofree char *verdict = nmt_verdict(snapshot, causes);

    put_wrapped(&text, "", verdict);
    if (!snapshot->processes->len) {
        nmt_text_cgroups_briefly(&text, snapshot);
        return;
    }
    const struct nmt_process_info *process =
        causes->len ? nmt_cause_at(causes, 0)->process : snapshot->processes->pdata[0];
    g_autofree char *grounds = nmt_verdict_grounds(snapshot, process);
    g_autofree char *subject =
        g_strdup_printf("For process %u (%s)%s, this rests on %s.", process->pid, process->comm,
                        process->exited ? ", which has ended" : "", grounds);
    g_auto(GStrv) remarks = nmt_remarks(snapshot, process, NMT_OWN_UNITS);
    g_auto(GStrv) spots = nmt_blind_spots(snapshot, process, causes);

    if (process->oom_killed) {
        g_autofree char *circumstances = nmt_death_circumstances(process);

        put_wrapped(&text, "", circumstances);
    }
    fputs(causes->len ? "\n" : "", stream);
    for (guint i = 0, shown = 0; i < causes->len && shown < NMT_SHOWN_CAUSES; i++) {
        if (!is_shown(causes, i))
            continue;
        put_figures(&text, nmt_cause_at(causes, i), ++shown, nmt_export_names_processes(snapshot));
        put_cause(&text, nmt_cause_at(causes, i));
    }
    fputc('\n', stream);
    if (nmt_is_service(snapshot) && !process->exited)
        nmt_text_service(&text, snapshot, SHOWN_ROWS);
    else
        put_rss(&text, process);
    nmt_text_peak_in_brief(&text, process);
    nmt_text_cgroups_briefly(&text, snapshot);
    put_list(&text, "Also:", remarks, SHOWN_NOTES);
    fputc('\n', stream);
    put_wrapped(&text, "", subject);
    put_list(&text, "What it could not see:", spots, SHOWN_NOTES);
}

void nmt_text_causes(const struct nmt_text *text, const struct nmt_snapshot *snapshot,
                     const struct nmt_process_info *process)
{
    g_autoptr(GArray) causes = nmt_causes(snapshot, process);
    g_auto(GStrv) remarks =
        process ? nmt_remarks(snapshot, process, text->scale) : g_new0(char *, 1);

    fputs(causes->len ? "\nCauses:\n" : "\nCauses: nothing stands out.\n", text->stream);
    for (guint i = 0; i < MIN(causes->len, NMT_SHOWN_CAUSES); i++) {
        fprintf(text->stream, "  %u. ", i + 1);
        nmt_text_untrusted(text, nmt_cause_at(causes, i)->text);
        fputs("\n     ", text->stream);
        nmt_text_untrusted(text, nmt_cause_at(causes, i)->advice);
        fputc('\n', text->stream);
    }
    for (char **remark = remarks; *remark; remark++) {
        fputs("  * ", text->stream);
        nmt_text_untrusted(text, *remark);
        fputc('\n', text->stream);
    }
}
