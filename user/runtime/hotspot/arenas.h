/*
 * Moving the bytes of a JVM's arena chunks to their owner's category; as in NMT, the count stays.
 * A new chunk is moved at once. Pooled chunks change hands without a call that could be probed
 * cheaply, so each reading looks at who holds them now.
 */
#pragma once

#include "runtime/hotspot/jvm.h"

void nmt_jvm_arenas_handle(struct nmt_process *process, const struct nmt_event *event);

/* Call once any block is counted. */
void nmt_jvm_arenas_note_block(struct nmt_process *process, const struct nmt_event *event,
                               const struct nmt_allocation *allocation);

void nmt_jvm_arenas_read(struct nmt_process *process);
