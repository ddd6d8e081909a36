/* The loaded BPF programs, their kernel hooks and their ring. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "records.h"
#include "source/bpf/holds.h"
#include "source/bpf/links.h"
#include "source/bpf/ring.h"
#include "unwind/memo.h"

struct nmt_capture_options {
    uint32_t ring_bytes; /* a power of two */
    uint32_t stack_bytes;
    bool kernel_mappings;
    bool avoids_tracepoints; /* rather than use them for mappings, do without */
    bool bursts;
    bool faults; /* load what nmt_capture_sample_faults needs */
    bool follow;
    bool holds_children; /* of our own child, as they are forked */
    enum nmt_other_execs other_execs;
    bool memo;
    bool perf_uprobes; /* also where uprobe-multi would work */
};

struct nmt_capture;

struct nmt_capture *nmt_capture_new(const struct nmt_capture_options *options, GError **error);
void nmt_capture_free(struct nmt_capture *capture);

/* "fexit", "tracepoints", or NULL if mappings are not seen in the kernel. */
const char *nmt_capture_mapping_hooks(const struct nmt_capture *capture);

/* A `held` process is our own child: it is ignored until it execs, and may then be stopped. */
bool nmt_capture_add_process(struct nmt_capture *capture, pid_t pid, bool held, GError **error);
/* After its exit event. */
void nmt_capture_remove_process(struct nmt_capture *capture, pid_t pid);
/* For one that lives on, or whose exit went unseen. */
void nmt_capture_drop_process(struct nmt_capture *capture, pid_t pid);
uint64_t nmt_capture_lost_events(const struct nmt_capture *capture, pid_t pid);
/* Calls that the kernel did not run our hooks for; they may have been any process's. */
uint64_t nmt_capture_missed_hooks(const struct nmt_capture *capture);
uint32_t nmt_capture_untraced_children(const struct nmt_capture *capture);
/* A new GArray of pid_t. */
GArray *nmt_capture_processes(const struct nmt_capture *capture);
struct nmt_holds nmt_capture_holds(const struct nmt_capture *capture);
/* Whether any uprobe was ever attached. */
bool nmt_capture_has_probed(const struct nmt_capture *capture);

/* Whether return probes could kill it as it is now; NMT_EVENT_RETURNS_UNSAFE tells of a change. */
bool nmt_capture_returns_are_unsafe(const struct nmt_capture *capture, pid_t pid);

bool nmt_capture_sample_faults(struct nmt_capture *capture, GError **error);
void nmt_capture_stop_heap(struct nmt_capture *capture);
void nmt_capture_resume_heap(struct nmt_capture *capture);
volatile struct nmt_burst_state *nmt_capture_burst_state(const struct nmt_capture *capture);
/* No events begin after this, although some may still be under way. */
void nmt_capture_stop(struct nmt_capture *capture);
/* The same, and all uprobes start to go. Any thread may call it. */
void nmt_capture_cut(struct nmt_capture *capture);
/* Returns once they are gone. */
void nmt_capture_remove_probes(struct nmt_capture *capture);

struct nmt_ring *nmt_capture_ring(const struct nmt_capture *capture);
struct nmt_memo_store nmt_capture_memo_store(struct nmt_capture *capture);

/* For uprobes.c. The multi programs are NULL where uprobe-multi is not used. */
struct nmt_uprobe_programs {
    struct bpf_program *perf[2]; /* entry, return */
    struct bpf_program *multi[2];
    struct nmt_links *links;
    int probed_files; /* the map */
};

struct nmt_uprobe_programs nmt_capture_uprobe_programs(const struct nmt_capture *capture);
