#include "core/cgroup_ledger.h"

#include <math.h>
#include <string.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/slope.h"

#define MAX_NAMED_ROWS 16
#define LEAST_NAMED_ROW (64 * NMT_KIB)
/* Buffers and the kernel's objects come and go by this much in any healthy service. */
#define LEAST_GAIN (1.0 * NMT_MIB)
#define SHORTEST_WATCH (NMT_SECOND / 2)

struct series {
    double bytes[NMT_MAX_SLOPE_POINTS];
};

struct nmt_cgroup_history {
    size_t count;
    uint64_t times[NMT_MAX_SLOPE_POINTS];
    struct series usage;
    struct series firm;
    struct series kinds[NMT_CHARGE_KIND_COUNT];
    GHashTable *holdings; /* struct series, by key */
};

/* The second name is for what is left once holdings have rows of their own. */
static const char *const row_names[NMT_CHARGE_KIND_COUNT][2] = {
    [NMT_CHARGE_UNNAMED] = {"Unnamed"},
    [NMT_CHARGE_PRIVATE] = {"Private memory of processes"},
    [NMT_CHARGE_LAZILY_FREED] = {"Lazily freed pages"},
    [NMT_CHARGE_SHARED] = {"Shared memory and tmpfs", "Other shared memory and tmpfs"},
    [NMT_CHARGE_CACHE] = {"Page cache"},
    [NMT_CHARGE_DIRTY] = {"Page cache, not yet written"},
    [NMT_CHARGE_SOCKETS] = {"Socket buffers", "Other socket buffers"},
    [NMT_CHARGE_PAGE_TABLES] = {"Page tables"},
    [NMT_CHARGE_KERNEL_STACKS] = {"Kernel stacks"},
    [NMT_CHARGE_KERNEL_CACHE] = {"Kernel caches of names and inodes"},
    [NMT_CHARGE_KERNEL] = {"Other kernel memory"},
    [NMT_CHARGE_SWAP_CACHE] = {"Swap cache"},
    [NMT_CHARGE_HUGETLB] = {"hugetlb pages"}};

struct nmt_cgroup_history *nmt_cgroup_history_new(void)
{
    struct nmt_cgroup_history *history = g_new0(struct nmt_cgroup_history, 1);

    history->holdings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return history;
}

void nmt_cgroup_history_free(struct nmt_cgroup_history *history)
{
    g_hash_table_unref(history->holdings);
    g_free(history);
}

static void drop_oldest(struct series *series)
{
    memmove(series->bytes, series->bytes + 1, sizeof(series->bytes) - sizeof(double));
}

/* Returns the index of the new point. A holding that has long been gone is forgotten. */
static size_t make_room(struct nmt_cgroup_history *history, uint64_t now, uint64_t spacing)
{
    bool replaces = history->count > 1 && now < history->times[history->count - 2] + spacing;
    bool shifts = !replaces && history->count == NMT_MAX_SLOPE_POINTS;
    GHashTableIter iterator;

    if (shifts) {
        memmove(history->times, history->times + 1, sizeof(history->times) - sizeof(uint64_t));
        drop_oldest(&history->usage);
        drop_oldest(&history->firm);
        for (size_t kind = 0; kind < NMT_CHARGE_KIND_COUNT; kind++)
            drop_oldest(&history->kinds[kind]);
    }
    history->count += !replaces && !shifts;
    size_t last = history->count - 1;
    history->times[last] = now;
    g_hash_table_iter_init(&iterator, history->holdings);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        struct series *series = value;
        double sum = 0;

        if (shifts)
            drop_oldest(series);
        series->bytes[last] = 0;
        for (size_t i = 0; i < last; i++)
            sum += series->bytes[i];
        if (sum == 0)
            g_hash_table_iter_remove(&iterator);
    }
    return last;
}

static void measure(const struct nmt_cgroup_history *history, const struct series *series,
                    int64_t *growth, bool *is_growing)
{
    struct nmt_point points[NMT_MAX_SLOPE_POINTS] = {0};
    size_t last = history->count - 1;

    if (history->times[last] - history->times[0] < SHORTEST_WATCH)
        return;
    for (size_t i = 0; i <= last; i++)
        points[i] = (struct nmt_point){nmt_clock_seconds(history->times[i] - history->times[0]),
                                       series->bytes[i]};
    struct nmt_slope slope = nmt_slope_of(points, history->count);
    *growth = llround(CLAMP(slope.bytes_per_second, -1e15, 1e15));
    *is_growing = slope.is_rising && series->bytes[last] - series->bytes[0] >= LEAST_GAIN;
}

