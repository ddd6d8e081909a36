#include "runtime/v8/section.h"

#define TAKE_SNAPSHOT                                                                              \
    "Take a heap snapshot: 'kill -USR1 %u' opens node's inspector, for the Memory tab of "         \
    "chrome://inspect; or call v8.writeHeapSnapshot(). Either pauses it, and can double its "      \
    "memory."

static const char *name_site(const struct nmt_site_info *site)
{
    return site->kind != NMT_SITE_MALLOC && site->origin == NMT_ORIGIN_RUNTIME ? "V8's heap" : NULL;
}

static char *advise(const struct nmt_cause *cause)
{
    if (cause->kind == NMT_CAUSE_MAPPING && g_strcmp0(cause->type, NMT_V8_HEAP) == 0)
        return g_strdup_printf("These are JavaScript objects. " TAKE_SNAPSHOT, cause->process->pid);
    return NULL;
}

const struct nmt_adviser nmt_v8_adviser = {.name_site = name_site, .advise = advise};
