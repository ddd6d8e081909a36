/* The ledger of a cgroup, as JSON. */
#pragma once

#include <jansson.h>

#include "snapshot/snapshot.h"

/* The members that it adds to an entry of "cgroups". `path` and `cgroup` may be NULL. */
json_t *nmt_json_cgroup(const char *path, const struct nmt_cgroup_info *cgroup);
