#include <string.h>

#include "classify/rules.h"

extern const char builtin_rules_text[];
extern const char hotspot_rules_text[];
__asm__(".pushsection .rodata\n"
        "builtin_rules_text: .incbin \"user/classify/builtin.rules\"\n"
        ".byte 0\n"
        "hotspot_rules_text: .incbin \"user/classify/hotspot.rules\"\n"
        ".byte 0\n"
        ".popsection");

GArray *nmt_rules_builtin(void)
{
    return nmt_rules_parse(builtin_rules_text, strlen(builtin_rules_text), "builtin.rules", NULL);
}

GArray *nmt_rules_hotspot(void)
{
    return nmt_rules_parse(hotspot_rules_text, strlen(hotspot_rules_text), "hotspot.rules", NULL);
}
