/* Taking events off the BPF ring buffer, in order. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "records.h"

/* Returns false to leave the rest on the ring for now. `size` is that of the whole record. */
typedef bool nmt_event_handler(void *data, const struct nmt_event *event, size_t size);

struct nmt_ring_reader {
    nmt_event_handler *handle;
    bool (*exit_is_slow)(void *data, pid_t pid); /* optional; the ring is then spooled meanwhile */
    void *data;
};

struct nmt_ring;

/* `asleep` is the flag that tells BPF to wake us. */
struct nmt_ring *nmt_ring_open(int map, uint32_t *asleep, struct nmt_ring_reader reader,
                               GError **error);
void nmt_ring_free(struct nmt_ring *ring);

/* Passes events to the handler until the ring is empty, which it returns true for. */
bool nmt_ring_consume(struct nmt_ring *ring);

/*
 * Between these two, another thread empties the ring into memory, so that long work loses no
 * events; the next consume passes them on first. Not for use inside the handler.
 */
void nmt_ring_spool_begin(struct nmt_ring *ring);
void nmt_ring_spool_end(struct nmt_ring *ring);

/* Asks to be woken by the next urgent event, and returns the descriptor to poll; -1 if one waits.
 */
int nmt_ring_sleep(struct nmt_ring *ring);
