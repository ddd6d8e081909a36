/*
 * The tables of one traced program, from its start or the attach until it exits or execs.
 */
#pragma once

#include "account/account.h"
#include "account/shares.h"
#include "core/handle.h"
#include "core/journal.h"
#include "core/reading.h"
#include "core/released.h"
#include "core/resolver.h"
#include "core/samples.h"
#include "core/survey.h"

struct nmt_thread {
    uint32_t row;
    struct nmt_matches matches;
    /* The file that its next mmap event maps. */
    char *path;
    uint64_t inode;
};

/* Code that the last event mapped. The process's next event must wait until it has been opened. */
struct nmt_unopened_code {
    struct nmt_vma file; /* if it has a path, which is a GRefString */
    struct nmt_matches thread;
    bool needs_maps; /* the event did not say what the code is */
};

struct nmt_sharing_figures {
    uint64_t time; /* 0 if there are none */
    uint64_t anonymous;
    uint64_t copied;
};

struct nmt_process {
    struct nmt_context *context;
    pid_t pid;
    uint64_t program;          /* tells these tables from all others of the trace */
    struct nmt_handle *handle; /* NULL in some tests */
    char *comm;
    char *cmdline;

    struct nmt_account *account;
    struct nmt_journal *journal;
    struct nmt_resolver *resolver;
    GArray *runtimes; /* struct nmt_loaded_runtime */
    GArray *code;
    GHashTable *threads;   /* struct nmt_thread, by tid */
    GPtrArray *new_images; /* mapped, and not yet looked at for allocators */
    GPtrArray *allocators; /* static names of those that are probed */
    struct nmt_unopened_code unopened;
    bool has_malloc;
    unsigned unread_modules; /* for want of descriptors; any of them may have an allocator */
    bool predates_trace;
    bool sought_moved_text; /* in /proc, which is needed once: later moves leave a known module */

    struct nmt_reading *reading; /* the last one, or NULL */
    GArray *changed;             /* ranges that events have changed while a reading is under way */
    GArray *resident_at_start;   /* uint64_t by category, if it predates the trace */
    GArray *resident_before;     /* pages that were in before faults were sampled */
    GArray *given_back;          /* those of them that have gone since */
    GArray *shares;              /* account/shares.h, as a runtime last gave them; or NULL */
    struct nmt_released *released;
    struct nmt_census *census;   /* for the next snapshot; or NULL */
    GError *census_error;        /* why there is none, if one was tried */
    struct nmt_samples *samples; /* these two only where they are measured */
    struct nmt_survey *survey;
    unsigned censuses_dropped; /* in a row, by the survey */
    uint32_t tuned_allocators; /* as the first reading had them */

    bool is_forked; /* during the trace */
    struct nmt_sharing_figures first_figures;
    GHashTable *writers; /* sites, by the sampled pages that they wrote to; or NULL */

    GPtrArray *warnings;
    bool quiet; /* warnings go only into the report */
    bool inexact;
    uint64_t lost_events;
    uint64_t lost_stacks;
    uint64_t began;
    uint64_t exited_at; /* 0 while it lives */
    uint64_t final_rss; /* in bytes, from the kernel at its death; 0 if unknown */
    bool oom_killed;
};

/* Takes its own reference to `handle`. */
struct nmt_process *nmt_process_new(struct nmt_context *context, pid_t pid,
                                    struct nmt_handle *handle, uint64_t now);
/* The child of a fork, with a copy of the parent's tables. */
struct nmt_process *nmt_process_fork(const struct nmt_process *parent, pid_t pid,
                                     struct nmt_handle *handle, uint64_t now);
void nmt_process_free(struct nmt_process *process);

/* Makes its entry if it is new. */
struct nmt_thread *nmt_process_thread(struct nmt_process *process, uint32_t tid);
/* The id of the event's stack, which is counted if it was lost. */
uint32_t nmt_process_stack(struct nmt_process *process, const struct nmt_event *event, size_t size);

/* Takes over those that are neither NULL nor empty. */
void nmt_process_take_names(struct nmt_process *process, char **comm, char **cmdline);

/* Takes over both, either of which may be NULL. A survey keeps its last census until the next. */
void nmt_process_set_census(struct nmt_process *process, struct nmt_census *census, GError *error);

/* Takes them over. */
void nmt_process_set_shares(struct nmt_process *process, GArray *shares);

/* Says it once, however often it happens. */
void nmt_process_warn(struct nmt_process *process, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A new descriptor of its memory, or -1. */
int nmt_process_open_memory(const struct nmt_process *process);
