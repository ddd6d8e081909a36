#include <string.h>

#include "base/embed.h"
#include "classify/rules.h"

NMT_EMBED_TEXT(builtin_rules_text, "user/classify/builtin.rules");

GArray *nmt_rules_builtin(void)
{
    return nmt_rules_parse(builtin_rules_text, strlen(builtin_rules_text), "builtin.rules", NULL);
}
