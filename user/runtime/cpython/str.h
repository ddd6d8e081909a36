/* The text of a str object, from a copy of its bytes. */
#pragma once

#include <stddef.h>

#include "runtime/cpython/layout.h"

/* How many bytes the whole object has, by its header; 0 if that is not a compact str's. */
size_t nmt_python_str_bytes(const struct nmt_python_layout *layout, const void *object,
                            size_t size);

/* A new UTF-8 string, or NULL if the bytes are not a whole compact str. */
char *nmt_python_str_text(const struct nmt_python_layout *layout, const void *object, size_t size);

/* Whether its characters follow its header and are their own UTF-8, so that it has no buffer. */
bool nmt_python_str_is_ascii(const void *object);
