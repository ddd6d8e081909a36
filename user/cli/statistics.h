/* Showing the answer to `ctl statistics`, as text or JSON. */
#pragma once

#include "cli/settings.h"

bool nmt_statistics_show(const struct nmt_settings *settings, GBytes *answer, GError **error);
