#include "unwind/perf/table.h"

#include <string.h>

#include "base/arithmetic.h"

#define MAX_CODE_BYTES NMT_GIB
#define MAX_DIGITS 16
#define MAX_LINE (NMT_PERF_MAX_NAME + 64)
/* The tree's node, and malloc's headers. */
#define ENTRY_OVERHEAD 72

/* Entries are disjoint, so one that overlaps a range can stand for it in a search. */
static int compare_entries(const void *one, const void *other, G_GNUC_UNUSED void *data)
{
    const struct nmt_perf_entry *a = one;
    const struct nmt_perf_entry *b = other;

    return (a->start >= b->end) - (a->end <= b->start);
}

struct nmt_perf_table *nmt_perf_table_new(void)
{
    struct nmt_perf_table *table = g_new(struct nmt_perf_table, 1);

    *table =
        (struct nmt_perf_table){.entries = g_tree_new_full(compare_entries, NULL, g_free, NULL),
                                .unfinished = g_string_new(NULL)};
    return table;
}

void nmt_perf_table_free(struct nmt_perf_table *table)
{
    g_string_free(table->unfinished, TRUE);
    g_tree_unref(table->entries);
    g_free(table);
}

static struct nmt_perf_entry *overlapping(const struct nmt_perf_table *table, uint64_t start,
                                          uint64_t end)
{
    return g_tree_lookup(table->entries, &(struct nmt_perf_entry){.start = start, .end = end});
}

static uint64_t cost_of(const char *name)
{
    return sizeof(struct nmt_perf_entry) + ENTRY_OVERHEAD + strlen(name);
}

static void insert(struct nmt_perf_table *table, const struct nmt_perf_entry *head,
                   const char *name)
{
    size_t size = strlen(name) + 1;
    struct nmt_perf_entry *entry = g_malloc(sizeof(*entry) + size);

    *entry = *head;
    memcpy(entry->name, name, size);
    g_tree_insert(table->entries, entry, entry);
    table->bytes += cost_of(name);
}

/* Code is freed whole, so what the new code leaves of the old loses its name too. */
static void displace(struct nmt_perf_table *table, struct nmt_perf_entry *old,
                     const struct nmt_perf_entry *new)
{
    struct nmt_perf_entry below = {.start = old->start, .end = new->start};
    struct nmt_perf_entry above = {.start = new->end, .end = old->end};

    table->bytes -= cost_of(old->name);
    g_tree_remove(table->entries, old);
    if (below.start < below.end)
        insert(table, &below, "");
    if (above.start < above.end)
        insert(table, &above, "");
}

static void define(struct nmt_perf_table *table, struct nmt_perf_entry *new, const char *name)
{
    struct nmt_perf_entry *old = overlapping(table, new->start, new->end);

    if (old && old->start == new->start && old->end == new->end &&g_str_equal(old->name, name))
        return;
    new->has_predecessor = old;
    for (; old; old = overlapping(table, new->start, new->end))
        displace(table, old, new);
    new->serial = ++table->edition;
    insert(table, new, name);
    table->changed_by = MAX(table->changed_by, new->written.by);
}

/* Some runtimes put 0x in front. Leaves `text` at the next word. */
static bool take_number(char **text, uint64_t *number)
{
    char *start = *text + (g_ascii_strncasecmp(*text, "0x", 2) == 0 ? 2 : 0);
    size_t digits = strspn(start, "0123456789abcdefABCDEF");
    size_t blanks = strspn(start + digits, " \t");

    *number = g_ascii_strtoull(start, NULL, 16);
    *text = start + digits + blanks;
    return digits && digits <= MAX_DIGITS && (blanks || !**text);
}

static void take_line(struct nmt_perf_table *table, GString *line, struct nmt_perf_window written)
{
    struct nmt_perf_entry entry = {.written = written};
    char *next = g_strstrip(line->str);
    uint64_t size = 0;

    if (!*next)
        return;
    table->lines++;
    if (!take_number(&next, &entry.start) || !take_number(&next, &size) || size > MAX_CODE_BYTES ||
        !g_uint64_checked_add(&entry.end, entry.start, size))
        table->malformed++;
    else if (size)
        define(table, &entry,
               line->len < MAX_LINE && strlen(next) <= NMT_PERF_MAX_NAME ? next : "");
}

void nmt_perf_table_feed(struct nmt_perf_table *table, const char *text, size_t size,
                         struct nmt_perf_window written)
{
    GString *line = table->unfinished;

    for (const char *end = text + size; text < end;) {
        /* A file that someone has emptied goes on after a hole, as its writer keeps its offset. */
        if (!line->len && !*text) {
            text++;
            continue;
        }
        const char *newline = memchr(text, '\n', (size_t)(end - text));
        size_t length = (size_t)((newline ? newline : end) - text);

        g_string_append_len(line, text, (gssize)MIN(length, MAX_LINE - line->len));
        if (!newline)
            return;
        take_line(table, line, written);
        g_string_truncate(line, 0);
        text = newline + 1;
    }
}

const struct nmt_perf_entry *nmt_perf_table_from(const struct nmt_perf_table *table,
                                                 uint64_t address)
{
    if (address == UINT64_MAX)
        return NULL;
    GTreeNode *node = g_tree_lower_bound(
        table->entries, &(struct nmt_perf_entry){.start = address, .end = address + 1});

    return node ? g_tree_node_key(node) : NULL;
}

/* Code is logged before it runs, so the first line for an address needs no exact date. */
const struct nmt_perf_entry *nmt_perf_table_at(const struct nmt_perf_table *table, uint64_t address,
                                               uint64_t time)
{
    const struct nmt_perf_entry *entry =
        address < UINT64_MAX ? overlapping(table, address, address + 1) : NULL;

    if (!entry || !*entry->name)
        return NULL;
    return time >= (entry->has_predecessor ? entry->written.by : entry->written.after) ? entry
                                                                                       : NULL;
}
