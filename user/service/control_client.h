/* Finding the tracer that watches a process, and asking it. */
#pragma once

#include "service/control.h"

struct nmt_tracer_address {
    char *path;
    pid_t pid;
    bool is_system;
};

/* `pid` may also be a tracer's own, which stands for all that it traces. Free the path after use.
 */
bool nmt_control_find(pid_t pid, struct nmt_tracer_address *address, GError **error);

/* The parts of the reply, as GBytes. Fails with ESRCH if the process is not traced there. `census`
 * may be NULL. */
GPtrArray *nmt_control_ask(const char *path, enum nmt_verb verb, pid_t pid,
                           const struct nmt_census_options *census, GError **error);

/* Removes the sockets that this user's killed tracers have left. */
void nmt_control_sweep(void);
