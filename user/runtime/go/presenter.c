/* A Go program's lines in text, its members in JSON, and its part of the page. */
#include "export/presenter.h"

#include <inttypes.h>

#include "base/arithmetic.h"
#include "base/embed.h"
#include "runtime/go/section.h"

#define SHOWN_STARTERS 10

NMT_EMBED_TEXT(go_page_script, "user/runtime/go/page.js");

static struct nmt_label scaled(const struct nmt_text *text, uint64_t bytes)
{
    return nmt_scaled_label(bytes, text->scale);
}

static void put_summary(const struct nmt_text *text, const struct nmt_process_info *process)
{
    const struct nmt_section_info *go = nmt_process_section(process, NMT_GO_SECTION);
    struct nmt_go_figures figures;

    if (!go)
        return;
    fputs("       go: ", text->stream);
    nmt_text_untrusted(text, *go->version ? go->version : "of an unknown release");
    if (nmt_go_figures_load(process, &figures))
        fprintf(text->stream, ", %" PRIu64 " collections, heap profile %s", figures.collections,
                figures.profile_rate ? "on" : "off");
    fputc('\n', text->stream);
}

static void put_category(const struct nmt_text *text, const struct nmt_process_info *process,
                         const char *category)
{
    struct nmt_go_figures figures;

    if (!nmt_go_figures_load(process, &figures))
        return;
    if (g_str_equal(category, NMT_GO_HEAP_ROW))
        fprintf(text->stream, NMT_CATEGORY_INDENT "(objects=%s #%" PRIu64 "; live %s: %s)\n",
                scaled(text, figures.heap_alloc).text, figures.heap_objects,
                figures.live_is_marked ? "by a scan"
                : figures.collections  ? "at the last collection"
                                       : "at most",
                scaled(text, figures.live).text);
    else if (g_str_equal(category, NMT_GO_FREE_ROW))
        fprintf(text->stream, NMT_CATEGORY_INDENT "(given back=%s)\n",
                scaled(text, figures.heap_released).text);
    else if (g_str_equal(category, NMT_GO_STACKS_ROW))
        fprintf(text->stream, NMT_CATEGORY_INDENT "(goroutine #%" PRIu64 ")\n", figures.goroutines);
    else if (g_str_equal(category, NMT_GO_TABLES_ROW))
        fputs(NMT_CATEGORY_INDENT "(resident is an upper estimate)\n", text->stream);
}

static int compare_counts(const void *one, const void *other)
{
    return NMT_COMPARE((*(const struct nmt_site_info *const *)other)->count,
                       (*(const struct nmt_site_info *const *)one)->count);
}

/* The largest crowd first. */
static GPtrArray *starters_of(const struct nmt_process_info *process)
{
    GPtrArray *sites = g_ptr_array_new();

    for (guint ref = 1; ref <= process->sites->len; ref++)
        if (nmt_process_site(process, ref)->kind == NMT_SITE_TASKS)
            g_ptr_array_add(sites, (void *)nmt_process_site(process, ref));
    g_ptr_array_sort(sites, compare_counts);
    return sites;
}

static struct nmt_frame_info starter_of(const struct nmt_process_info *process,
                                        const struct nmt_site_info *site)
{
    return site->frame_count ? *nmt_site_frame(process, site, nmt_site_starter_depth(process, site))
                             : (struct nmt_frame_info){0};
}

static void put_goroutines(const struct nmt_text *text, const struct nmt_process_info *process)
{
    g_autoptr(GPtrArray) sites = starters_of(process);

    if (!sites->len || !nmt_process_section(process, NMT_GO_SECTION))
        return;
    fputs("Goroutines, by who started them:\n", text->stream);
    for (guint i = 0; i < MIN(sites->len, SHOWN_STARTERS); i++) {
        const struct nmt_site_info *site = sites->pdata[i];
        struct nmt_frame_info frame = starter_of(process, site);
        g_autofree char *label = nmt_own_frame_label(frame.function ? frame.function : "(unknown)",
                                                     frame.file, frame.line);

        fprintf(text->stream, "%10" PRIu64 " %10s  ", site->count,
                scaled(text, site->inferred_bytes).text);
        nmt_text_untrusted(text, label);
        fputc('\n', text->stream);
    }
    if (sites->len > SHOWN_STARTERS)
        fprintf(text->stream, "(%u more starters omitted; --detail lists all.)\n",
                sites->len - SHOWN_STARTERS);
    fputc('\n', text->stream);
}

static json_t *goroutines_array(const struct nmt_process_info *process)
{
    g_autoptr(GPtrArray) sites = starters_of(process);
    json_t *array = json_array();

    for (guint i = 0; i < sites->len; i++) {
        const struct nmt_site_info *site = sites->pdata[i];
        struct nmt_frame_info frame = starter_of(process, site);

        json_array_append_new(
            array, json_pack("{ss? ss? so? sI sI}", "function", frame.function, "file", frame.file,
                             "line", frame.line ? json_integer(frame.line) : NULL, "count",
                             site->count, "resident", site->inferred_bytes));
    }
    return array;
}

static json_t *sizes_array(const GArray *rows)
{
    json_t *array = json_array();

    for (guint i = 0; rows && i < rows->len; i++) {
        const struct nmt_group_info *row = &g_array_index(rows, struct nmt_group_info, i);

        json_array_append_new(array,
                              json_pack("{ss sI sI}", "type", row->name, "bytes",
                                        row->usage.malloc.bytes, "count", row->usage.malloc.count));
    }
    return array;
}

static json_t *heap_object(const struct nmt_process_info *process)
{
    struct nmt_go_figures figures;

    if (!nmt_go_figures_load(process, &figures))
        return json_null();
    return json_pack("{sI sI sI sI sI sI sI sI sI sI}", "heap_alloc", figures.heap_alloc,
                     "heap_objects", figures.heap_objects, "heap_inuse", figures.heap_inuse,
                     "heap_idle", figures.heap_idle, "heap_released", figures.heap_released,
                     "stack_inuse", figures.stack_inuse, "tables", figures.tables, "collections",
                     figures.collections, "live", figures.live, "profile_rate",
                     figures.profile_rate);
}

static void add_members(json_t *object, const struct nmt_process_info *process)
{
    const struct nmt_section_info *go = nmt_process_section(process, NMT_GO_SECTION);

    if (go)
        json_object_set_new(object, "go",
                            json_pack("{ss? so so so}", "version",
                                      *go->version ? go->version : NULL, "accounts",
                                      heap_object(process), "goroutines", goroutines_array(process),
                                      "sizes", sizes_array(nmt_section_table(go, NMT_GO_SIZES))));
}

const struct nmt_presenter nmt_go_presenter = {put_summary, put_category, put_goroutines,
                                               add_members, go_page_script};
