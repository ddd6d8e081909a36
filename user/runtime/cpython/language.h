/* CPython's side of a census. */
#pragma once

#include "census/language.h"

extern const struct nmt_language nmt_python_language;
