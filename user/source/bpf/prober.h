/* Carrying out the core's requests for probes, on one worker at a time. */
#pragma once

#include "core/source.h"
#include "source/bpf/capture.h"
#include "source/planner.h"

struct nmt_prober;

/* With `everywhere`, each file is probed once, in every process on the host. `own_child` may be 0.
 */
struct nmt_prober *nmt_prober_new(struct nmt_capture *capture, struct nmt_plan_options options,
                                  bool everywhere, pid_t own_child);
void nmt_prober_free(struct nmt_prober *prober);

/* Those that the process's plans would be made with now. Any thread may ask. */
struct nmt_plan_options nmt_prober_options(struct nmt_prober *prober, pid_t pid);

void nmt_prober_serve(struct nmt_prober *prober, const struct nmt_probe_request *request,
                      struct nmt_probe_result *result);
