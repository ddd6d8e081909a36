#include "core/meter.h"

#define DECLARE(constant, name, help) extern const struct nmt_meter nmt_##name##_meter;
#define ADDRESS(constant, name, help) &nmt_##name##_meter,

NMT_EACH_LEVEL(DECLARE)

const struct nmt_meter *const nmt_meters[] = {NMT_EACH_LEVEL(ADDRESS)};

enum nmt_level nmt_meter_level(const struct nmt_meter *meter)
{
    enum nmt_level level = 0;

    while (nmt_meters[level] != meter)
        level++;
    return level;
}
