/* Choosing processes by name, cgroup and user. */
#pragma once

#include "base/error.h"
#include "base/filter.h"

/* Each takes one value, or several with commas between them. */
bool nmt_filter_add_comms(struct nmt_filter *filter, const char *text, GError **error);
bool nmt_filter_add_cgroups(struct nmt_filter *filter, const char *text, GError **error);
bool nmt_filter_add_users(struct nmt_filter *filter, const char *text, GError **error);

/* `directory` is /proc/PID. */
bool nmt_filter_matches(const struct nmt_filter *filter, int directory);
