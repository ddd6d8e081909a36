/* Snapshots that are saved while tracing goes on: when asked by a signal, or on an alarm. */
#pragma once

#include "session/tracer.h"

struct nmt_dumps;

/* `say` is called on another thread. */
struct nmt_dumps *nmt_dumps_new(const char *directory, void (*say)(const char *message));
/* Waits for those that are being written. Returns whether all were. */
bool nmt_dumps_free(struct nmt_dumps *dumps);

/* Of `pid`, or of all for 0. `reason` is a static word for the file's name. */
void nmt_dumps_save(struct nmt_dumps *dumps, struct nmt_tracer *tracer, pid_t pid,
                    const char *reason);
