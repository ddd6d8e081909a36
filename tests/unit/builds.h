/* tests/workloads/builds.c, compiled into the scratch directory in any way. */
#pragma once

#include "machine_code.h"

/* Runs a shell command there, which must succeed. */
const char *in_scratch(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Makes DIRECTORY/shop from first.o and second.o, and returns its path. */
const char *build_shop(const char *directory, const char *compiler_and_flags);

/* As "helper:53 < caller:66", for the first call of calloc. "" if there are no lines. */
const char *leak_in(struct nmt_image *image, const char *unstripped);
const char *known_leak(void);
