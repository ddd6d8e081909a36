/* What CPython adds to a snapshot: a section with only its version, and advice. */
#pragma once

#include "diagnose/adviser.h"

/* Files hold this name, so it never changes. */
#define NMT_PYTHON_SECTION "cpython"

extern const struct nmt_adviser nmt_python_adviser;
