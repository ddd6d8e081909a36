/* The variables of modules, of their classes and of functions that are running or suspended. */
#pragma once

#include "runtime/cpython/kinds.h"

/* As a language's `list_variables` and `variable_name`. */
void nmt_python_list_variables(const struct nmt_python_kinds *kinds, GArray *variables);
char *nmt_python_variable_name(const struct nmt_python_objects *objects,
                               const struct nmt_variable *variable);
