/* Taking a reading through /proc. */
#pragma once

#include "core/reading.h"
#include "proc/proc.h"

/* `parts` names the costly ones to include. Fails if the process exits or execs meanwhile. */
struct nmt_reading *nmt_reading_take(const struct nmt_proc *proc, unsigned parts, GError **error);

/* Whether the address space that a descriptor of its maps file is tied to is still there. */
bool nmt_reading_is_current(int maps);
