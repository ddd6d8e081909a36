/* Built twice, with the same code under two names. */
#include "workload.h"

#ifndef PLUGIN_FUNCTION
#define PLUGIN_FUNCTION plugin_one_keeps
#endif

void plugin_run(void);

SITE void PLUGIN_FUNCTION(void)
{
    keep(malloc(10));
}

void plugin_run(void)
{
    PLUGIN_FUNCTION();
    keep(NULL);
}
