#include "base/filter.h"

#include <fnmatch.h>

bool nmt_filter_takes_name(const struct nmt_filter *filter, const char *comm)
{
    for (guint i = 0; filter->comms && i < filter->comms->len; i++)
        if (g_str_equal(filter->comms->pdata[i], comm) ||
            fnmatch(filter->comms->pdata[i], comm, 0) == 0)
            return true;
    return !filter->comms;
}

struct nmt_filter nmt_filter_copy(const struct nmt_filter *filter)
{
    return (struct nmt_filter){filter->comms ? g_ptr_array_ref(filter->comms) : NULL,
                               filter->cgroups ? g_ptr_array_ref(filter->cgroups) : NULL,
                               filter->uids ? g_array_ref(filter->uids) : NULL};
}

void nmt_filter_clear(struct nmt_filter *filter)
{
    g_clear_pointer(&filter->comms, g_ptr_array_unref);
    g_clear_pointer(&filter->cgroups, g_ptr_array_unref);
    g_clear_pointer(&filter->uids, g_array_unref);
}
