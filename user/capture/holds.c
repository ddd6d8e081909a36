#include "capture/holds.h"

#include <bpf/bpf.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "proc/stops.h"

/* A thread that has no SIGSTOP this long after its hold began was continued by someone else. */
#define STOP_PATIENCE (200 * NMT_MILLISECOND)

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

static bool has_other_hold(struct nmt_holds holds, const struct nmt_open_hold *own)
{
    g_autoptr(GArray) list = nmt_holds_list(holds);

    for (guint i = 0; i < list->len; i++) {
        const struct nmt_open_hold *other = &g_array_index(list, struct nmt_open_hold, i);

        if (other->hold.pid == own->hold.pid && other->since != own->since)
            return true;
    }
    return false;
}

bool nmt_holds_await(struct nmt_holds holds, struct nmt_open_hold *open)
{
    return nmt_stops_await((pid_t)open->hold.tid, open->since + STOP_PATIENCE) &&
           bpf_map_lookup_elem(holds.map, &open->since, &open->hold) == 0;
}

void nmt_holds_forget(struct nmt_holds holds, uint64_t since)
{
    if (bpf_map_delete_elem(holds.map, &since) == 0)
        __atomic_add_fetch(&holds.state->holds_ended, 1, __ATOMIC_SEQ_CST);
}

bool nmt_holds_end(struct nmt_holds holds, uint64_t since)
{
    struct nmt_open_hold open = {.since = since};

    if (bpf_map_lookup_elem(holds.map, &since, &open.hold) != 0 || !open.hold.pid)
        return false;
    bool has_waited = nmt_holds_await(holds, &open);
    bool is_last = !has_other_hold(holds, &open);

    /* The entry outlasts the stop, so that the guard finds it if we are killed in between. */
    if (is_last)
        nmt_stops_continue((pid_t)open.hold.pid);
    if (bpf_map_delete_elem(holds.map, &since) != 0)
        return false;
    /* The other one may have been ended meanwhile, by someone who left the rest to us. */
    if (!is_last && !has_other_hold(holds, &open))
        nmt_stops_continue((pid_t)open.hold.pid);
    __atomic_add_fetch(&holds.state->holds_ended, 1, __ATOMIC_SEQ_CST);
    return has_waited;
}
