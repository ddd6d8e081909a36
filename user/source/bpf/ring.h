/* Taking events off the BPF ring buffer, in order. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "core/source.h"

struct nmt_ring;

/* `asleep` is the flag that tells BPF to wake us. */
struct nmt_ring *nmt_ring_open(int map, uint32_t *asleep, GError **error);
void nmt_ring_free(struct nmt_ring *ring);

/* Passes events to the handler until the ring is empty, which it returns true for. */
bool nmt_ring_consume(struct nmt_ring *ring, nmt_event_handler *handler, void *data);

/*
 * Between these two, another thread empties the ring into memory, so that long work loses no
 * events; the next consume passes them on first. Not for use inside the handler.
 */
void nmt_ring_spool_begin(struct nmt_ring *ring);
void nmt_ring_spool_end(struct nmt_ring *ring);

/*
 * Asks to be woken by the next urgent event, consumes what came before, and returns the descriptor
 * to poll; or -1 if events still wait.
 */
int nmt_ring_sleep(struct nmt_ring *ring, nmt_event_handler *handler, void *data);
