/* Reading the heap of musl 1.2.1 and later. */
#pragma once

#include "heap/walk.h"

void nmt_musl_read(struct nmt_walk *walk);
