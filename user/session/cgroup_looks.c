#include "session/cgroup_looks.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/container.h"
#include "core/cgroup_ledger.h"
#include "proc/cgroup.h"
#include "proc/charges.h"
#include "proc/holdings.h"

#define MAX_GROUPS 1024
#define MAX_ENDED_GROUPS 16

struct group {
    char *path; /* NULL for the processes that have no memory controller */
    bool is_named;
    bool has_had_targets;
    GArray *targets; /* pid_t */
    struct nmt_cgroup_history *history;
    uint64_t seen_at; /* these three are of the last good look */
    struct nmt_cgroup_info ledger;
    GStringChunk *strings;
};

struct nmt_cgroup_looks {
    char *mount;
    bool finds_holders;
    GPtrArray *groups; /* those that were named come first */
};

static void forget_ledger(struct group *group)
{
    if (group->strings)
        nmt_schema_clear(&nmt_cgroup_schema, &group->ledger);
    g_clear_pointer(&group->strings, g_string_chunk_free);
}

static void free_group(void *data)
{
    struct group *group = data;

    forget_ledger(group);
    nmt_cgroup_history_free(group->history);
    g_array_unref(group->targets);
    g_free(group->path);
    g_free(group);
}

/* NULL if there are too many. */
static struct group *group_for(struct nmt_cgroup_looks *looks, const char *path)
{
    for (guint i = 0; i < looks->groups->len; i++)
        if (g_strcmp0(((struct group *)looks->groups->pdata[i])->path, path) == 0)
            return looks->groups->pdata[i];
    if (looks->groups->len >= MAX_GROUPS)
        return NULL;
    struct group *group = g_new0(struct group, 1);
    group->path = g_strdup(path);
    group->targets = g_array_new(FALSE, FALSE, sizeof(pid_t));
    group->history = nmt_cgroup_history_new();
    g_ptr_array_add(looks->groups, group);
    return group;
}

struct nmt_cgroup_looks *nmt_cgroup_looks_new(const char *mount, const GPtrArray *paths,
                                              bool finds_holders)
{
    struct nmt_cgroup_looks *looks = g_new(struct nmt_cgroup_looks, 1);

    *looks = (struct nmt_cgroup_looks){g_strdup(mount), finds_holders,
                                       g_ptr_array_new_with_free_func(free_group)};
    for (guint i = 0; paths && i < MIN(paths->len, MAX_GROUPS); i++) {
        g_autofree char *path = nmt_charges_path(mount, paths->pdata[i]);

        group_for(looks, path)->is_named = true;
    }
    return looks;
}

void nmt_cgroup_looks_free(struct nmt_cgroup_looks *looks)
{
    g_ptr_array_unref(looks->groups);
    g_free(looks->mount);
    g_free(looks);
}

/* The outermost group that was named, and that has `path` in it or below it; or NULL. */
static struct group *named_around(const struct nmt_cgroup_looks *looks, const char *path)
{
    struct group *found = NULL;

    for (guint i = 0; i < looks->groups->len; i++) {
        struct group *group = looks->groups->pdata[i];

        if (!group->is_named)
            break;
        if (nmt_cgroup_is_within(found ? found->path : path, group->path))
            found = group;
    }
    return found;
}

static void place(struct nmt_cgroup_looks *looks, pid_t pid)
{
    g_autofree char *file = g_strdup_printf("/proc/%d/cgroup", pid);
    g_autofree char *membership = nmt_proc_read(AT_FDCWD, file);
    g_autofree char *path = nmt_cgroup_read(looks->mount, membership).path;
    struct group *group = membership ? group_for(looks, path) : NULL;
    struct group *named = named_around(looks, path);

    if (group)
        g_array_append_val(group->targets, pid);
    if (named && named != group)
        g_array_append_val(named->targets, pid);
}

G_GNUC_PRINTF(3, 4)
static void warn(struct nmt_cgroup_info *ledger, GStringChunk *strings, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const char *kept = g_string_chunk_insert(strings, text);
    g_array_append_val(ledger->warnings, kept);
}

/* Returns how many of them are alive. */
static unsigned add_holders(struct nmt_holdings *holdings, const GArray *pids)
{
    unsigned alive = 0;

    for (guint i = 0; i < pids->len; i++) {
        struct nmt_proc *proc = nmt_proc_pin(g_array_index(pids, pid_t, i));

        alive += proc && nmt_holdings_add_process(holdings, proc);
        nmt_proc_unref(proc);
    }
    return alive;
}

static GArray *others_in(const struct nmt_cgroup_looks *looks, const struct group *group,
                         bool *has_tracer)
{
    g_autoptr(GArray) members = nmt_charges_members(looks->mount, group->path);
    g_autoptr(GHashTable) targets = g_hash_table_new(NULL, NULL);
    GArray *others = g_array_new(FALSE, FALSE, sizeof(pid_t));
    pid_t self = getpid();

    for (guint i = 0; i < group->targets->len; i++)
        g_hash_table_add(targets, GINT_TO_POINTER(g_array_index(group->targets, pid_t, i)));
    for (guint i = 0; i < members->len; i++) {
        pid_t pid = g_array_index(members, pid_t, i);

        *has_tracer |= pid == self;
        if (!g_hash_table_contains(targets, GINT_TO_POINTER(pid)))
            g_array_append_val(others, pid);
    }
    return others;
}

