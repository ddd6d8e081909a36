/*
 * A function that frees nearly all its blocks at once may still leak the rest, on an error path.
 * Those samples stand out: they outlast their burst, and by far the life of the site's others.
 */
#pragma once

#include <glib.h>

#include "account/blocks.h"

/* Added to such a sample's site, so that it is judged apart from the others. */
#define NMT_SAMPLE_LINGERS (UINT32_C(1) << 31)

struct nmt_lingerers;

struct nmt_lingerers *nmt_lingerers_new(void);
void nmt_lingerers_free(struct nmt_lingerers *lingerers);

/* Before each event. After a silence it marks, in `samples` if any, what the last burst has left.
 */
void nmt_lingerers_advance(struct nmt_lingerers *lingerers, struct nmt_blocks *samples,
                           uint64_t time);
void nmt_lingerers_note_birth(struct nmt_lingerers *lingerers, const struct nmt_block *sample);
void nmt_lingerers_note_free(struct nmt_lingerers *lingerers, const struct nmt_block *sample);
