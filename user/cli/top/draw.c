#include "cli/top/draw.h"

#include <curses.h>
#include <inttypes.h>
#include <wchar.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "base/usage.h"
#include "cli/top/rows.h"

#define MIN_NAME_WIDTH 26
#define MIN_FIGURE_WIDTH 9
#define ALARMING (COLOR_PAIR(1) | A_BOLD)
#define CAUTIOUS COLOR_PAIR(2)

static const char *const titles[NMT_TOP_COLUMN_COUNT] = {[NMT_TOP_PID] = "PID",
                                                         [NMT_TOP_INFERRED] = "INFERRED",
                                                         [NMT_TOP_RESIDENT] = "RESIDENT",
                                                         [NMT_TOP_RESIDENT_CHANGE] = "RES+/-",
                                                         [NMT_TOP_GROWN] = "GROWN",
                                                         [NMT_TOP_MALLOC] = "MALLOC",
                                                         [NMT_TOP_MALLOC_CHANGE] = "MALLOC+/-",
                                                         [NMT_TOP_BLOCKS] = "BLOCKS",
                                                         [NMT_TOP_GROWTH] = "GROWTH/S",
                                                         [NMT_TOP_PEAK] = "PEAK",
                                                         [NMT_TOP_COMMITTED] = "COMMITTED",
                                                         [NMT_TOP_RESERVED] = "RESERVED",
                                                         [NMT_TOP_LIVE] = "LIVE",
                                                         [NMT_TOP_LIVE_CHANGE] = "LIVE+/-",
                                                         [NMT_TOP_LIVE_BLOCKS] = "BLOCKS"};

static const char *const name_titles[NMT_TOP_SCREEN_COUNT] = {"PROCESS", "CATEGORY", "SITE", "",
                                                              "TYPE AND HOLDER, AS INFERRED"};

static const char *const help[] = {
    "Up Down j k    Move; also PgUp, PgDn, Home and End",
    "Enter Right    Open a process, a category, or a site's stack",
    "Left Esc       Go back; Esc first drops the filter",
    "s > <          Sort by the next or the previous column",
    "r              Reverse the order",
    "/              Filter by name; for sites, by any function or module",
    "b B            Take a baseline and show the changes since; drop it",
    "h              Take a census of the heap; again for the changes since",
    "u              Switch between rounded sizes and bytes",
    "w              Save a snapshot of every process",
    "!              Read the warnings in full",
    "q              Quit, and remove the probes"};

void nmt_top_draw_init(void)
{
    start_color();
    use_default_colors();
    init_pair(1, COLOR_RED, -1);
    init_pair(2, COLOR_YELLOW, -1);
}

/* Draws as much of printable text as fits on a line, and returns the rest. */
static const char *put_printable(int line, attr_t style, const char *text)
{
    int column = 0;

    if (move(line, 0) == ERR)
        return "";
    attrset(style);
    for (; *text; text = g_utf8_next_char(text)) {
        wchar_t character = (wchar_t)g_utf8_get_char(text);

        if (wcwidth(character) < 0)
            character = L'?';
        if ((column += wcwidth(character)) > COLS)
            break;
        addnwstr(&character, 1);
    }
    if (style & A_REVERSE && column < COLS)
        hline(' ' | style, COLS - column);
    return text;
}

G_GNUC_PRINTF(3, 4) static void put_line(int line, attr_t style, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = nmt_text_printable(text);
    put_printable(line, style, printable);
}

static struct nmt_label figure_label(const struct nmt_top_display *display,
                                     const struct nmt_top_row *row, enum nmt_top_column column)
{
    uint32_t needs = nmt_top_column_needs(column);
    int64_t figure = row->figures[column];
    uint64_t size = figure < 0 ? -(uint64_t)figure : (uint64_t)figure;
    bool is_change =
        needs & NMTRACE_OLD || column == NMT_TOP_GROWTH || column == NMT_TOP_LIVE_CHANGE;
    bool is_plain = display->in_bytes || column == NMT_TOP_PID || column == NMT_TOP_BLOCKS ||
                    column == NMT_TOP_LIVE_BLOCKS;
    struct nmt_label label = {"?"};

    if (column == NMT_TOP_GROWN && row->grows_by_malloc)
        needs |= NMTRACE_MALLOC;
    if ((row->present & needs) == needs)
        g_snprintf(label.text, sizeof(label.text), "%s%s",
                   figure < 0            ? "-"
                   : is_change && figure ? "+"
                                         : "",
                   is_plain || !size ? nmt_scaled_label(size, 1).text : nmt_size_label(size).text);
    return label;
}