/* Returns false if the group's targets have all ended. */
static bool find_holders(const struct nmt_cgroup_looks *looks, const struct group *group,
                         struct nmt_charges *charges, struct nmt_cgroup_info *ledger,
                         GStringChunk *strings)
{
    struct nmt_holdings *holdings = nmt_holdings_new(strings);
    bool has_tracer = false;
    g_autoptr(GArray) others = charges->version ? others_in(looks, group, &has_tracer) : NULL;
    unsigned alive = add_holders(holdings, group->targets);

    ledger->knows_members = others;
    ledger->others = others ? others->len : 0;
    ledger->is_own = others && (group->is_named || !others->len ||
                                (*nmt_container_of(group->path).id && !has_tracer));
    if (others && ledger->is_own) {
        add_holders(holdings, others);
        nmt_holdings_add_unheld(holdings, charges->bytes[NMT_CHARGE_SHARED]);
        if (!alive && !others->len)
            warn(ledger, strings, "it has no process; this is what earlier ones left behind");
    }
    if (ledger->is_own && charges->version == 1) {
        uint64_t *bytes = charges->bytes;

        bytes[NMT_CHARGE_PAGE_TABLES] =
            MIN(nmt_holdings_page_tables(holdings), bytes[NMT_CHARGE_KERNEL]);
        bytes[NMT_CHARGE_KERNEL] -= bytes[NMT_CHARGE_PAGE_TABLES];
    }
    nmt_holdings_finish(holdings, ledger->holdings, ledger->warnings);
    for (guint i = 0; charges->version == 1 && i < ledger->holdings->len; i++) {
        const struct nmt_charge *holding = nmt_charge_at(ledger->holdings, i);

        if (holding->kind == NMT_CHARGE_SOCKETS && holding->bytes >= NMT_MIB) {
            warn(ledger, strings, "cgroup v1 leaves TCP and UDP buffers out of the usage");
            break;
        }
    }
    return alive;
}

static void look_at(const struct nmt_cgroup_looks *looks, struct group *group, uint64_t spacing)
{
    const struct group *named = named_around(looks, group->path);
    struct group next = {.strings = g_string_chunk_new(NMT_KIB), .seen_at = nmt_clock_now()};
    struct nmt_charges charges = {0};
    g_autoptr(GError) error = NULL;
    bool is_alive = group->targets->len;

    nmt_schema_init(&nmt_cgroup_schema, &next.ledger);
    next.ledger.path = group->path;
    if (!group->path)
        warn(&next.ledger, next.strings,
             "no cgroup with a memory controller is in view, so only descriptors were read");
    else if (!nmt_charges_read(looks->mount, group->path, &charges, &error))
        warn(&next.ledger, next.strings, "it %s", error->message);
    /* What is held below a named group is listed once, with that group. */
    if (looks->finds_holders && (!named || named == group))
        is_alive = find_holders(looks, group, &charges, &next.ledger, next.strings);
    if ((!is_alive && (group->has_had_targets || !group->is_named)) ||
        (error && group->ledger.version)) {
        forget_ledger(&next);
        return;
    }
    nmt_cgroup_ledger_make(&next.ledger, &charges, group->history, next.seen_at, spacing);
    forget_ledger(group);
    group->has_had_targets = is_alive;
    group->ledger = next.ledger;
    group->strings = next.strings;
    group->seen_at = next.seen_at;
}

static void forget_ended(struct nmt_cgroup_looks *looks)
{
    unsigned room = looks->finds_holders ? MAX_ENDED_GROUPS : 0;

    for (guint i = looks->groups->len; i-- > 0;) {
        const struct group *group = looks->groups->pdata[i];

        if (group->is_named || group->targets->len)
            continue;
        if (room)
            room--;
        else
            g_ptr_array_remove_index(looks->groups, i);
    }
}

struct nmt_snapshot *nmt_cgroup_looks_take(struct nmt_cgroup_looks *looks, const GArray *pids,
                                           uint64_t spacing)
{
    struct nmt_snapshot *result = nmt_snapshot_new();

    for (guint i = 0; i < looks->groups->len; i++)
        g_array_set_size(((struct group *)looks->groups->pdata[i])->targets, 0);
    for (guint i = 0; i < pids->len; i++)
        place(looks, g_array_index(pids, pid_t, i));
    forget_ended(looks);
    for (guint i = 0; i < looks->groups->len; i++) {
        struct group *group = looks->groups->pdata[i];

        if (group->is_named || group->targets->len)
            look_at(looks, group, spacing);
        if (group->strings)
            nmt_cgroup_copy(result->cgroups, result->strings, &group->ledger)->age =
                nmt_clock_now() - group->seen_at;
    }
    return result;
}
