/*
 * A dead process cannot be read again. Its RSS is that at its death, but the resident bytes of its
 * rows and sites are from the last reading of /proc, and may no longer add up to it.
 */
#pragma once

#include "snapshot/snapshot.h"

/* What RSS gained between that reading and its death. */
uint64_t nmt_process_unread_growth(const struct nmt_process_info *process);

/* Whether that reading is more than 2% from the RSS at death, and so too old to argue from. */
bool nmt_process_is_stale(const struct nmt_process_info *process);

/* A new sentence that says so, or NULL if it is not. */
char *nmt_process_stale_notice(const struct nmt_process_info *process);
