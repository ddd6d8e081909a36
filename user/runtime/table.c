#include "census/language.h"
#include "core/runtime.h"
#include "diagnose/adviser.h"
#include "export/presenter.h"
#include "runtime/list.h"

#define DECLARE(name) extern const struct nmt_runtime nmt_##name##_runtime;
#define ADDRESS(name) &nmt_##name##_runtime,

NMT_EACH_RUNTIME(DECLARE)

const struct nmt_runtime *const nmt_runtimes[] = {NMT_EACH_RUNTIME(ADDRESS) NULL};

const struct nmt_presenter *nmt_presenter_next(size_t *place)
{
    while (nmt_runtimes[*place] && !nmt_runtimes[*place]->presenter)
        ++*place;
    return nmt_runtimes[*place] ? nmt_runtimes[(*place)++]->presenter : NULL;
}

const struct nmt_adviser *nmt_adviser_of(const char *runtime)
{
    for (const struct nmt_runtime *const *next = nmt_runtimes; *next; next++)
        if (g_strcmp0((*next)->section, runtime) == 0)
            return (*next)->adviser;
    return NULL;
}

const struct nmt_language *nmt_language_next(size_t *place)
{
    while (nmt_runtimes[*place] && !nmt_runtimes[*place]->language)
        ++*place;
    return nmt_runtimes[*place] ? nmt_runtimes[(*place)++]->language : NULL;
}
