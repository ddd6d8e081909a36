/* The source of a real trace: BPF's events and probes, /proc for the rest, and the safeguards. */
#pragma once

#include "core/context.h"
#include "source/bpf/bursts.h"
#include "source/bpf/cutoff.h"
#include "source/bpf/guard.h"
#include "source/bpf/prober.h"
#include "source/procfs/images.h"

struct nmt_live_source {
    struct nmt_source source;
    struct nmt_capture *capture;
    struct nmt_guard *guard;
    struct nmt_cutoff *cutoff;
    struct nmt_prober *prober;
    struct nmt_bursts *bursts; /* NULL but at level sampled */
    struct nmt_images *images;
};

/* `first` is the process that the trace begins with, or NULL for a system. */
struct nmt_live_source *nmt_live_source_new(const struct nmt_context *context,
                                            const struct nmt_proc *first, bool own_child,
                                            GError **error);
/* Returns once every probe is gone. No job may be probing. */
void nmt_live_source_free(struct nmt_live_source *live);

/* A handle on a process that is open already. */
struct nmt_handle *nmt_live_source_handle(struct nmt_live_source *live, struct nmt_proc *proc);

/* A process that we could stop and never continue is never held. Returns false if that is so. */
bool nmt_live_source_may_hold(struct nmt_live_source *live, pid_t pid, bool is_system);
