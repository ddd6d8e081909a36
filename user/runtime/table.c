#include "core/runtime.h"
#include "runtime/list.h"

#define DECLARE(name) extern const struct nmt_runtime nmt_##name##_runtime;
#define ADDRESS(name) &nmt_##name##_runtime,

NMT_EACH_RUNTIME(DECLARE)

const struct nmt_runtime *const nmt_runtimes[] = {NMT_EACH_RUNTIME(ADDRESS) NULL};
