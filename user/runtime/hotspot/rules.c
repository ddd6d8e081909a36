#include "runtime/hotspot/rules.h"

#include <string.h>

#include "base/embed.h"
#include "classify/rules.h"

NMT_EMBED_TEXT(hotspot_rules_text, "user/runtime/hotspot/mappings.rules");

GArray *nmt_hotspot_rules(void)
{
    return nmt_rules_parse(hotspot_rules_text, strlen(hotspot_rules_text), "mappings.rules", NULL);
}
