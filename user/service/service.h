/* What runs beside a trace: the recording, snapshots on demand, the ctl socket and the HTTP port.
 */
#pragma once

#include "session/tracer.h"

struct nmt_service_options {
    const char *record_path; /* these may be NULL */
    const char *listen_address;
    const char *snapshot_directory;
    const char *final_snapshot_path; /* which someone else saves */
    uint64_t record_max_bytes;
    bool never_dumps;                 /* not even after an OOM kill */
    void (*say)(const char *message); /* from any thread */
};

struct nmt_service;

/* Comes before the trace, so that none is made in vain. Both options must outlive it. */
struct nmt_service *nmt_service_open(const struct nmt_service_options *options,
                                     const struct nmt_trace_options *trace, bool is_system,
                                     GError **error);

/* Once the trace has begun. */
void nmt_service_start(struct nmt_service *service);

/* After each step of the tracer. Returns false once a client has asked for a shutdown. */
bool nmt_service_tend(struct nmt_service *service, struct nmt_tracer *tracer);

void nmt_service_save_snapshot(struct nmt_service *service, struct nmt_tracer *tracer);

/* Ends the files; `tracer` has stopped, or is NULL. Returns whether all was written. */
bool nmt_service_finish(struct nmt_service *service, struct nmt_tracer *tracer);

/* After that. A client that asked for the shutdown waits until now. */
void nmt_service_free(struct nmt_service *service);
