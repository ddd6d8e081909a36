#include "cli/top/table.h"

#include "base/arithmetic.h"
#include "base/usage.h"
#include "cli/top/rows.h"

static void clear_row(void *row)
{
    g_free(((struct nmt_top_row *)row)->name);
}

static void clear_view(void *view)
{
    nmtrace_view_release(view);
}

void nmt_top_table_init(struct nmt_top_table *table, struct nmtrace_tracer *tracer, pid_t pid,
                        uint32_t figures)
{
    *table = (struct nmt_top_table){
        .tracer = tracer,
        .screen = pid ? NMT_TOP_CATEGORIES : NMT_TOP_PROCESSES,
        .places = {[NMT_TOP_PROCESSES].sort = NMT_TOP_GROWN,
                   [NMT_TOP_CATEGORIES].sort = NMT_TOP_RESIDENT,
                   [NMT_TOP_SITES].sort = figures & NMT_FIGURE_BLOCKS    ? NMT_TOP_MALLOC
                                          : figures & NMT_FIGURE_SAMPLES ? NMT_TOP_INFERRED
                                                                         : NMT_TOP_RESIDENT,
                   [NMT_TOP_HEAP].sort = NMT_TOP_LIVE},
        .pid = pid,
        .views = g_array_new(FALSE, FALSE, sizeof(struct nmtrace_view)),
        .rows = g_array_new(FALSE, FALSE, sizeof(struct nmt_top_row))};
    g_array_set_clear_func(table->views, clear_view);
    g_array_set_clear_func(table->rows, clear_row);
}

void nmt_top_table_clear(struct nmt_top_table *table)
{
    g_clear_pointer(&table->earlier_bytes, g_hash_table_unref);
    for (size_t i = 0; i < G_N_ELEMENTS(table->places); i++)
        g_free(table->places[i].filter);
    g_free(table->category);
    g_array_unref(table->rows);
    g_array_unref(table->views);
}

static void fetch(struct nmt_top_table *table)
{
    pid_t pid = table->screen == NMT_TOP_PROCESSES ? 0 : table->pid;
    uint32_t parts = NMTRACE_RESIDENCY | NMTRACE_LAST_READING | (pid ? NMTRACE_THREAD_STACKS : 0) |
                     (table->screen >= NMT_TOP_SITES ? NMTRACE_SITES : 0);
    struct nmtrace_snapshot *snapshot = NULL;
    struct nmtrace_diff *diff = NULL;
    NMTRACE_INIT(nmtrace_view, view);

    g_array_set_size(table->views, 0);
    if (table->has_baseline)
        nmtrace_tracer_diff(table->tracer, pid, parts, &diff);
    else
        nmtrace_tracer_snapshot(table->tracer, pid, parts, &snapshot);
    for (size_t i = 0; (diff ? nmtrace_diff_view(diff, i, &view)
                             : nmtrace_snapshot_view(snapshot, i, &view)) == 0;
         i++)
        g_array_append_val(table->views, view);
    nmtrace_diff_free(diff);
    nmtrace_snapshot_free(snapshot);
    /* The baseline may hold earlier processes with this pid, which come after it. */
    if (pid && table->views->len)
        g_array_set_size(table->views, 1);
}

static void remember_census(struct nmt_top_table *table)
{
    NMTRACE_INIT(nmtrace_group, group);

    g_clear_pointer(&table->earlier_bytes, g_hash_table_unref);
    table->earlier_bytes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; nmtrace_view_group(nmt_top_view(table, 0), i, &group) == 0; i++)
        g_hash_table_insert(table->earlier_bytes, nmt_top_group_name(&group),
                            GSIZE_TO_POINTER(group.bytes));
    table->places[NMT_TOP_HEAP].sort = NMT_TOP_LIVE_CHANGE;
}

void nmt_top_table_take_census(struct nmt_top_table *table)
{
    NMTRACE_INIT(nmtrace_view, view);

    if (table->screen == NMT_TOP_PROCESSES && table->rows->len)
        table->pid = (pid_t)nmt_top_row(table, nmt_top_place(table)->cursor)->figures[NMT_TOP_PID];
    if (!table->pid || nmtrace_query(table->tracer, table->pid, NMTRACE_HEAP, &view) != 0)
        return;
    if (table->screen == NMT_TOP_HEAP) {
        remember_census(table);
    } else {
        g_clear_pointer(&table->earlier_bytes, g_hash_table_unref);
        table->places[NMT_TOP_HEAP].sort = NMT_TOP_LIVE;
    }
    table->screen = NMT_TOP_HEAP;
    g_array_append_val(g_array_set_size(table->views, 0), view);
    nmt_top_table_arrange(table);
}

/* A census takes seconds, so it is repeated only on request. */
void nmt_top_table_refresh(struct nmt_top_table *table)
{
    if (table->screen == NMT_TOP_HEAP)
        return;
    fetch(table);
    /* A system trace forgets exited processes in the end. */
    if (!table->views->len && table->screen != NMT_TOP_PROCESSES) {
        table->screen = NMT_TOP_PROCESSES;
        fetch(table);
    }
    nmt_top_table_arrange(table);
}

