#include "proc/cgroup.h"

#include <fcntl.h>
#include <string.h>

#include "proc/proc.h"

/* Version 1 has no word for "no limit", only a very large number. */
#define NO_LIMIT (UINT64_C(1) << 62)

struct hierarchy {
    const char *directory;
    const char *usage;
    const char *limit;
};

static const struct hierarchy version_1 = {"memory", "memory.usage_in_bytes",
                                           "memory.limit_in_bytes"};
static const struct hierarchy version_2 = {"", "memory.current", "memory.max"};

static uint64_t read_number(const char *mount, const struct hierarchy *hierarchy, const char *group,
                            const char *name)
{
    g_autofree char *path = g_build_filename(mount, hierarchy->directory, group, name, NULL);
    g_autofree char *text = nmt_proc_read(AT_FDCWD, path);

    return text ? g_ascii_strtoull(text, NULL, 10) : 0;
}

static struct nmt_cgroup read_group(const char *mount, const struct hierarchy *hierarchy,
                                    const char *group)
{
    /* A group outside our cgroup namespace is given as "/../..", and is not under the mount. */
    bool outside = g_str_has_prefix(group, "/../") || g_str_equal(group, "/..");
    struct nmt_cgroup cgroup = {
        .usage = outside ? 0 : read_number(mount, hierarchy, group, hierarchy->usage)};
    g_autofree char *ancestor = g_strdup(group);

    if (!cgroup.usage)
        return cgroup;
    cgroup.path = g_strdup(group);
    for (char *end = ancestor + strlen(ancestor); end; end = strrchr(ancestor, '/')) {
        *end = '\0';
        uint64_t limit = read_number(mount, hierarchy, ancestor, hierarchy->limit);
        if (limit && limit < NO_LIMIT && (!cgroup.limit || limit < cgroup.limit))
            cgroup.limit = limit;
    }
    return cgroup;
}

static bool lists_memory(const char *controllers)
{
    g_auto(GStrv) names = g_strsplit(controllers, ",", -1);

    return g_strv_contains((const char *const *)names, "memory");
}

struct nmt_cgroup nmt_cgroup_read(const char *mount, const char *membership)
{
    g_auto(GStrv) lines = g_strsplit(membership ? membership : "", "\n", -1);
    struct nmt_cgroup cgroup = {0};

    for (char **line = lines; *line && !cgroup.path; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);

        if (g_strv_length(fields) == 3 && (!*fields[1] || lists_memory(fields[1])))
            cgroup = read_group(mount, *fields[1] ? &version_1 : &version_2, fields[2]);
    }
    return cgroup;
}
