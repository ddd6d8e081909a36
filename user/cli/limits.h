/* The options of `check`. */
#pragma once

#include "diagnose/check.h"

bool nmt_limits_apply(struct nmt_limits *limits, int key, const char *text, GError **error);
