/*
 * Giving a snapshot's frames their names, lines and inlined functions. That reads DWARF, and is the
 * slow part of making one. Any thread may do it, while the frames' resolver exists.
 */
#pragma once

#include "classify/rulebook.h"
#include "snapshot/snapshot.h"
#include "unwind/frames.h"

/* A copy of a frame and of what it needs of its module, as both may change meanwhile. */
struct nmt_unnamed_frame {
    struct nmt_frame frame;
    struct nmt_image *image; /* a reference, or NULL */
    uint64_t bias;
    uint32_t module_ref;
    /* Unless 0, the frame stands for its whole function, which begins at this address. */
    uint64_t function_address;
    /* Optional: what a snapshot has for it already. Without an image, that is kept. */
    const struct nmt_frame_info *stored;
};

/* A GArray of those. */
GArray *nmt_unnamed_frames_new(void);

/* A process whose stacks still index `frames`, and not frames of its own. */
struct nmt_unnamed {
    struct nmt_process_info *info;
    GArray *frames;
    const struct nmt_rulebook *rulebook; /* optional: for the user's wrappers */
    bool omits_warnings;                 /* as a living process's intervals do */
};

/* Returns its info, and frees the rest. */
struct nmt_process_info *nmt_naming_finish(struct nmt_unnamed process);
