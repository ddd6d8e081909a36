/* Comparing a forked process's pages with its parent's. */
#pragma once

#include "base/inheritance.h"

/* `vmas` come from smaps, and `resident` is a sealed span set. */
struct nmt_inheritance nmt_inheritance_read(int view, const GArray *vmas, const GArray *resident);
