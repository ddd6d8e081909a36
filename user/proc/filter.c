#include "proc/filter.h"

#include <errno.h>
#include <pwd.h>
#include <string.h>

#include "base/units.h"
#include "proc/charges.h"
#include "proc/launch.h"
#include "proc/proc.h"

#define COMM_LENGTH 15
#define CGROUP_MOUNT "/sys/fs/cgroup"

typedef bool value_adder(struct nmt_filter *filter, const char *value, GError **error);

static bool add_each(struct nmt_filter *filter, const char *text, value_adder *add, GError **error)
{
    g_auto(GStrv) values = g_strsplit(text, ",", -1);
    bool any = false;

    for (char **value = values; *value; value++) {
        if (!*g_strstrip(*value))
            continue;
        if (!add(filter, *value, error))
            return false;
        any = true;
    }
    return any || nmt_fail(error, EINVAL, "the value is empty");
}

static void append(GPtrArray **list, char *value)
{
    if (!*list)
        *list = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(*list, value);
}

static bool add_comm(struct nmt_filter *filter, const char *value, G_GNUC_UNUSED GError **error)
{
    /* The kernel cuts names, and people type them whole. */
    append(&filter->comms,
           g_strndup(value, MIN(strlen(value),
                                strcspn(value, "*?[") > COMM_LENGTH ? COMM_LENGTH : SIZE_MAX)));
    return true;
}

static bool add_cgroup(struct nmt_filter *filter, const char *value, G_GNUC_UNUSED GError **error)
{
    g_autofree char *group = nmt_charges_path(CGROUP_MOUNT, value);

    append(&filter->cgroups, g_strconcat(group, g_str_has_suffix(group, "/") ? "" : "/", NULL));
    return true;
}

static bool add_user(struct nmt_filter *filter, const char *value, GError **error)
{
    uint64_t number = 0;
    bool is_number = nmt_parse_count(value, 0, UINT32_MAX - 1, &number, NULL);
    const struct passwd *user = is_number ? NULL : getpwnam(value);

    if (!is_number && !user)
        return nmt_fail_account(error, "user", value);
    uid_t uid = user ? user->pw_uid : (uid_t)number;
    if (!filter->uids)
        filter->uids = g_array_new(FALSE, FALSE, sizeof(uid_t));
    g_array_append_val(filter->uids, uid);
    return true;
}

bool nmt_filter_add_comms(struct nmt_filter *filter, const char *text, GError **error)
{
    return add_each(filter, text, add_comm, error);
}

bool nmt_filter_add_cgroups(struct nmt_filter *filter, const char *text, GError **error)
{
    return add_each(filter, text, add_cgroup, error);
}

bool nmt_filter_add_users(struct nmt_filter *filter, const char *text, GError **error)
{
    return add_each(filter, text, add_user, error);
}

static bool matches_cgroup(const GPtrArray *groups, int directory)
{
    g_autofree char *membership = nmt_proc_read(directory, "cgroup");
    g_auto(GStrv) lines = g_strsplit(membership ? membership : "", "\n", -1);

    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) < 3)
            continue;

        g_autofree char *path = g_build_filename(fields[2], "/", NULL);
        /* Version 1 mounts each controller's tree in a directory of its name. */
        g_autofree char *mounted = g_build_filename("/", fields[1], path, NULL);
        for (guint i = 0; i < groups->len; i++)
            if (g_str_has_prefix(path, groups->pdata[i]) ||
                g_str_has_prefix(mounted, groups->pdata[i]))
                return true;
    }
    return false;
}

static bool matches_user(const GArray *uids, int directory)
{
    g_autofree char *status = nmt_proc_read(directory, "status");
    char *next = status ? strstr(status, "\nUid:") : NULL;
    if (!next)
        return false;

    uint64_t real = g_ascii_strtoull(next + strlen("\nUid:"), &next, 10);
    uint64_t effective = g_ascii_strtoull(next, NULL, 10);
    for (guint i = 0; i < uids->len; i++)
        if (g_array_index(uids, uid_t, i) == real || g_array_index(uids, uid_t, i) == effective)
            return true;
    return false;
}

bool nmt_filter_matches(const struct nmt_filter *filter, int directory)
{
    g_autofree char *comm =
        filter->comms ? nmt_proc_comm(&(struct nmt_proc){.directory = directory}) : NULL;

    return nmt_filter_takes_name(filter, comm) &&
           (!filter->cgroups || matches_cgroup(filter->cgroups, directory)) &&
           (!filter->uids || matches_user(filter->uids, directory));
}
