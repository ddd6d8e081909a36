/* The functions that allocators have in common. */
#pragma once

#include "heap/allocator.h"

extern const struct nmt_function_family nmt_standard_functions[];
/* They may run the new-handler and throw. The C++ library's own only call malloc, and are spared.
 */
extern const struct nmt_function_family nmt_standard_operators[];

/* Whether a name that is among an allocator's suspects is known to allocate and free nothing. */
bool nmt_standard_name_is_harmless(const char *name);
