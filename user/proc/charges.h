/* Reading what a cgroup is charged for, and who is in it. `mount` is where hierarchies are. */
#pragma once

#include "base/charge.h"
#include "base/error.h"

#define NMT_MAX_CGROUP_MEMBERS 100000

/* A new string: the path as /proc/PID/cgroup has it, from one that may begin with the mount. */
char *nmt_charges_path(const char *mount, const char *typed);

/* Fails, with words that follow its name, if it is missing or has no memory controller. */
bool nmt_charges_read(const char *mount, const char *path, struct nmt_charges *charges,
                      GError **error);

/* A GArray of pid_t, in order: those in it and below it. One of another PID namespace is 0. */
GArray *nmt_charges_members(const char *mount, const char *path);
