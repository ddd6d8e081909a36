#include "session/cgroup_watch.h"

#include "base/clock.h"
#include "base/slope.h"
#include "base/threads.h"
#include "session/cgroup_looks.h"

#define MOUNT "/sys/fs/cgroup"
#define LEAST_SPACING (250 * NMT_MILLISECOND)
#define MOST_SPACING (5 * NMT_SECOND)
/* Looks take 1% of a core while a person may be waiting for them, and then 0.2%. */
#define EARLY (60 * NMT_SECOND)
#define EARLY_PAUSE_FACTOR 100
#define PAUSE_FACTOR 500
#define PATIENCE_AT_END NMT_SECOND

/* A g_atomic_rc_box, so that a thread that is stuck in a look can be left behind. */
struct nmt_cgroup_watch {
    struct nmt_cgroup_looks *looks; /* the thread's */
    bool is_frugal;
    GThread *thread;
    GMutex lock; /* for all that follows */
    GCond changed;
    GArray *pids; /* replaced, and never changed */
    struct nmt_snapshot *latest;
    uint64_t latest_at;
    uint64_t begun; /* these three count looks */
    uint64_t finished;
    uint64_t wanted;
    bool is_ending;
};

static void clear_watch(void *data)
{
    struct nmt_cgroup_watch *watch = data;

    nmt_cgroup_looks_free(watch->looks);
    nmt_snapshot_free(watch->latest);
    g_clear_pointer(&watch->pids, g_array_unref);
    g_cond_clear(&watch->changed);
    g_mutex_clear(&watch->lock);
}

/* With the lock held. Returns the pause that is due after it. */
static uint64_t look(struct nmt_cgroup_watch *watch, uint64_t elapsed)
{
    uint64_t spacing = CLAMP(elapsed / NMT_MAX_SLOPE_POINTS, LEAST_SPACING, MOST_SPACING);
    GArray *pids = g_array_copy(watch->pids);
    uint64_t before = nmt_clock_thread_cpu();

    watch->begun++;
    g_mutex_unlock(&watch->lock);
    struct nmt_snapshot *latest = nmt_cgroup_looks_take(watch->looks, pids, spacing * 3 / 2);
    g_array_unref(pids);
    g_mutex_lock(&watch->lock);
    nmt_snapshot_free(watch->latest);
    watch->latest = latest;
    watch->latest_at = nmt_clock_now();
    watch->finished++;
    g_cond_broadcast(&watch->changed);

    uint64_t cost = nmt_clock_thread_cpu() - before;
    /* Two looks cannot tell growth from one step, so the first few come sooner. */
    if (watch->finished < 4)
        return MAX(spacing, MIN(cost * EARLY_PAUSE_FACTOR, MAX(2 * NMT_SECOND, cost * 10)));
    return MAX(spacing,
               cost * (elapsed < EARLY && !watch->is_frugal ? EARLY_PAUSE_FACTOR : PAUSE_FACTOR));
}

static void *keep_watch(void *data)
{
    struct nmt_cgroup_watch *watch = data;
    uint64_t started = nmt_clock_now();
    int64_t due = 0;

    g_mutex_lock(&watch->lock);
    while (!watch->is_ending) {
        if (!watch->pids) {
            g_cond_wait(&watch->changed, &watch->lock);
        } else if (watch->wanted <= watch->begun && g_get_monotonic_time() < due) {
            g_cond_wait_until(&watch->changed, &watch->lock, due);
        } else {
            uint64_t pause = look(watch, nmt_clock_now() - started);

            due = g_get_monotonic_time() + (int64_t)(pause / 1000);
        }
    }
    g_mutex_unlock(&watch->lock);
    g_atomic_rc_box_release_full(watch, clear_watch);
    return NULL;
}

struct nmt_cgroup_watch *nmt_cgroup_watch_start(const GPtrArray *paths, bool finds_holders,
                                                bool is_frugal)
{
    struct nmt_cgroup_watch *watch = g_atomic_rc_box_new0(struct nmt_cgroup_watch);

    watch->is_frugal = is_frugal;
    g_mutex_init(&watch->lock);
    g_cond_init(&watch->changed);
    watch->looks = nmt_cgroup_looks_new(MOUNT, paths, finds_holders);
    watch->thread = nmt_thread_start("cgroups", keep_watch, g_atomic_rc_box_acquire(watch), NULL);
    if (!watch->thread)
        g_atomic_rc_box_release(watch);
    return watch;
}

/* With the lock held. Returns false if it took too long. */
static bool await_looks(struct nmt_cgroup_watch *watch, uint64_t count, uint64_t patience)
{
    int64_t deadline = g_get_monotonic_time() + (int64_t)(patience / 1000);

    while (watch->thread && watch->finished < count &&
           g_cond_wait_until(&watch->changed, &watch->lock, deadline))
        continue;
    return watch->finished >= count;
}

void nmt_cgroup_watch_free(struct nmt_cgroup_watch *watch)
{
    if (!watch)
        return;
    g_mutex_lock(&watch->lock);
    watch->is_ending = true;
    g_cond_broadcast(&watch->changed);
    bool is_idle = await_looks(watch, watch->begun, PATIENCE_AT_END);
    g_mutex_unlock(&watch->lock);
    if (watch->thread && is_idle)
        g_thread_join(watch->thread);
    else if (watch->thread)
        g_thread_unref(watch->thread);
    g_atomic_rc_box_release_full(watch, clear_watch);
}

void nmt_cgroup_watch_set_pids(struct nmt_cgroup_watch *watch, const GArray *pids)
{
    g_mutex_lock(&watch->lock);
    if (watch->pids)
        g_array_unref(watch->pids);
    else
        g_cond_broadcast(&watch->changed);
    watch->pids = g_array_copy((GArray *)pids);
    g_mutex_unlock(&watch->lock);
}

static void add_missing(struct nmt_snapshot *snapshot)
{
    struct nmt_cgroup_info *missing = nmt_schema_append(&nmt_cgroup_schema, snapshot->cgroups);
    const char *warning = "cgroups and descriptors could not be read in time";

    g_array_append_val(missing->warnings, warning);
}

void nmt_cgroup_watch_freeze(struct nmt_cgroup_watch *watch, struct nmt_snapshot *snapshot,
                             bool is_fresh, uint64_t patience)
{
    g_mutex_lock(&watch->lock);
    if (watch->pids && (is_fresh || !watch->latest)) {
        watch->wanted = watch->latest ? watch->begun + 1 : 1;
        g_cond_broadcast(&watch->changed);
        await_looks(watch, watch->wanted, patience);
    }
    for (guint i = 0; watch->latest && i < watch->latest->cgroups->len; i++)
        nmt_cgroup_copy(snapshot->cgroups, snapshot->strings,
                        nmt_cgroup_at(watch->latest->cgroups, i))
            ->age += nmt_clock_now() - watch->latest_at;
    if (!watch->latest)
        add_missing(snapshot);
    g_mutex_unlock(&watch->lock);
}
