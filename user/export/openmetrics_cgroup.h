/* The ledgers of cgroups, as OpenMetrics families. */
#pragma once

#include <stdio.h>

#include "snapshot/snapshot.h"

/* A new string: `labels`, and then the container and the pod, if `path` names any. */
char *nmt_openmetrics_container_labels(const char *labels, const char *path);

/* The same after a label with the path, which may be NULL. */
char *nmt_openmetrics_cgroup_labels(const char *path);

/* Of the `most` largest cgroups, and up to as many others that have a limit. */
void nmt_openmetrics_ledgers(FILE *stream, const struct nmt_snapshot *snapshot, guint most);
