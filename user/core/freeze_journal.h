/* From a journal to a snapshot's timeline. */
#pragma once

#include "core/journal.h"
#include "core/symbolise.h"

/* Into the symboliser's process: all that the journal holds, or only its last interval. */
void nmt_freeze_journal(const struct nmt_journal *journal, struct nmt_symboliser *symboliser,
                        bool only_last);
