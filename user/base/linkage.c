#include "base/linkage.h"

const struct nmt_linkage nmt_linkage = {.is_static = false};
