/* What a snapshot says of a JVM beyond its categories: its arenas, and what NMT cannot see. */
#pragma once

#include "account/ledger.h"
#include "core/process.h"
#include "snapshot/snapshot.h"

/* Also adds the warnings that say what could not be read. */
void nmt_jvm_freeze(struct nmt_process *process, const struct nmt_ledger *ledger,
                    struct nmt_process_info *info);
