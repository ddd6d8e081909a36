/* The source seam: where events come from, and what places the probes that make them. */
#pragma once

#include "core/handle.h"
#include "core/plan.h"

/* Returns false to leave the rest for the next poll. `size` is that of the whole record. */
typedef bool nmt_event_handler(void *data, const struct nmt_event *event, size_t size);

enum nmt_probe_task {
    NMT_TASK_ATTACH,          /* to a running process, whose images all are new */
    NMT_TASK_EVENT,           /* what the event calls for, and then the images */
    NMT_TASK_UPDATE,          /* only the images */
    NMT_TASK_STOP_ALLOCATORS, /* these two in every process */
    NMT_TASK_STOP_MAPPINGS,
    NMT_TASK_END /* the process is no longer traced */
};

struct nmt_probe_request {
    enum nmt_probe_task task;
    struct nmt_event event;    /* if it held the process, that goes on once the rest is done */
    pid_t pid;                 /* for a fork, the child's */
    uint64_t program;          /* to know its reports by */
    struct nmt_handle *handle; /* NULL if the process is not traced */
    GPtrArray *new_images;
    GPtrArray *unmapped; /* images whose probes can go */
    bool ignores_signal_stacks;
};

/* The probes of one binary in one process. */
struct nmt_placed_probes {
    struct nmt_image *image;
    const struct nmt_plan *plan; /* the image's */
    uint64_t live_since;
    pid_t thread; /* that they are tied to, or 0 */
    bool is_new;  /* placed for one of the request's new images */
};

struct nmt_probe_report {
    pid_t pid;
    uint64_t program;
    GArray *placed;        /* struct nmt_placed_probes: all that it has now */
    GPtrArray *new_plans;  /* one for each of the request's new images */
    GArray *replans;       /* struct nmt_placed_probes: plans that have taken the place of others */
    GPtrArray *failures;   /* warnings of what is not traced */
    bool was_held;         /* since the event, until its probes were live */
    uint64_t inherited_at; /* when it got its parent's probes, or 0 */
    uint64_t moved_at;     /* when they had left the thread that exited, or 0 */
};

struct nmt_probe_result {
    GPtrArray *reports; /* one for each process that was concerned */
    char *warning;      /* for the whole trace, or NULL */
    GError *error;      /* the first probe that the kernel refused */
};

/* The first member of a source's own struct. */
struct nmt_source {
    /* Passes on the events that wait, in order. Returns whether it came to their end. */
    bool (*poll)(struct nmt_source *source, nmt_event_handler *handler, void *data);
    /* Our own child is ignored until it execs, and may then be held. Forks need no call. */
    bool (*track)(struct nmt_source *source, pid_t pid, bool own_child, GError **error);
    /* After an exit event, which `has_exited` says, the pid may already be another's. */
    void (*untrack)(struct nmt_source *source, pid_t pid, bool has_exited);
    /* Never blocks or fails. `before` is the handle from before an exec, or NULL. */
    struct nmt_handle *(*open)(struct nmt_source *source, pid_t pid,
                               const struct nmt_handle *before);
    uint64_t (*lost_events)(const struct nmt_source *source, pid_t pid);
    /* Whether the end of the trace may have begun to remove probes by that time. */
    bool (*had_ended)(const struct nmt_source *source, uint64_t time);
    /* On a worker, one request at a time. */
    void (*probe)(struct nmt_source *source, const struct nmt_probe_request *request,
                  struct nmt_probe_result *result);
};

/* Adds an empty report to the result, which owns it. */
struct nmt_probe_report *nmt_probe_result_add(struct nmt_probe_result *result, pid_t pid,
                                              uint64_t program);
void nmt_probe_result_clear(struct nmt_probe_result *result);

/* A GArray of struct nmt_placed_probes that owns a reference to each image. */
GArray *nmt_placed_probes_new(void);

static inline const struct nmt_placed_probes *nmt_placed_at(const GArray *placed, guint index)
{
    return &g_array_index(placed, struct nmt_placed_probes, index);
}
