/* What a runtime knows that findings need. It is asked only about processes with its section. */
#pragma once

#include "diagnose/review.h"

/* All are required. */
struct nmt_adviser {
    /* Whether the frame is the user's own code in its language, and not the platform's. */
    bool (*is_application)(const struct nmt_process_info *process,
                           const struct nmt_frame_info *frame);
    /* A static name for a site whose stack would explain nothing, or NULL. */
    const char *(*name_site)(const struct nmt_site_info *site);
    void (*review)(const struct nmt_review *review);
};

/* NULL if the runtime has none, or is of a later release. */
const struct nmt_adviser *nmt_adviser_of(const char *runtime);
