/* Where an object keeps its attributes. */
#pragma once

#include "runtime/cpython/objects.h"

/* As a language's `list_members`. */
void nmt_python_list_attributes(const struct nmt_python_objects *objects, uint64_t object,
                                GArray *members);
