/* The names in V8's perf map. */
#pragma once

#include "unwind/frames.h"

/* The line is where the function begins. Code that is no function is named <stub NAME>. */
void nmt_v8_parse_name(const char *name, struct nmt_managed_position *position);

/* Whether the name, or the symbol, is of the code that all interpreted functions share. */
bool nmt_v8_is_interpreter(const char *name);

/* Whether the name is of an interpreted function. In executable memory, that is its own copy. */
bool nmt_v8_is_interpreter_copy(const char *name);

/* Whether the name is of code that an optimising compiler made, which may have inlined calls. */
bool nmt_v8_is_optimised(const char *name);
