#include "proc/charges.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/arithmetic.h"
#include "base/files.h"
#include "proc/proc.h"

/* Version 1 has no word for "no limit", only a very large number. */
#define NO_LIMIT (UINT64_C(1) << 62)
#define MAX_GROUPS_BELOW 10000
/* The usage and its parts are not read at one instant. */
#define TRIES 3
#define CLOSE_ENOUGH 200

static char *read_file(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autofree char *text = nmt_proc_read(AT_FDCWD, path);

    /* So that nmt_proc_field finds the first line too. */
    return text ? g_strconcat("\n", text, NULL) : NULL;
}

static uint64_t read_number(const char *directory, const char *name)
{
    g_autofree char *text = read_file(directory, name);
    uint64_t number = text ? g_ascii_strtoull(text, NULL, 10) : 0;

    return number < NO_LIMIT ? number : 0;
}

static bool has_file(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);

    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static uint32_t version_at(const char *mount)
{
    return has_file(mount, "memory/memory.usage_in_bytes") ? 1 : 2;
}

static char *directory_of(const char *mount, const char *path)
{
    return g_build_filename(mount, version_at(mount) == 1 ? "memory" : "", path, NULL);
}

char *nmt_charges_path(const char *mount, const char *typed)
{
    const char *const prefixes[] = {mount, version_at(mount) == 1 ? "/memory" : NULL, NULL};
    g_autofree char *rooted = g_strconcat(*typed == '/' ? "" : "/", typed, NULL);
    g_autofree char *whole = g_canonicalize_filename(rooted, "/");
    const char *path = whole + strspn(whole, "/") - 1;

    for (const char *const *prefix = prefixes; *prefix; prefix++)
        if (g_str_has_prefix(path, *prefix) && strchr("/", path[strlen(*prefix)]))
            path += strlen(*prefix);
    return g_strdup(*path ? path : "/");
}

/* Lazily freed pages still count as anonymous, but wait on the file pages' lists to be dropped. */
static void split_pages(struct nmt_charges *charges, uint64_t anonymous, uint64_t files,
                        uint64_t on_file_lists, uint64_t dirty)
{
    uint64_t *bytes = charges->bytes;
    uint64_t cache = nmt_excess(files, bytes[NMT_CHARGE_SHARED]);

    bytes[NMT_CHARGE_LAZILY_FREED] = MIN(nmt_excess(on_file_lists, cache), anonymous);
    bytes[NMT_CHARGE_PRIVATE] = anonymous - bytes[NMT_CHARGE_LAZILY_FREED];
    bytes[NMT_CHARGE_DIRTY] = MIN(dirty, cache);
    bytes[NMT_CHARGE_CACHE] = cache - bytes[NMT_CHARGE_DIRTY];
    charges->reclaimable =
        bytes[NMT_CHARGE_LAZILY_FREED] + MIN(cache, on_file_lists) + bytes[NMT_CHARGE_KERNEL_CACHE];
}

#define STAT(name) MIN(nmt_proc_field(stat, name " "), NO_LIMIT >> 8)

static void split_version_2(struct nmt_charges *charges, const char *stat)
{
    uint64_t *bytes = charges->bytes;

    bytes[NMT_CHARGE_SHARED] = STAT("shmem");
    bytes[NMT_CHARGE_SOCKETS] = STAT("sock");
    bytes[NMT_CHARGE_PAGE_TABLES] = STAT("pagetables") + STAT("sec_pagetables");
    bytes[NMT_CHARGE_KERNEL_STACKS] = STAT("kernel_stack");
    bytes[NMT_CHARGE_KERNEL_CACHE] = STAT("slab_reclaimable");
    bytes[NMT_CHARGE_HUGETLB] = STAT("hugetlb");
    bytes[NMT_CHARGE_SWAP_CACHE] = STAT("swapcached");
    /* Linux has given the total since 5.18. */
    bytes[NMT_CHARGE_KERNEL] =
        STAT("kernel") ? nmt_excess(STAT("kernel"), bytes[NMT_CHARGE_PAGE_TABLES] +
                                                        bytes[NMT_CHARGE_KERNEL_STACKS] +
                                                        bytes[NMT_CHARGE_KERNEL_CACHE])
                       : STAT("slab_unreclaimable") + STAT("percpu");
    split_pages(charges, STAT("anon"), STAT("file"), STAT("active_file") + STAT("inactive_file"),
                STAT("file_dirty") + STAT("file_writeback"));
}

static void split_version_1(struct nmt_charges *charges, const char *stat, const char *directory)
{
    charges->bytes[NMT_CHARGE_SHARED] = STAT("total_shmem");
    charges->bytes[NMT_CHARGE_SWAP_CACHE] = STAT("total_swapcached");
    charges->bytes[NMT_CHARGE_KERNEL] = read_number(directory, "memory.kmem.usage_in_bytes");
    charges->swap = STAT("total_swap");
    split_pages(charges, STAT("total_rss"), STAT("total_cache"),
                STAT("total_active_file") + STAT("total_inactive_file"),
                STAT("total_dirty") + STAT("total_writeback"));
}