static void record(struct nmt_cgroup_history *history, size_t point,
                   const struct nmt_charges *charges, GArray *holdings)
{
    history->usage.bytes[point] = (double)charges->usage;
    history->firm.bytes[point] = (double)nmt_excess(charges->usage, charges->reclaimable);
    for (size_t kind = 0; kind < NMT_CHARGE_KIND_COUNT; kind++)
        history->kinds[kind].bytes[point] = (double)charges->bytes[kind];
    for (guint i = 0; i < holdings->len; i++) {
        struct nmt_charge *holding = &g_array_index(holdings, struct nmt_charge, i);
        struct series *series = g_hash_table_lookup(history->holdings, holding->key);

        if (!series)
            g_hash_table_insert(history->holdings, g_strdup(holding->key),
                                series = g_new0(struct series, 1));
        series->bytes[point] = (double)holding->bytes;
        measure(history, series, &holding->growth, &holding->is_growing);
    }
}

/* The controller counts the buffers of Unix sockets as the kernel's own memory. */
static enum nmt_charge_kind counted_as(const struct nmt_charge *holding)
{
    return holding->kind == NMT_CHARGE_SOCKETS        ? NMT_CHARGE_SOCKETS
           : holding->kind == NMT_CHARGE_UNIX_SOCKETS ? NMT_CHARGE_KERNEL
                                                      : NMT_CHARGE_SHARED;
}

/* The largest holdings get rows, out of the controller's figure and no further than it goes. */
static void add_rows(struct nmt_cgroup_info *cgroup, const struct nmt_charges *charges,
                     const struct nmt_cgroup_history *history, enum nmt_charge_kind kind)
{
    struct nmt_charge rest = {.kind = kind, .bytes = charges->bytes[kind]};
    struct series left = history->kinds[kind];
    unsigned named = 0;

    for (guint i = 0; i < cgroup->holdings->len && named < MAX_NAMED_ROWS; i++) {
        struct nmt_charge row = *nmt_charge_at(cgroup->holdings, i);

        if (counted_as(&row) != kind || MIN(row.bytes, rest.bytes) < LEAST_NAMED_ROW)
            continue;
        struct series taken = *(struct series *)g_hash_table_lookup(history->holdings, row.key);
        for (size_t k = 0; k < history->count; k++) {
            taken.bytes[k] = MIN(taken.bytes[k], left.bytes[k]);
            left.bytes[k] -= taken.bytes[k];
        }
        row.bytes = MIN(row.bytes, rest.bytes);
        row.unread = MIN(row.unread, row.bytes);
        measure(history, &taken, &row.growth, &row.is_growing);
        g_array_append_val(cgroup->rows, row);
        rest.bytes -= row.bytes;
        named++;
    }
    rest.name = row_names[kind][named && row_names[kind][1]];
    measure(history, &left, &rest.growth, &rest.is_growing);
    if (rest.name && (rest.bytes || rest.growth))
        g_array_append_val(cgroup->rows, rest);
}

static int largest_first(const void *one, const void *other)
{
    return NMT_COMPARE(((const struct nmt_charge *)other)->bytes,
                       ((const struct nmt_charge *)one)->bytes);
}

void nmt_cgroup_ledger_make(struct nmt_cgroup_info *cgroup, const struct nmt_charges *charges,
                            struct nmt_cgroup_history *history, uint64_t now, uint64_t spacing)
{
    bool is_growing = false;

    g_array_set_size(cgroup->holdings, MIN(cgroup->holdings->len, NMT_MAX_HOLDINGS));
    record(history, make_room(history, now, spacing), charges, cgroup->holdings);
    cgroup->watched = now - history->times[0] < SHORTEST_WATCH ? 0 : now - history->times[0];
    cgroup->version = charges->version;
    cgroup->usage = charges->usage;
    cgroup->limit = charges->limit;
    cgroup->headroom = charges->headroom;
    cgroup->reclaimable = charges->reclaimable;
    cgroup->swap = charges->swap;
    cgroup->oom_kills = charges->oom_kills;
    measure(history, &history->usage, &cgroup->growth, &is_growing);
    measure(history, &history->firm, &cgroup->firm_growth, &cgroup->is_filling);
    for (enum nmt_charge_kind kind = 0; charges->version && kind < NMT_CHARGE_KIND_COUNT; kind++)
        add_rows(cgroup, charges, history, kind);
    g_array_sort(cgroup->rows, largest_first);
}
