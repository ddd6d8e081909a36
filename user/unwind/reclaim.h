/*
 * Freeing the frames that no stack keeps, and closing the modules that no process has loaded.
 * Pointers to those become invalid, and their frame ids are used again.
 */
#pragma once

#include "unwind/frames.h"

/* Whether there are enough such frames to be worth the work of finding them again. */
bool nmt_reclaim_frames_is_due(const struct nmt_frames *frames);
void nmt_reclaim_frames(struct nmt_frames *frames);

/*
 * Call it for each change to a code map; now and then it does its work. A module
 * with kept frames stays, with their names and lines but without its file. `spared` may be NULL.
 */
void nmt_reclaim_modules(struct nmt_frames *frames, const struct nmt_module *spared);
