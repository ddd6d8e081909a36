#include "snapshot/cgroup.h"

#include <string.h>

#include "snapshot/strings.h"

static void copy_charges(GArray *copies, GStringChunk *strings, const GArray *charges)
{
    for (guint i = 0; i < charges->len; i++) {
        struct nmt_charge charge = *nmt_charge_at(charges, i);

        charge.name = nmt_snapshot_string(strings, charge.name);
        charge.comm = nmt_snapshot_string(strings, charge.comm);
        charge.largest = nmt_snapshot_string(strings, charge.largest);
        charge.key = NULL;
        g_array_append_val(copies, charge);
    }
}

struct nmt_cgroup_info *nmt_cgroup_copy(GArray *cgroups, GStringChunk *strings,
                                        const struct nmt_cgroup_info *cgroup)
{
    struct nmt_cgroup_info *copy = nmt_schema_append(&nmt_cgroup_schema, cgroups);
    struct nmt_cgroup_info empty = *copy;

    *copy = *cgroup;
    copy->path = nmt_snapshot_string(strings, cgroup->path);
    copy_charges(copy->rows = empty.rows, strings, cgroup->rows);
    copy_charges(copy->holdings = empty.holdings, strings, cgroup->holdings);
    copy->warnings = empty.warnings;
    for (guint i = 0; i < cgroup->warnings->len; i++) {
        const char *warning =
            nmt_snapshot_string(strings, g_array_index(cgroup->warnings, const char *, i));

        g_array_append_val(copy->warnings, warning);
    }
    return copy;
}

const struct nmt_cgroup_info *nmt_cgroup_find(const GArray *cgroups, const char *path)
{
    for (guint i = 0; i < cgroups->len; i++)
        if (g_strcmp0(nmt_cgroup_at(cgroups, i)->path, path) == 0)
            return nmt_cgroup_at(cgroups, i);
    return NULL;
}

bool nmt_cgroup_is_within(const char *path, const char *ancestor)
{
    size_t length = g_str_equal(ancestor, "/") ? 0 : strlen(ancestor);

    return path && strncmp(path, ancestor, length) == 0 && (!path[length] || path[length] == '/');
}

double nmt_cgroup_seconds_left(const struct nmt_cgroup_info *cgroup)
{
    return cgroup->limit && cgroup->is_filling && cgroup->firm_growth > 0
               ? (double)cgroup->headroom / (double)cgroup->firm_growth
               : -1;
}
