#include "cli/top/keys.h"

#include <curses.h>
#include <limits.h>

#define ESCAPE 0x1b
#define DELETE 0x7f
#define CONTROL(letter) ((letter)&0x1f)
/* The codes of special keys overlap those of characters, so they are told apart by their sign. */
#define SPECIAL(code) (-(code))

static const char filter_prompt[] = "Filter:";
static const char save_prompt[] = "Save as:";

bool nmt_top_save(struct nmtrace_tracer *tracer, const char *path, struct nmtrace_error *error)
{
    struct nmtrace_snapshot *snapshot = NULL;

    nmtrace_tracer_snapshot(tracer, 0, NMTRACE_ALL, &snapshot);
    int result = nmtrace_snapshot_save(snapshot, path, error);
    nmtrace_snapshot_free(snapshot);
    return result == 0;
}

static void save(const struct nmt_top_table *table, struct nmt_top_display *display)
{
    const char *path = display->typed->str;
    struct nmtrace_error error;

    /* Nothing asks twice, and root may overwrite anything. */
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        display->message = g_strdup_printf("Not saved: %s exists", path);
    else if (nmt_top_save(table->tracer, path, &error))
        display->message = g_strdup_printf("Saved %s", path);
    else
        display->message = g_strdup_printf("Not saved: %s", error.message);
}

/* The cursor goes to the top of the new list, and stays there. */
static void rearrange(struct nmt_top_table *table)
{
    nmt_top_place(table)->key = nmt_top_place(table)->cursor = 0;
    nmt_top_table_arrange(table);
}

static void set_filter(struct nmt_top_table *table, const char *text)
{
    g_free(nmt_top_place(table)->filter);
    nmt_top_place(table)->filter = *text ? g_strdup(text) : NULL;
    rearrange(table);
}

static void type(struct nmt_top_table *table, struct nmt_top_display *display, int key)
{
    GString *typed = display->typed;

    if (key == ESCAPE || key == CONTROL('u'))
        g_string_truncate(typed, 0);
    else if (key == DELETE && typed->len)
        g_string_truncate(typed, (gsize)(g_utf8_prev_char(typed->str + typed->len) - typed->str));
    else if (key > 0 && g_unichar_isprint((gunichar)key) && typed->len < PATH_MAX)
        g_string_append_unichar(typed, (gunichar)key);

    if (display->prompt == filter_prompt)
        set_filter(table, typed->str);
    else if (key == '\n' && typed->len)
        save(table, display);
    if (key == '\n' || key == ESCAPE)
        display->prompt = NULL;
}

static void ask(struct nmt_top_display *display, const char *prompt, const char *suggestion)
{
    display->prompt = prompt;
    g_string_assign(display->typed, suggestion ? suggestion : "");
}

static void ask_for_path(struct nmt_top_display *display)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *name = g_date_time_format(now, "nmtrace-%Y%m%d-%H%M%S.nmt");

    ask(display, save_prompt, name);
}

/* How many rows the key moves the cursor by. */
static int64_t distance_of(int key, const struct nmt_top_display *display)
{
    const struct {
        int key;
        int64_t rows;
    } moves[] = {{SPECIAL(KEY_UP), -1},
                 {'k', -1},
                 {SPECIAL(KEY_DOWN), 1},
                 {'j', 1},
                 {SPECIAL(KEY_PPAGE), -display->page_rows},
                 {SPECIAL(KEY_NPAGE), display->page_rows},
                 {SPECIAL(KEY_HOME), INT_MIN},
                 {SPECIAL(KEY_END), INT_MAX}};

    for (size_t i = 0; i < G_N_ELEMENTS(moves); i++)
        if (moves[i].key == key)
            return moves[i].rows;
    return 0;
}

static void command(struct nmt_top_table *table, struct nmt_top_display *display, int key)
{
    struct nmt_top_place *place = nmt_top_place(table);

    switch (key) {
    case '\n':
    case SPECIAL(KEY_RIGHT):
        nmt_top_table_open(table);
        break;
    case ESCAPE:
    case DELETE:
    case SPECIAL(KEY_LEFT):
        if (key == ESCAPE && place->filter)
            set_filter(table, "");
        else
            nmt_top_table_back(table);
        break;
    case 's':
    case '>':
    case '<':
        nmt_top_table_sort(table, key == '<' ? -1 : 1);
        rearrange(table);
        break;
    case 'r':
        place->reversed = !place->reversed;
        rearrange(table);
        break;
    case '/':
        if (table->screen != NMT_TOP_STACK)
            ask(display, filter_prompt, place->filter);
        break;
    case 'b':
    case 'B':
        nmt_top_table_set_baseline(table, key == 'b');
        break;
    case 'h':
        display->message = g_strdup("Taking a census of the heap...");
        nmt_top_draw(table, display);
        g_clear_pointer(&display->message, g_free);
        nmt_top_table_take_census(table);
        break;
    case 'u':
        display->in_bytes = !display->in_bytes;
        break;
    case 'w':
        ask_for_path(display);
        break;
    case '?':
    case '!':
        display->sheet = key == '?' ? NMT_TOP_HELP : NMT_TOP_WARNINGS;
        break;
    case CONTROL('l'):
        clearok(curscr, TRUE);
        break;
    default:
        if (distance_of(key, display))
            nmt_top_table_move(table, distance_of(key, display));
    }
}

/* Returns false if none waits. Terminals differ in what they send for Enter and Backspace. */
static bool read_key(int *key)
{
    wint_t code;
    int kind = get_wch(&code);

    if (kind == ERR)
        return false;
    *key = kind == KEY_CODE_YES ? SPECIAL((int)code) : (int)code;
    if (*key == SPECIAL(KEY_ENTER) || *key == '\r')
        *key = '\n';
    if (*key == SPECIAL(KEY_BACKSPACE) || *key == '\b')
        *key = DELETE;
    return true;
}

bool nmt_top_take_keys(struct nmt_top_table *table, struct nmt_top_display *display)
{
    for (int key; read_key(&key);) {
        if (key == SPECIAL(KEY_RESIZE))
            continue;
        g_clear_pointer(&display->message, g_free);
        if (display->sheet)
            display->sheet = NMT_TOP_NO_SHEET;
        else if (display->prompt)
            type(table, display, key);
        else if (key == 'q')
            return false;
        else
            command(table, display, key);
    }
    return true;
}
