/* A cause in a sentence, with its evidence and what to do about it. */
#pragma once

#include "base/units.h"
#include "diagnose/cause.h"

/* Sets `text`, `evidence` and `advice` from the rest. */
void nmt_cause_put_in_words(struct nmt_cause *cause, const struct nmt_snapshot *snapshot);

/* "1.0 MiB a second", or for a slow one "1.7 MiB an hour". */
struct nmt_label nmt_rate_label(int64_t bytes_per_second);

/* A new string: "310005 x Session", or NULL if nothing is known of its blocks. */
char *nmt_cause_contents(const struct nmt_cause *cause);

/* A new string: its functions, as the subject of its sentence. NULL if it has none. */
char *nmt_cause_origin(const struct nmt_cause *cause);