static int compare_rows(const void *one, const void *other, void *data)
{
    const struct nmt_top_place *place = data;
    const struct nmt_top_row *a = one;
    const struct nmt_top_row *b = other;
    int order = place->sort == NMT_TOP_NAME
                    ? g_ascii_strcasecmp(a->name, b->name)
                    : NMT_COMPARE(b->figures[place->sort], a->figures[place->sort]);

    if (a->is_total != b->is_total)
        return b->is_total - a->is_total;
    if (!order)
        order = NMT_COMPARE(b->figures[NMT_TOP_RESIDENT], a->figures[NMT_TOP_RESIDENT]);
    return place->reversed ? -order : order;
}

void nmt_top_table_arrange(struct nmt_top_table *table)
{
    struct nmt_top_place *place = nmt_top_place(table);

    nmt_top_rows_make(table, place->filter);
    if (table->views->len && !nmt_top_table_has(table, place->sort))
        place->sort =
            place->sort == NMT_TOP_MALLOC_CHANGE && nmt_top_table_has(table, NMT_TOP_MALLOC)
                ? NMT_TOP_MALLOC
                : NMT_TOP_RESIDENT;
    if (table->screen != NMT_TOP_STACK)
        g_array_sort_with_data(table->rows, compare_rows, place);
    place->cursor = MIN(place->cursor, MAX(table->rows->len, 1) - 1);
    for (guint i = 0; i < table->rows->len; i++)
        if (nmt_top_row(table, i)->key == place->key)
            place->cursor = i;
}

void nmt_top_table_move(struct nmt_top_table *table, int64_t rows)
{
    struct nmt_top_place *place = nmt_top_place(table);

    if (!table->rows->len)
        return;
    place->cursor = (guint)CLAMP(place->cursor + rows, 0, (int64_t)table->rows->len - 1);
    place->key = nmt_top_row(table, place->cursor)->key;
}

void nmt_top_table_open(struct nmt_top_table *table)
{
    if (!table->rows->len || table->screen >= NMT_TOP_STACK)
        return;
    nmt_top_table_move(table, 0);

    const struct nmt_top_row *row = nmt_top_row(table, nmt_top_place(table)->cursor);
    if (table->screen == NMT_TOP_PROCESSES) {
        table->pid = (pid_t)row->figures[NMT_TOP_PID];
    } else if (table->screen == NMT_TOP_CATEGORIES) {
        g_free(table->category);
        table->category = g_strdup(row->category);
    }
    struct nmt_top_place *place = &table->places[++table->screen];
    g_free(place->filter);
    *place = (struct nmt_top_place){.sort = place->sort, .reversed = place->reversed};
    g_array_set_size(table->rows, 0);
    /* The stack comes from the very sites that were on the screen. */
    if (table->screen == NMT_TOP_STACK)
        nmt_top_table_arrange(table);
    else
        nmt_top_table_refresh(table);
}

void nmt_top_table_back(struct nmt_top_table *table)
{
    if (table->screen == NMT_TOP_PROCESSES)
        return;
    table->screen = table->screen == NMT_TOP_HEAP ? NMT_TOP_CATEGORIES : table->screen - 1;
    nmt_top_table_refresh(table);
}

bool nmt_top_table_has(const struct nmt_top_table *table, enum nmt_top_column column)
{
    /* Residency keeps its columns while a first reading is awaited. */
    uint32_t present = NMTRACE_RESIDENCY;
    uint32_t needs = nmt_top_column_needs(column);

    for (guint i = 0; i < table->views->len; i++)
        present |= nmt_top_view(table, i)->present;
    if (column != NMT_TOP_NAME && (table->screen == NMT_TOP_HEAP || column >= NMT_TOP_LIVE))
        return table->screen == NMT_TOP_HEAP && column >= NMT_TOP_LIVE &&
               (column != NMT_TOP_LIVE_CHANGE || table->earlier_bytes);
    if (column == NMT_TOP_PID || column == NMT_TOP_GROWN)
        return table->screen == NMT_TOP_PROCESSES;
    if (column == NMT_TOP_INFERRED)
        return table->screen >= NMT_TOP_SITES && table->views->len &&
               nmt_top_view(table, 0)->level == NMTRACE_LEVEL_SAMPLED;
    if (column == NMT_TOP_GROWTH)
        return table->screen >= NMT_TOP_SITES;
    return (present & needs) == needs;
}

void nmt_top_table_sort(struct nmt_top_table *table, int step)
{
    struct nmt_top_place *place = nmt_top_place(table);

    do
        place->sort = (place->sort + NMT_TOP_COLUMN_COUNT + step) % NMT_TOP_COLUMN_COUNT;
    while (!nmt_top_table_has(table, place->sort));
    place->reversed = false;
}

void nmt_top_table_set_baseline(struct nmt_top_table *table, bool wanted)
{
    table->has_baseline = wanted && nmtrace_tracer_baseline(table->tracer) == 0;
    nmt_top_table_refresh(table);
    table->baseline_at = table->views->len ? nmt_top_view(table, 0)->duration : 0;
    /* What one wants to see next is what changed most. */
    for (size_t i = 0; table->has_baseline && i < NMT_TOP_STACK; i++) {
        struct nmt_top_place *place = &table->places[i];

        place->sort = place->sort == NMT_TOP_MALLOC || place->sort == NMT_TOP_MALLOC_CHANGE
                          ? NMT_TOP_MALLOC_CHANGE
                          : NMT_TOP_RESIDENT_CHANGE;
        place->reversed = false;
    }
    nmt_top_table_arrange(table);
}
