/* What a runtime knows that findings need. It is asked only about processes with its section. */
#pragma once

#include "diagnose/cause.h"
#include "diagnose/review.h"

/* All are optional. */
struct nmt_adviser {
    /* Whether the frame is the user's own code in its language, and not the platform's. */
    bool (*is_application)(const struct nmt_process_info *process,
                           const struct nmt_frame_info *frame);
    /* A static name for a site whose stack would explain nothing, or NULL. */
    const char *(*name_site)(const struct nmt_site_info *site);
    void (*review)(const struct nmt_review *review);
    /* A new string to take the place of the usual advice, or NULL. */
    char *(*advise)(const struct nmt_cause *cause);
};

/* NULL if the runtime has none, or is of a later release. */
const struct nmt_adviser *nmt_adviser_of(const char *runtime);

static inline const struct nmt_adviser *nmt_adviser_at(const struct nmt_process_info *process,
                                                       guint section)
{
    static const struct nmt_adviser none;
    const struct nmt_adviser *adviser =
        nmt_adviser_of(g_array_index(process->sections, struct nmt_section_info, section).runtime);

    return adviser ? adviser : &none;
}
