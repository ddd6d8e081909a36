#pragma once

#include "heap/walk.h"

void nmt_glibc_read(struct nmt_walk *walk);
