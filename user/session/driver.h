/* The one loop that steps a tracer, for the command line, `top` and the C API. */
#pragma once

#include "session/tracer.h"

struct nmt_driver_client {
    /* Optional. On the loop's thread, between steps. Returns false to end the trace. */
    bool (*tend)(void *data, struct nmt_tracer *tracer);
    void *data;
};

/* On the caller's thread, until the trace ends; then stops it. `fd` being readable cuts a step. */
void nmt_driver_run(struct nmt_tracer *tracer, struct nmt_driver_client client, int fd);

/* The same loop on a thread of its own, where the client is also tended after the end. */
struct nmt_driver;

/* Takes over the tracer, also if it fails. */
struct nmt_driver *nmt_driver_start(struct nmt_tracer *tracer, struct nmt_driver_client client,
                                    GError **error);
/* Returns once every probe is gone. */
void nmt_driver_free(struct nmt_driver *driver);

/* For any other thread: waits for the end of a step, and has the tracer until it unlocks. */
struct nmt_tracer *nmt_driver_lock(struct nmt_driver *driver);
void nmt_driver_unlock(struct nmt_driver *driver);
