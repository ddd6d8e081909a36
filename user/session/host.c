#include "session/host.h"

#include <sys/utsname.h>

void nmt_host_init_context(struct nmt_context *context, const struct nmt_trace_options *options)
{
    struct utsname system = {0};

    uname(&system);
    nmt_context_init(context, options, nmt_clock_now());
    context->host = g_strdup(system.nodename);
    context->kernel = g_strdup(system.release);
}
