/* Level inspect: no events, so all that it shows comes from one reading. */
#include "core/meter.h"

const struct nmt_meter nmt_inspect_meter = {0};
