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
