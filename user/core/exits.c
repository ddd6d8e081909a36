#include "core/exits.h"

#include "base/arithmetic.h"

#define MAX_NAMES 500
#define OTHER_NAMES "(other names)"

void nmt_exits_init(struct nmt_exits *exits, guint most_kept)
{
    *exits = (struct nmt_exits){
        g_ptr_array_new_with_free_func((GDestroyNotify)nmt_process_info_unref), most_kept,
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free), g_string_chunk_new(1024)};
}

void nmt_exits_clear(struct nmt_exits *exits)
{
    g_clear_pointer(&exits->kept, g_ptr_array_unref);
    g_clear_pointer(&exits->by_name, g_hash_table_unref);
    g_clear_pointer(&exits->names, g_string_chunk_free);
}

static struct nmt_exits_info *row_for(struct nmt_exits *exits, const char *name)
{
    if (g_hash_table_size(exits->by_name) >= MAX_NAMES &&
        !g_hash_table_contains(exits->by_name, name))
        name = OTHER_NAMES;
    struct nmt_exits_info *row = g_hash_table_lookup(exits->by_name, name);

    if (!row) {
        row = g_new0(struct nmt_exits_info, 1);
        row->comm = g_string_chunk_insert(exits->names, name);
        g_hash_table_insert(exits->by_name, (void *)row->comm, row);
    }
    return row;
}

static uint64_t interest(const struct nmt_process_info *process)
{
    return process->oom_killed ? UINT64_MAX : process->grown;
}

/* The newer half always stays, so that a stream of small processes cannot push out a large one. */
static void forget_one(GPtrArray *kept)
{
    guint dullest = 0;

    for (guint i = 1; i < kept->len / 2; i++)
        if (interest(kept->pdata[i]) < interest(kept->pdata[dullest]))
            dullest = i;
    g_ptr_array_remove_index(kept, dullest);
}

bool nmt_exits_add(struct nmt_exits *exits, struct nmt_process_info *process, uint64_t peak_rss)
{
    struct nmt_exits_info *row = row_for(exits, process->comm);
    bool has_room = exits->kept->len < exits->most_kept;

    row->count++;
    row->oom_kills += process->oom_killed;
    row->peak_rss = MAX(row->peak_rss, peak_rss);
    row->allocations += process->total.malloc.allocations;
    row->allocated_bytes += process->total.malloc.allocated_bytes;
    if (!has_room)
        forget_one(exits->kept);
    g_ptr_array_add(exits->kept, process);
    return has_room;
}

static int most_frequent_first(const void *one, const void *other)
{
    const struct nmt_exits_info *a = one;
    const struct nmt_exits_info *b = other;

    return a->count != b->count ? NMT_COMPARE(b->count, a->count) : g_strcmp0(a->comm, b->comm);
}

void nmt_exits_summarise(const struct nmt_exits *exits, struct nmt_snapshot *snapshot)
{
    g_autoptr(GList) rows = g_hash_table_get_values(exits->by_name);

    for (const GList *next = rows; next; next = next->next) {
        struct nmt_exits_info row = *(const struct nmt_exits_info *)next->data;

        row.comm = nmt_snapshot_string(snapshot->strings, row.comm);
        g_array_append_val(snapshot->exits, row);
    }
    g_array_sort(snapshot->exits, most_frequent_first);
}
