/* Which program a process ran. Snapshots do not store it, so it is inferred from the memory map. */
#pragma once

#include "snapshot/snapshot.h"

/* A new sentence if the two ran different programs, and NULL otherwise. */
char *nmt_program_mismatch(const struct nmt_process_info *old, const struct nmt_process_info *new);
