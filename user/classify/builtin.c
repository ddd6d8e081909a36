#include <string.h>

#include "base/embed.h"
#include "classify/rules.h"

NMT_EMBED_TEXT(builtin_rules_text, "user/classify/builtin.rules");
NMT_EMBED_TEXT(own_code_text, "user/classify/own_code.rules");

GArray *nmt_rules_builtin(void)
{
    return nmt_rules_parse(builtin_rules_text, strlen(builtin_rules_text), "builtin.rules", NULL);
}

GArray *nmt_rules_of_own_code(void)
{
    return nmt_rules_parse(own_code_text, strlen(own_code_text), "own_code.rules", NULL);
}