/* Makes the parts add up to the usage, and returns how far from it they were. */
static uint64_t balance(struct nmt_charges *charges)
{
    uint64_t *bytes = charges->bytes;
    uint64_t in_swap_cache = bytes[NMT_CHARGE_SWAP_CACHE];
    uint64_t sum = 0;

    bytes[NMT_CHARGE_SWAP_CACHE] = 0;
    for (unsigned kind = 0; kind < NMT_CHARGE_KIND_COUNT; kind++)
        sum += bytes[kind];
    /* Those of its pages that are still mapped are counted already. */
    sum += bytes[NMT_CHARGE_SWAP_CACHE] = MIN(in_swap_cache, nmt_excess(charges->usage, sum));
    bytes[NMT_CHARGE_UNNAMED] = nmt_excess(charges->usage, sum);
    for (uint64_t over = nmt_excess(sum, charges->usage); over;) {
        uint64_t *largest = bytes;

        for (unsigned kind = 0; kind < NMT_CHARGE_KIND_COUNT; kind++)
            largest = bytes[kind] > *largest ? &bytes[kind] : largest;
        uint64_t cut = MIN(over, *largest);
        *largest -= cut;
        over -= cut;
    }
    charges->reclaimable = MIN(charges->reclaimable, charges->usage);
    return MAX(sum, charges->usage) - MIN(sum, charges->usage);
}

static bool read_level(const char *directory, uint32_t version, struct nmt_charges *charges)
{
    const char *usage = version == 1 ? "memory.usage_in_bytes" : "memory.current";

    for (int tries = 0; tries < TRIES; tries++) {
        g_autofree char *stat = read_file(directory, "memory.stat");

        *charges = (struct nmt_charges){.version = version, .usage = read_number(directory, usage)};
        if (!stat || !has_file(directory, usage))
            return false;
        if (version == 1)
            split_version_1(charges, stat, directory);
        else
            split_version_2(charges, stat);
        if (balance(charges) <= MAX(charges->usage / CLOSE_ENOUGH, NMT_MIB))
            break;
    }
    return true;
}

/* A limit further up is shared with the other groups below it. */
static void read_limits(const char *mount, const char *path, struct nmt_charges *charges)
{
    g_autofree char *ancestor = g_strdup(g_str_equal(path, "/") ? "" : path);
    char *own_end = ancestor + strlen(ancestor);

    for (char *end = own_end; end; end = strrchr(ancestor, '/')) {
        *end = '\0';
        g_autofree char *directory = directory_of(mount, ancestor);
        uint64_t limit =
            read_number(directory, charges->version == 1 ? "memory.limit_in_bytes" : "memory.max");
        struct nmt_charges level;

        if (!limit)
            continue;
        if (end == own_end || !read_level(directory, charges->version, &level))
            level = *charges;
        uint64_t headroom = nmt_excess(limit, level.usage - level.reclaimable);
        charges->headroom = charges->limit ? MIN(charges->headroom, headroom) : headroom;
        charges->limit = charges->limit ? MIN(charges->limit, limit) : limit;
    }
}

static bool explain_failure(const char *mount, const char *path, GError **error)
{
    g_autofree char *directory = directory_of(mount, path);
    g_autofree char *unified = g_build_filename(mount, "unified", path, NULL);
    g_autofree char *plain = g_build_filename(mount, path, NULL);

    if (!g_file_test(directory, G_FILE_TEST_IS_DIR) && !g_file_test(unified, G_FILE_TEST_IS_DIR) &&
        !g_file_test(plain, G_FILE_TEST_IS_DIR))
        return nmt_fail(error, ENOENT, "does not exist under %s", mount);
    if (g_str_equal(path, "/") && has_file(directory, "memory.stat"))
        return nmt_fail(error, ENOTSUP, "is the root, for which the kernel keeps no usage");
    if (has_file(directory, "memory.stat"))
        return nmt_fail(error, EACCES, "may not be read");
    return nmt_fail(error, ENOTSUP, "has no memory controller");
}

bool nmt_charges_read(const char *mount, const char *path, struct nmt_charges *charges,
                      GError **error)
{
    g_autofree char *directory = directory_of(mount, path);
    uint32_t version = version_at(mount);
    struct nmt_charges found;

    if (!read_level(directory, version, &found))
        return explain_failure(mount, path, error);
    g_autofree char *events =
        read_file(directory, version == 1 ? "memory.oom_control" : "memory.events");
    found.oom_kills = nmt_proc_field(events, "oom_kill ");
    if (version == 2)
        found.swap = read_number(directory, "memory.swap.current");
    read_limits(mount, path, &found);
    *charges = found;
    return true;
}

static int compare_pids(const void *one, const void *other)
{
    return NMT_COMPARE(*(const pid_t *)one, *(const pid_t *)other);
}

static void add_members(GArray *members, const char *directory)
{
    g_autofree char *path = g_build_filename(directory, "cgroup.procs", NULL);
    g_autofree char *text = nmt_file_read(AT_FDCWD, path, 16 * NMT_MIB, NULL, NULL);
    char *end = NULL;

    for (const char *next = text; next && members->len < NMT_MAX_CGROUP_MEMBERS; next = end) {
        pid_t pid = (pid_t)g_ascii_strtoll(next, &end, 10);

        if (end == next)
            break;
        g_array_append_val(members, pid);
    }
}

GArray *nmt_charges_members(const char *mount, const char *path)
{
    GArray *members = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_add(groups, directory_of(mount, path));
    for (guint i = 0; i < groups->len; i++) {
        g_autoptr(GDir) directory = g_dir_open(groups->pdata[i], 0, NULL);

        add_members(members, groups->pdata[i]);
        for (const char *name;
             directory && groups->len < MAX_GROUPS_BELOW && (name = g_dir_read_name(directory));) {
            g_autofree char *below = g_build_filename(groups->pdata[i], name, NULL);

            if (g_file_test(below, G_FILE_TEST_IS_DIR))
                g_ptr_array_add(groups, g_steal_pointer(&below));
        }
    }
    g_array_sort(members, compare_pids);
    return members;
}
