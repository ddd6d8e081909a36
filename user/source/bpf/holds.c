#include "source/bpf/holds.h"

#include <bpf/bpf.h>
#include <fcntl.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"
#include "proc/stops.h"

/* A thread that has no SIGSTOP this long after its hold began was continued by someone else. */
#define STOP_PATIENCE (200 * NMT_MILLISECOND)
#define TURN_PATIENCE (2 * NMT_SECOND)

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

bool nmt_holds_end(struct nmt_holds holds, uint64_t since, nmt_hold_work *work)
{
    struct nmt_open_hold open = {.since = since};

    if (bpf_map_lookup_elem(holds.map, &since, &open.hold) != 0 || !open.hold.pid)
        return false;
    NMT_AUTOCLOSE int turn = nmt_stops_take_turn((pid_t)open.hold.pid, since + TURN_PATIENCE);
    g_autofree char *path = g_strdup_printf("/proc/%u/mem", open.hold.tid);
    /* It is tied to one address space, and a hold that still stands afterwards proves which. */
    NMT_AUTOCLOSE int memory = work ? openat(AT_FDCWD, path, O_RDWR | O_CLOEXEC) : -1;
    bool has_waited = nmt_stops_await((pid_t)open.hold.tid, since + STOP_PATIENCE);

    /* With the signal only pending, it could be in the middle of an exec. */
    if (has_waited && work && !nmt_stops_is_stopped((pid_t)open.hold.tid))
        return false;
    has_waited = has_waited && bpf_map_lookup_elem(holds.map, &since, &open.hold) == 0;
    if (has_waited && work)
        work(&open.hold, memory);
    if (has_waited && !has_other_hold(holds, &open))
        nmt_stops_continue((pid_t)open.hold.pid);
    /* The entry outlasts the stop, so that the guard finds it if we are killed in between. */
    if (bpf_map_delete_elem(holds.map, &since) == 0)
        __atomic_add_fetch(&holds.state->holds_ended, 1, __ATOMIC_SEQ_CST);
    return has_waited;
}
