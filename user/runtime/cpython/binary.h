/* Whether a binary is CPython, and which. Only symbols that it exports are needed. */
#pragma once

#include "binary/image.h"
#include "runtime/cpython/layout.h"

struct nmt_python_binary {
    char version[16];
    const char *obstacle; /* why it cannot be read, to follow "is"; or NULL, and the rest is set */
    struct nmt_python_layout layout;   /* `interpreters` is an address in the file */
    uint64_t runtime;                  /* that of _PyRuntime */
    struct nmt_symbol code_destructor; /* at 0 if it was not found */
};

/* NULL for any other binary. The image owns it. */
const struct nmt_python_binary *nmt_python_binary_of(struct nmt_image *image);