/* Fills in the width of each column, or 0 where the terminal has no room for it. */
static void lay_out(struct nmt_top_table *table, const struct nmt_top_display *display, guint end,
                    int *widths)
{
    const struct nmt_top_place *place = nmt_top_place(table);
    int room = COLS - MIN_NAME_WIDTH;

    for (enum nmt_top_column column = NMT_TOP_PID; column < NMT_TOP_COLUMN_COUNT; column++) {
        if (!nmt_top_table_has(table, column))
            continue;
        size_t width =
            MAX(strlen(titles[column]) + 1, column == NMT_TOP_PID ? 0 : MIN_FIGURE_WIDTH);
        for (guint i = place->first_shown; i < end; i++)
            width = MAX(width, strlen(figure_label(display, nmt_top_row(table, i), column).text));
        widths[column] = (int)width;
        room -= widths[column] + 1;
    }
    /* Stacks are long, so they get more of a wide terminal. */
    if (table->screen == NMT_TOP_SITES)
        room -= MAX(0, COLS * 2 / 5 - MIN_NAME_WIDTH);
    for (enum nmt_top_column column = NMT_TOP_COLUMN_COUNT; room < 0 && column-- > NMT_TOP_PID;) {
        if (widths[column] && column != place->sort) {
            room += widths[column] + 1;
            widths[column] = 0;
        }
    }
}

static void put_titles(int line, struct nmt_top_table *table, const int *widths)
{
    const struct nmt_top_place *place = nmt_top_place(table);
    const char *arrow = place->reversed == (place->sort == NMT_TOP_NAME) ? "v" : "^";
    g_autoptr(GString) text = g_string_new(NULL);

    for (enum nmt_top_column column = NMT_TOP_PID; column < NMT_TOP_COLUMN_COUNT; column++)
        if (widths[column])
            g_string_append_printf(text, "%*s%s", widths[column], titles[column],
                                   column == place->sort ? arrow : " ");
    put_line(line, A_BOLD, "%s %s%s", text->str, name_titles[table->screen],
             place->sort == NMT_TOP_NAME ? arrow : "");
}

static void put_row(int line, attr_t style, const struct nmt_top_display *display,
                    const struct nmt_top_row *row, const int *widths)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (enum nmt_top_column column = NMT_TOP_PID; column < NMT_TOP_COLUMN_COUNT; column++)
        if (widths[column])
            g_string_append_printf(text, "%*s ", widths[column],
                                   figure_label(display, row, column).text);
    put_line(line,
             style | (row->is_doubtful ? ALARMING
                      : row->is_total  ? A_BOLD
                                       : A_NORMAL),
             "%s %s", text->str, row->name);
}

static void put_site_figures(int line, const struct nmt_top_table *table,
                             const struct nmt_top_display *display)
{
    g_autoptr(GString) text = g_string_new(NULL);

    if (!table->site.key) {
        put_line(line, A_BOLD, "No change since the baseline");
        return;
    }
    for (enum nmt_top_column column = NMT_TOP_PID; column < NMT_TOP_COLUMN_COUNT; column++)
        if (nmt_top_table_has(table, column) && table->site.figures[column])
            g_string_append_printf(text, "  %s %s", titles[column],
                                   figure_label(display, &table->site, column).text);
    put_line(line, A_BOLD, "%s:%s", table->site.category, text->str);
}

static const char *why_empty(struct nmt_top_table *table)
{
    if (nmt_top_place(table)->filter)
        return "Nothing matches the filter.";
    if (table->screen == NMT_TOP_PROCESSES)
        return "No process is traced yet.";
    if (table->screen == NMT_TOP_HEAP)
        return "The census has no blocks; ! may say why.";
    if (!(nmt_top_view(table, 0)->present & NMTRACE_SITES))
        return "Level summary records no call sites.";
    return table->has_baseline ? "No call site here has changed since the baseline."
                               : "No call site here has been seen since the trace began.";
}

static void put_table(int line, struct nmt_top_table *table, struct nmt_top_display *display)
{
    struct nmt_top_place *place = nmt_top_place(table);
    guint height = (guint)MAX(1, LINES - line - 2);
    int widths[NMT_TOP_COLUMN_COUNT] = {0};

    display->page_rows = (int)height;
    place->first_shown = MIN(place->first_shown, MAX(table->rows->len, height) - height);
    place->first_shown =
        CLAMP(place->first_shown, MAX(place->cursor + 1, height) - height, place->cursor);
    guint end = MIN(place->first_shown + height, table->rows->len);
    if (table->screen == NMT_TOP_STACK) {
        put_site_figures(line++, table, display);
    } else {
        lay_out(table, display, end, widths);
        put_titles(line++, table, widths);
    }
    if (!table->rows->len)
        put_line(line, A_NORMAL, "%s", why_empty(table));
    for (guint i = place->first_shown; i < end; i++)
        put_row(line++, i == place->cursor ? A_REVERSE : A_NORMAL, display, nmt_top_row(table, i),
                widths);
}

