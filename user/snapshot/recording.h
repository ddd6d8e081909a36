/* Recordings: a header, then frames that each hold a snapshot and check themselves. */
#pragma once

#include "base/error.h"
#include "snapshot/snapshot.h"

#define NMT_RECORDING_VERSION 2
#define NMT_RECORDING_HEADER_BYTES 12
#define NMT_MAX_RECORDING_BYTES (UINT64_C(1) << 30)

enum nmt_frame_kind {
    NMT_FRAME_TABLES, /* every process, with its sites; only those that exited have a timeline */
    NMT_FRAME_TICK    /* one interval of those that changed, without tables */
};

struct nmt_recorded_frame {
    enum nmt_frame_kind kind;
    uint32_t timed_events;
    int64_t started; /* of its trace; a file holds several if the tracer was restarted */
    uint64_t elapsed;
    const uint8_t *bytes; /* of the encoded snapshot */
    size_t size;
};

void nmt_recording_header(uint8_t header[NMT_RECORDING_HEADER_BYTES]);
bool nmt_recording_has_magic(const uint8_t *bytes, size_t size);

/* Errors read on from the file's name, as in storage.h. */
bool nmt_recording_check_header(const uint8_t *bytes, size_t size, GError **error);

GBytes *nmt_recording_frame(const struct nmt_snapshot *snapshot, enum nmt_frame_kind kind,
                            GError **error);

/* The sound frames, which borrow `bytes`. `damaged` counts the stretches between or after them. */
GArray *nmt_recording_frames(const uint8_t *bytes, size_t size, unsigned *damaged, GError **error);
