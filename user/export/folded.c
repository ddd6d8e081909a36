#include <inttypes.h>

#include "base/text.h"
#include "export/exports.h"
#include "export/holder_stacks.h"
#include "export/stacks.h"
#include "snapshot/staleness.h"

/* The sites whose frames have the same names. */
struct line {
    GBytes *names; /* const char *, from the category inward */
    uint64_t weights[NMT_SIDES];
};

struct folder {
    GStringChunk *names; /* each once, so that equal names are equal pointers */
    GHashTable *by_names;
    GPtrArray *lines;
};

/* Takes over a printable name, and returns it with nothing that a reader would take for syntax. */
static const char *escaped(const struct folder *folder, char *printable)
{
    g_autoptr(GString) name = g_string_new(*printable ? printable : "(no name)");
    const char *space = strrchr(printable, ' ');

    /* A number after a space would be a second weight, and a line that starts with # a comment. */
    if (space && !space[1 + strspn(space + 1, "0123456789.")])
        g_string_insert(g_string_erase(name, space - printable, 1), space - printable, "\\x20");
    if (*printable == '#')
        g_string_prepend(g_string_erase(name, 0, 1), "\\x23");
    g_string_replace(name, ";", "\\x3b", 0);
    g_free(printable);
    return g_string_chunk_insert_const(folder->names, name->str);
}

static struct line *line_of(const struct folder *folder, const GPtrArray *stack)
{
    g_autoptr(GBytes) names = g_bytes_new(stack->pdata, stack->len * sizeof(char *));
    struct line *line = g_hash_table_lookup(folder->by_names, names);

    if (!line) {
        line = g_new0(struct line, 1);
        line->names = g_bytes_ref(names);
        g_hash_table_insert(folder->by_names, line->names, line);
        g_ptr_array_add(folder->lines, line);
    }
    return line;
}

static void fold(const struct folder *folder, const struct nmt_process_info *process,
                 enum nmt_side side, enum nmt_weight weight)
{
    g_autoptr(GArray) sites = nmt_stacks_sites(process);
    g_autofree const char **frame_names = g_new0(const char *, process->frames->len + 1);
    g_autoptr(GPtrArray) stack = g_ptr_array_new();

    for (guint i = 0; i < sites->len; i++) {
        const struct nmt_site_info *site = &g_array_index(sites, struct nmt_site_info, i);
        if (!nmt_weight_of(weight, &site->usage))
            continue;

        g_ptr_array_set_size(stack, 0);
        g_ptr_array_add(stack, (void *)escaped(folder, nmt_stacks_category_name(process, site)));
        if (nmt_stacks_ending(site))
            g_ptr_array_add(stack, (void *)nmt_stacks_ending(site));
        for (uint32_t depth = site->frame_count; depth-- > 0;) {
            const char **name = &frame_names[nmt_site_frame_index(process, site, depth)];

            if (!*name)
                *name = escaped(
                    folder, nmt_stacks_frame_name(process, nmt_site_frame(process, site, depth)));
            g_ptr_array_add(stack, (void *)*name);
        }
        line_of(folder, stack)->weights[side] += nmt_weight_of(weight, &site->usage);
    }
}

static void write_line(FILE *stream, const char *root, const struct line *line, bool is_diff)
{
    size_t size;
    const char *const *names = g_bytes_get_data(line->names, &size);

    fputs(root, stream);
    for (size_t i = 0; i < size / sizeof(*names); i++) {
        fputc(';', stream);
        fputs(names[i], stream);
    }
    if (is_diff)
        fprintf(stream, " %" PRIu64, line->weights[NMT_OLD]);
    fprintf(stream, " %" PRIu64 "\n", line->weights[NMT_NEW]);
}

/* A report is a diff with no old snapshot. */
static void write_process(FILE *stream, const struct nmt_diff *diff,
                          const struct nmt_process_diff *process, enum nmt_weight weight)
{
    struct folder folder = {
        g_string_chunk_new(4096),
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free),
        g_ptr_array_new()};
    const struct nmt_process_info *latest = nmt_diff_process(process);
    g_autofree char *pid =
        g_strdup_printf(" (%u%s)", latest->pid, latest->exited ? ", exited" : "");
    bool is_named = false;
    bool is_exact = true;
    bool is_stale = false;

    for (enum nmt_side side = NMT_OLD; side < NMT_SIDES; side++) {
        is_named |= diff->sides[side] && nmt_export_names_processes(diff->sides[side]);
        if (process->sides[side]) {
            is_exact &= process->sides[side]->exact;
            is_stale |= weight == NMT_WEIGHT_RESIDENT && nmt_process_is_stale(process->sides[side]);
            fold(&folder, process->sides[side], side, weight);
        }
    }
    /* The format has no place for a warning but a frame. */
    g_autofree char *root =
        g_strconcat(escaped(&folder, nmt_text_printable(latest->comm)), is_named ? pid : "",
                    is_stale ? " (old reading)" : "", is_exact ? "" : " (inexact)", NULL);
    for (guint i = 0; i < folder.lines->len; i++)
        write_line(stream, root, folder.lines->pdata[i], diff->sides[NMT_OLD]);
    g_ptr_array_unref(folder.lines);
    g_hash_table_unref(folder.by_names);
    g_string_chunk_free(folder.names);
}

static void write_report(FILE *stream, const struct nmt_snapshot *snapshot,
                         const struct nmt_report_options *options)
{
    for (guint i = 0; i < snapshot->processes->len; i++)
        write_process(stream, &(struct nmt_diff){.sides[NMT_NEW] = snapshot},
                      &(struct nmt_process_diff){.sides[NMT_NEW] = snapshot->processes->pdata[i]},
                      nmt_weight_resolve(options->weight, snapshot));
}

static void write_diff(FILE *stream, const struct nmt_diff *diff,
                       const struct nmt_report_options *options)
{
    for (guint i = 0; i < diff->processes->len; i++)
        write_process(stream, diff, &g_array_index(diff->processes, struct nmt_process_diff, i),
                      nmt_weight_resolve_diff(options->weight, diff));
}

void nmt_folded_report(FILE *stream, const struct nmt_snapshot *snapshot,
                       const struct nmt_report_options *options)
{
    nmt_holder_stacks_report(write_report, stream, snapshot, options);
}

void nmt_folded_diff(FILE *stream, const struct nmt_diff *diff,
                     const struct nmt_report_options *options)
{
    nmt_holder_stacks_diff(write_diff, stream, diff, options);
}
