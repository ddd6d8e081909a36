#include "capture/holds.h"

#include <bpf/bpf.h>

#include "base/arithmetic.h"
#include "proc/stops.h"

static int newest_first(const void *one, const void *other)
{
    return NMT_COMPARE(((const struct nmt_open_hold *)other)->since,
                       ((const struct nmt_open_hold *)one)->since);
}

GArray *nmt_holds_list(struct nmt_holds holds)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct nmt_open_hold));
    struct nmt_open_hold next = {0};

    for (int i = 0; i < NMT_MAX_HOLDS && !bpf_map_get_next_key(holds.map, &next.since, &next.since);
         i++)
        if (bpf_map_lookup_elem(holds.map, &next.since, &next.hold) == 0 && next.hold.pid)
            g_array_append_val(list, next);
    g_array_sort(list, newest_first);
    return list;
}

static bool is_held(struct nmt_holds holds, uint32_t pid)
{
    g_autoptr(GArray) list = nmt_holds_list(holds);

    for (guint i = 0; i < list->len; i++)
        if (g_array_index(list, struct nmt_open_hold, i).hold.pid == pid)
            return true;
    return false;
}

bool nmt_holds_end(struct nmt_holds holds, uint64_t since)
{
    struct nmt_hold hold;

    if (bpf_map_lookup_elem(holds.map, &since, &hold) != 0 || !hold.pid)
        return false;
    nmt_stops_await((pid_t)hold.tid);
    if (bpf_map_delete_elem(holds.map, &since) != 0)
        return false;
    if (!is_held(holds, hold.pid))
        nmt_stops_continue((pid_t)hold.pid);
    __atomic_add_fetch(&holds.state->holds_ended, 1, __ATOMIC_SEQ_CST);
    return true;
}
