#include "cli/top/rows.h"

#include <inttypes.h>
#include <string.h>

#define BRIEF_FRAMES 8

uint32_t nmt_top_column_needs(enum nmt_top_column column)
{
    static const uint32_t needs[NMT_TOP_COLUMN_COUNT] = {
        [NMT_TOP_RESIDENT] = NMTRACE_RESIDENCY,
        [NMT_TOP_RESIDENT_CHANGE] = NMTRACE_RESIDENCY | NMTRACE_OLD,
        [NMT_TOP_MALLOC] = NMTRACE_MALLOC,
        [NMT_TOP_MALLOC_CHANGE] = NMTRACE_MALLOC | NMTRACE_OLD,
        [NMT_TOP_BLOCKS] = NMTRACE_MALLOC,
        [NMT_TOP_PEAK] = NMTRACE_MALLOC};

    return needs[column];
}

/* FNV-1a, a word at a time. */
static uint64_t mix(uint64_t key, uint64_t word)
{
    return ((key ^ word) * UINT64_C(0x100000001b3)) | UINT64_C(1) << 63;
}

static bool mentions(const char *text, const char *filter)
{
    return !filter || (text && strcasestr(text, filter));
}

static struct nmt_top_row row_of(const struct nmtrace_view *view, const struct nmtrace_usage *usage,
                                 const struct nmtrace_usage *old)
{
    return (struct nmt_top_row){
        .present = view->present,
        .figures = {[NMT_TOP_RESIDENT] = (int64_t)usage->resident,
                    [NMT_TOP_RESIDENT_CHANGE] = (int64_t)(usage->resident - old->resident),
                    [NMT_TOP_MALLOC] = (int64_t)usage->malloc.bytes,
                    [NMT_TOP_MALLOC_CHANGE] = (int64_t)(usage->malloc.bytes - old->malloc.bytes),
                    [NMT_TOP_BLOCKS] = (int64_t)usage->malloc.count,
                    [NMT_TOP_PEAK] = (int64_t)usage->malloc.peak_bytes,
                    [NMT_TOP_COMMITTED] = (int64_t)usage->committed,
                    [NMT_TOP_RESERVED] = (int64_t)usage->reserved}};
}

static void add_process(GArray *rows, const struct nmtrace_view *view, const char *filter)
{
    struct nmt_top_row row = row_of(view, &view->total, &view->old_total);
    g_autofree char *words = g_strdup_printf("%d %s %s", view->pid, view->comm, view->cmdline);

    if (!mentions(words, filter))
        return;
    row.key = mix(mix(0, (uint64_t)view->pid), view->began);
    /* At these levels none is exact, and the heading says so. */
    row.is_doubtful =
        !view->exact && view->level != NMTRACE_LEVEL_PAGES && view->level != NMTRACE_LEVEL_SAMPLED;
    row.name = g_strdup_printf("%s%s%s  %s", view->comm, row.is_doubtful ? " (NOT EXACT)" : "",
                               view->oom_killed ? " (OOM-killed)"
                               : view->exited   ? " (exited)"
                                                : "",
                               view->cmdline);
    row.grows_by_malloc =
        view->level != NMTRACE_LEVEL_PAGES && view->level != NMTRACE_LEVEL_SAMPLED;
    row.figures[NMT_TOP_PID] = view->pid;
    row.figures[NMT_TOP_GROWN] = (int64_t)view->grown;
    g_array_append_val(rows, row);
}

static void add_categories(GArray *rows, const struct nmtrace_view *view, const char *filter)
{
    struct nmt_top_row row = row_of(view, &view->total, &view->old_total);

    row.key = 1;
    row.name = g_strdup("Total");
    row.is_total = true;
    g_array_append_val(rows, row);
    for (size_t i = 0; i < view->category_count; i++) {
        const struct nmtrace_category *category = view->categories[i];

        if (!mentions(category->name, filter))
            continue;
        row = row_of(view, &category->usage, &category->old_usage);
        row.key = mix(0, g_str_hash(category->name));
        row.name = g_strdup(category->name);
        row.category = category->name;
        g_array_append_val(rows, row);
    }
}

static void append_frame_name(GString *text, const struct nmtrace_frame *frame)
{
    if (frame->function)
        g_string_append(text, frame->function);
    else if (frame->module)
        g_string_append_printf(text, "%s+0x%" PRIx64, frame->module, frame->offset);
    else
        g_string_append_printf(text, "0x%" PRIx64, frame->address);
}

