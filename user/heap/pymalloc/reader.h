/* Reading pymalloc's pools, in CPython 3.8 and later. */
#pragma once

#include "heap/walk.h"

void nmt_pymalloc_read(struct nmt_walk *walk);
