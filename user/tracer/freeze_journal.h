/* From a journal to a snapshot's timeline. */
#pragma once

#include "tracer/journal.h"
#include "tracer/symbolise.h"

/* Into the symboliser's process: all that the journal holds, or only its last interval. */
void nmt_freeze_journal(const struct nmt_journal *journal, struct nmt_symboliser *symboliser,
                        bool only_last);