/* Its name is NULL if it does not mention the filter. */
static struct nmt_top_row site_row(const struct nmtrace_view *view, const struct nmtrace_site *site,
                                   const char *filter)
{
    static const char *const kinds[] = {"", "mmap: ", "faults: "};
    struct nmt_top_row row = row_of(view, &site->usage, &site->old_usage);
    GString *name = g_string_new(kinds[site->kind]);
    bool wanted = mentions(site->category, filter);
    NMTRACE_INIT(nmtrace_frame, frame);

    row.key = mix(site->kind, g_str_hash(site->category));
    row.figures[NMT_TOP_INFERRED] = (int64_t)site->inferred_bytes;
    row.figures[NMT_TOP_GROWTH] = site->trend == NMTRACE_TREND_GROWING ? site->growth : 0;
    for (size_t depth = 0; nmtrace_site_frame(site, depth, &frame) == 0; depth++) {
        row.key = mix(row.key, frame.address);
        wanted = wanted || mentions(frame.function, filter) || mentions(frame.module, filter);
        if (depth >= site->own_depth && depth < site->own_depth + BRIEF_FRAMES)
            append_frame_name(g_string_append(name, depth > site->own_depth ? " < " : ""), &frame);
    }
    if (!site->frame_count)
        g_string_append(name, "(no stack)");
    row.name = g_string_free(name, !wanted);
    return row;
}

static void add_sites(GArray *rows, const struct nmtrace_view *view, const char *category,
                      const char *filter)
{
    NMTRACE_INIT(nmtrace_site, site);

    for (size_t i = 0; nmtrace_view_site(view, i, &site) == 0; i++) {
        if (category && !g_str_equal(site.category, category))
            continue;
        struct nmt_top_row row = site_row(view, &site, filter);
        if (row.name)
            g_array_append_val(rows, row);
    }
}

static void add_groups(const struct nmt_top_table *table, const struct nmtrace_view *view,
                       const char *filter)
{
    NMTRACE_INIT(nmtrace_group, group);

    for (size_t i = 0; nmtrace_view_group(view, i, &group) == 0; i++) {
        g_autofree char *name = nmt_top_group_name(&group);
        uint64_t earlier = table->earlier_bytes
                               ? GPOINTER_TO_SIZE(g_hash_table_lookup(table->earlier_bytes, name))
                               : 0;
        struct nmt_top_row row = {
            .key = mix(0, g_str_hash(name)),
            .is_doubtful = group.lost,
            .figures = {[NMT_TOP_LIVE] = (int64_t)group.bytes,
                        [NMT_TOP_LIVE_CHANGE] = (int64_t)(group.bytes - earlier),
                        [NMT_TOP_LIVE_BLOCKS] = (int64_t)group.count}};

        if (!mentions(name, filter))
            continue;
        row.name = g_steal_pointer(&name);
        g_array_append_val(table->rows, row);
    }
}

char *nmt_top_group_name(const struct nmtrace_group *group)
{
    return g_strconcat(group->type,
                       group->lost     ? ", LOST"
                       : group->holder ? ", held by "
                                       : "",
                       group->holder, NULL);
}

static void add_line(GArray *rows, char *text)
{
    struct nmt_top_row row = {.key = rows->len + 1, .name = text};

    g_array_append_val(rows, row);
}

static void add_frames(GArray *rows, const struct nmtrace_site *site)
{
    NMTRACE_INIT(nmtrace_frame, frame);

    for (size_t depth = 0; nmtrace_site_frame(site, depth, &frame) == 0; depth++) {
        GString *line = g_string_new(NULL);

        append_frame_name(line, &frame);
        if (frame.function && frame.inlined)
            g_string_append(line, " (inlined)");
        else if (frame.function)
            g_string_append_printf(line, "%c0x%" PRIx64, (int64_t)frame.offset < 0 ? '-' : '+',
                                   MIN(frame.offset, -frame.offset));
        if (frame.function && frame.module)
            g_string_append_printf(line, " in %s", frame.module);
        if (frame.file)
            g_string_append_printf(line, " at %s:%u", frame.file, frame.line);
        add_line(rows, g_string_free(line, FALSE));
    }
    if (site->truncated)
        add_line(rows, g_strdup("(the stack is cut here)"));
}

/* A new baseline drops the site from the list until it changes. Its frames stay on the screen. */
static void follow_site(struct nmt_top_table *table, const struct nmtrace_view *view)
{
    NMTRACE_INIT(nmtrace_site, site);

    table->site.key = 0;
    for (size_t i = 0; !table->site.key && nmtrace_view_site(view, i, &site) == 0; i++) {
        struct nmt_top_row row = site_row(view, &site, NULL);

        g_clear_pointer(&row.name, g_free);
        if (row.key != table->places[NMT_TOP_SITES].key)
            continue;
        row.category = site.category;
        table->site = row;
        add_frames(g_array_set_size(table->rows, 0), &site);
    }
}

void nmt_top_rows_make(struct nmt_top_table *table, const char *filter)
{
    if (table->screen != NMT_TOP_STACK)
        g_array_set_size(table->rows, 0);
    for (guint i = 0; i < table->views->len; i++) {
        const struct nmtrace_view *view = nmt_top_view(table, i);

        if (table->screen == NMT_TOP_PROCESSES)
            add_process(table->rows, view, filter);
        else if (table->screen == NMT_TOP_CATEGORIES)
            add_categories(table->rows, view, filter);
        else if (table->screen == NMT_TOP_SITES)
            add_sites(table->rows, view, table->category, filter);
        else if (table->screen == NMT_TOP_HEAP)
            add_groups(table, view, filter);
        else
            follow_site(table, view);
    }
}
