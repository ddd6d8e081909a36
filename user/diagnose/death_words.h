/* The post-mortem of a process that the OOM killer ended. All return new strings. */
#pragma once

#include "diagnose/cause.h"

/* "260 MiB of it came in the last 1.3 s"; NULL if that is not known, or is next to nothing. */
char *nmt_death_gain(const struct nmt_cause *cause);
/* These two are for causes of kind live, which a dead process cannot be asked more about. */
char *nmt_death_describe(const struct nmt_cause *cause, const char *origin, const char *contents);
char *nmt_death_advise(const struct nmt_cause *cause);

/* NULL unless a process was killed. The first cause is then the victim's, if it has any. */
char *nmt_death_verdict(const struct nmt_snapshot *snapshot, const GArray *causes);
/* When it died, how large, and under which limit. */
char *nmt_death_circumstances(const struct nmt_process_info *process);
