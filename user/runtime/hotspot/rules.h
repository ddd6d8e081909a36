/* mappings.rules, which says what a mapping is for from libjvm's own frames in its stack. */
#pragma once

#include <glib.h>

/* As nmt_rules_parse. */
GArray *nmt_hotspot_rules(void);
