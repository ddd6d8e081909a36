#include "api/options.h"

#include <errno.h>

#include "api/boundary.h"
#include "classify/rules.h"
#include "proc/filter.h"
#include "session/defaults.h"

int nmtrace_rules_load(const char *path, struct nmtrace_rules **rules, struct nmtrace_error *error)
{
    g_autoptr(GError) cause = NULL;
    GArray *loaded = NULL;

    if (NMT_REQUIRE(path, &cause) && NMT_REQUIRE(rules, &cause))
        loaded = nmt_rules_load(path, &cause);
    if (loaded)
        *rules = (struct nmtrace_rules *)loaded;
    return nmt_api_result(cause, error);
}

void nmtrace_rules_free(struct nmtrace_rules *rules)
{
    if (rules)
        g_array_unref((GArray *)rules);
}

static bool check(const struct nmtrace_options *options, bool is_system, GError **error)
{
    if (options->level && !nmt_level_is_traced(options->level - NMTRACE_LEVEL_DETAIL))
        return nmt_fail(error, EINVAL, "%u is not a level to trace at", options->level);
    if (options->depth > NMT_MAX_DEPTH)
        return nmt_fail(error, ERANGE, "depth %u is over %d", options->depth, NMT_MAX_DEPTH);
    if (options->flags & ~(uint32_t)(NMTRACE_FOLLOW | NMTRACE_FRAME_POINTERS | NMTRACE_WITH_HEAP |
                                     NMTRACE_WITH_PEEK))
        return nmt_fail(error, EINVAL, "flags %#x are not all known", options->flags);
    if (!is_system && (options->comms || options->cgroups || options->users))
        return nmt_fail(error, EINVAL, "only nmtrace_attach_system takes filters");
    return true;
}

bool nmt_api_options(const struct nmtrace_options *given, bool is_system,
                     struct nmt_trace_options *trace, GError **error)
{
    struct nmtrace_options options = {0};

    *trace = nmt_defaults_begin();
    if (!nmt_api_take(&options, sizeof(options), given, NMT_OPTIONS_SIZE, error) ||
        !check(&options, is_system, error))
        return false;
    if (options.level)
        trace->level = options.level - NMTRACE_LEVEL_DETAIL;
    nmt_defaults_complete(trace, is_system);
    if (options.depth)
        trace->depth = options.depth;
    trace->rules = (GArray *)options.rules;
    trace->max_overhead = options.max_overhead;
    trace->census.is_wanted = options.flags & (NMTRACE_WITH_HEAP | NMTRACE_WITH_PEEK);
    trace->census.peeks = options.flags & NMTRACE_WITH_PEEK;
    trace->follow = options.flags & NMTRACE_FOLLOW;
    trace->frame_pointers = options.flags & NMTRACE_FRAME_POINTERS;
    return (!options.comms || nmt_filter_add_comms(&trace->filter, options.comms, error)) &&
           (!options.cgroups || nmt_filter_add_cgroups(&trace->filter, options.cgroups, error)) &&
           (!options.users || nmt_filter_add_users(&trace->filter, options.users, error));
}

bool nmt_api_check_pid(pid_t pid, GError **error)
{
    return pid > 0 || nmt_fail(error, EINVAL, "%d is not a PID", pid);
}