static void put_title(struct nmt_top_table *table)
{
    const struct nmtrace_view *view = table->views->len ? nmt_top_view(table, 0) : NULL;
    g_autoptr(GString) text = g_string_new("nmtrace");

    if (table->screen == NMT_TOP_PROCESSES)
        g_string_append_printf(text, "  %u process%s", table->views->len,
                               table->views->len == 1 ? "" : "es");
    else if (view)
        g_string_append_printf(text, "  %d %s", view->pid, view->comm);
    if (table->screen == NMT_TOP_HEAP)
        g_string_append(text, " > heap census");
    else if (table->screen >= NMT_TOP_SITES)
        g_string_append_printf(text, " > %s", table->category ? table->category : "all sites");
    if (view)
        g_string_append_printf(text, "  level %s  %.0f s",
                               nmt_level_names[view->level - NMTRACE_LEVEL_DETAIL],
                               nmt_clock_seconds(view->duration));
    if (table->has_baseline)
        g_string_append_printf(text, "  baseline at %.0f s", nmt_clock_seconds(table->baseline_at));
    if (nmt_top_place(table)->filter)
        g_string_append_printf(text, "  filter: %s", nmt_top_place(table)->filter);
    put_line(0, A_REVERSE, "%s", text->str);
}

static void put_exit(int line, const struct nmtrace_view *view)
{
    const char *cause = view->oom_killed ? "The OOM killer ended it" : "It has exited";

    if (view->present & NMTRACE_RESIDENCY)
        put_line(line, ALARMING, "%s. RESIDENT of rows and sites was read %.3f s before.", cause,
                 nmt_clock_seconds(view->reading_age));
    else
        put_line(line, ALARMING, "%s. These are its last tables.", cause);
}

/* How far the figures can be trusted. Returns the next free line. */
static int put_state(int line, const struct nmt_top_table *table)
{
    const struct nmtrace_view *view = table->views->len ? nmt_top_view(table, 0) : NULL;

    if (view && view->level == NMTRACE_LEVEL_PAGES)
        put_line(line++, CAUTIOUS, "NOT EXACT: growth and sites come from sampled page faults");
    if (!view || table->screen == NMT_TOP_PROCESSES)
        return line;
    if (!view->exact && view->level != NMTRACE_LEVEL_PAGES)
        put_line(line++, ALARMING, "NOT EXACT: %" PRIu64 " events lost; ! has the reasons",
                 view->lost_events);
    if (!(view->present & NMTRACE_MALLOC) && view->level != NMTRACE_LEVEL_PAGES)
        put_line(line++, CAUTIOUS, "malloc: not measured, as no allocator is probed");
    if (view->exited)
        put_exit(line++, view);
    if (view->warning_count)
        put_line(line++, CAUTIOUS, "Warning %zu of %zu (! shows all): %s", view->warning_count,
                 view->warning_count, view->warnings[view->warning_count - 1]);
    if (view->present & NMTRACE_THREAD_STACKS && !view->exited)
        put_line(line++, A_NORMAL, "Threads: %" PRIu64 ", %s of stack.  Residency read %.1f s ago.",
                 view->thread_count, nmt_size_label(view->thread_stacks.resident).text,
                 nmt_clock_seconds(view->reading_age));
    return line;
}

static void put_warnings(int line, const struct nmt_top_table *table)
{
    int first = line;

    for (guint i = 0; i < table->views->len; i++) {
        const struct nmtrace_view *view = nmt_top_view(table, i);

        for (size_t j = 0; j < view->warning_count && line < LINES; j++) {
            g_autofree char *text = g_strdup_printf("%d: %s", view->pid, view->warnings[j]);
            g_autofree char *printable = nmt_text_printable(text);

            for (const char *rest = printable; *rest;)
                rest = put_printable(line++, A_NORMAL, rest);
        }
    }
    if (line == first)
        put_line(line, A_NORMAL, "There are no warnings.");
}

static void put_footer(struct nmt_top_table *table, const struct nmt_top_display *display)
{
    move(LINES - 1, 0);
    clrtoeol();
    if (display->prompt) {
        /* The end of a long line stays in sight. */
        long hidden =
            g_utf8_strlen(display->typed->str, -1) + (long)strlen(display->prompt) + 2 - COLS;
        const char *shown = g_utf8_offset_to_pointer(
            display->typed->str, CLAMP(hidden, 0, g_utf8_strlen(display->typed->str, -1)));

        put_line(LINES - 1, A_NORMAL, "%s %s", display->prompt, shown);
    } else if (display->message) {
        put_line(LINES - 1, A_BOLD, "%s", display->message);
    } else if (display->sheet) {
        put_line(LINES - 1, A_BOLD, "Any key goes back.");
    } else {
        put_line(LINES - 1, A_DIM,
                 "%u/%u  Enter open  s sort  / filter  b baseline  h heap  w save  ? help  q quit",
                 MIN(nmt_top_place(table)->cursor + 1, table->rows->len), table->rows->len);
    }
    curs_set(display->prompt != NULL);
}

void nmt_top_draw(struct nmt_top_table *table, struct nmt_top_display *display)
{
    erase();
    put_title(table);
    if (display->sheet == NMT_TOP_HELP)
        for (size_t i = 0; i < G_N_ELEMENTS(help); i++)
            put_line(2 + (int)i, A_NORMAL, "%s", help[i]);
    else if (display->sheet == NMT_TOP_WARNINGS)
        put_warnings(2, table);
    else
        put_table(put_state(1, table), table, display);
    put_footer(table, display);
    refresh();
}
