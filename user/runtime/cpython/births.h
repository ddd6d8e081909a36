/*
 * Where to see objects being made. The compiler inlines pymalloc, and free lists bypass it, but
 * every new object passes the test of whether tracemalloc wants to hear of it.
 */
#pragma once

#include "binary/image.h"

/* As a runtime's `burst_points`. Each notes the object, or the start of its block. */
const GArray *nmt_python_birth_points(struct nmt_image *image);
