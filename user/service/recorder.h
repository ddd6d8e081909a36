/* --record: decides what goes into the recording, and writes it on a thread of its own. */
#pragma once

#include "session/tracer.h"

struct nmt_recorder;

/* `max_bytes` caps the file; the one before it is kept as PATH.1. */
struct nmt_recorder *nmt_recorder_open(const char *path, uint64_t max_bytes, uint64_t interval,
                                       GError **error);

/* Returns false once, with the reason, when the recording has had to stop. */
bool nmt_recorder_tend(struct nmt_recorder *recorder, struct nmt_tracer *tracer, GError **error);

/* Records the end of `tracer`, which has stopped or is NULL, and frees the recorder. */
bool nmt_recorder_close(struct nmt_recorder *recorder, struct nmt_tracer *tracer, GError **error);
