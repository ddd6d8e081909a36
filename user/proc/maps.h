/* The kernel's list of a process's mappings, from maps or smaps. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/vmas.h"

/* A GArray of struct nmt_vma, sorted and disjoint, without [vsyscall], which VmSize leaves out. */
GArray *nmt_maps_parse(FILE *stream);

/* `name` is "maps" or "smaps". Fails if the process has no memory left. */
GArray *nmt_maps_read(int view, const char *name, GError **error);
