/*
 * libnmtrace: the memory tables of a running process, or of a snapshot. docs/api.md is the guide.
 *
 * A call that returns int gives 0, or a negative errno value with its outputs untouched. If it
 * takes an `error`, which may be NULL, that gets a message. No call prints or exits.
 *
 * A struct that starts with `size` may grow in later versions: declare it with NMTRACE_INIT.
 * Sizes are bytes and durations nanoseconds. Strings are valid UTF-8, but come from the target and
 * may hold control characters.
 */
#ifndef NMTRACE_H
#define NMTRACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Declares a zeroed `struct type` whose size is set. */
#define NMTRACE_INIT(type, name)                                                                   \
    struct type name;                                                                              \
    __builtin_memset(&(name), 0, sizeof(name));                                                    \
    (name).size = sizeof(name)

struct nmtrace_rules;
struct nmtrace_tracer;
struct nmtrace_snapshot; /* never changes, so threads may share it */
struct nmtrace_diff;

struct nmtrace_error {
    char message[1024];
};

/* As a mask, what a call should gather. In a view, what is there; the rest is zero. */
enum nmtrace_part {
    /* The costly parts. Totals and categories always come. */
    NMTRACE_RESIDENCY = 1 << 0,
    NMTRACE_THREAD_STACKS = 1 << 1, /* and the thread count */
    NMTRACE_SITES = 1 << 2,
    NMTRACE_TIMELINE = 1 << 3, /* for saving and writing; a view does not show it */
    NMTRACE_ALL = (1 << 4) - 1,

    /* A census of the heap, which takes seconds and so is not part of NMTRACE_ALL. */
    NMTRACE_HEAP = 1 << 4,

    /* Only in a mask: use the tracer's last reading of /proc, and do not wait for a new one. */
    NMTRACE_LAST_READING = 1 << 8,
    /* Only in a mask: NMTRACE_HEAP, with samples of the target's own text. */
    NMTRACE_PEEK = 1 << 9,

    /* Only in a view. */
    NMTRACE_MALLOC = 1 << 16, /* the allocator was probed */
    NMTRACE_OLD = 1 << 17,    /* it shows a diff, so the members named old_ are filled */
    NMTRACE_LOST = 1 << 18    /* its census could tell which blocks are lost */
};

enum nmtrace_level {
    NMTRACE_LEVEL_DEFAULT, /* detail for a process, pages for the system */
    NMTRACE_LEVEL_DETAIL,
    NMTRACE_LEVEL_SUMMARY,
    NMTRACE_LEVEL_PAGES,
    NMTRACE_LEVEL_INSPECT, /* only in a view */
    NMTRACE_LEVEL_SAMPLED
};

enum nmtrace_site_kind {
    NMTRACE_SITE_MALLOC,
    NMTRACE_SITE_MMAP,
    NMTRACE_SITE_FAULT,
    NMTRACE_SITE_OBJECTS, /* in a runtime's collected heap; see inferred_bytes */
    NMTRACE_SITE_TASKS    /* goroutines' stacks; the last frame started them */
};

enum nmtrace_trend {
    NMTRACE_TREND_GROWING,
    NMTRACE_TREND_FILLED,
    NMTRACE_TREND_CHURN
};

/* Named as in the JSON report. Other structs embed it, so it will never change. */
struct nmtrace_usage {
    uint64_t reserved; /* malloc.bytes + mmap.reserved */
    uint64_t committed;
    uint64_t resident;
    struct {
        uint64_t bytes;
        uint64_t count;
        uint64_t peak_bytes;
        uint64_t peak_count; /* the count when the bytes peaked */
        uint64_t allocations;
        uint64_t allocated_bytes;
    } malloc;
    struct {
        uint64_t reserved; /* net of the malloc blocks that lie in the mappings */
        uint64_t committed;
        uint64_t peak_committed;
    } mmap;
};

struct nmtrace_category {
    const char *name;
    struct nmtrace_usage usage;
    struct nmtrace_usage old_usage;
};

/* One process at one moment. What it points to lasts until nmtrace_view_release. */
struct nmtrace_view {
    size_t size;
    struct nmtrace_view_storage *storage; /* private */
    uint32_t present;                     /* enum nmtrace_part */
    uint32_t level;                       /* enum nmtrace_level */
    pid_t pid;
    bool exact; /* no allocation or mapping event was lost */
    bool exited;
    bool oom_killed;
    const char *comm;
    const char *cmdline;
    int64_t time;         /* microseconds since the epoch */
    uint64_t duration;    /* of the trace */
    uint64_t began;       /* of these tables, into the trace; with the pid, an identity */
    uint64_t reading_age; /* of the resident and thread figures */
    uint64_t lost_events;
    uint64_t lost_stacks;
    uint64_t grown; /* allocated since the trace began and still live; at level pages, touched */
    struct nmtrace_usage total;
    struct nmtrace_usage old_total;
    uint64_t thread_count;
    struct {
        uint64_t reserved;
        uint64_t committed;
        uint64_t resident;
    } thread_stacks;
    size_t category_count;
    const struct nmtrace_category *const *categories;
    size_t warning_count;
    const char *const *warnings;
    size_t site_count;
};

/* A stack under one category. It borrows from its view. */
struct nmtrace_site {
    size_t size;
    const void *source[2]; /* private */
    const char *category;
    uint32_t kind;  /* enum nmtrace_site_kind */
    uint32_t trend; /* enum nmtrace_trend */
    int64_t growth; /* bytes a second */
    struct nmtrace_usage usage;
    struct nmtrace_usage old_usage;
    uint64_t resident_error; /* of a fault site, which is sampled: two standard errors */
    bool truncated;          /* the stack went on beyond its last frame */
    size_t frame_count;
    size_t own_depth;        /* the frame that names it: the user's own function */
    uint64_t inferred_bytes; /* given to it by a census, and in no figure of `usage` */
};

/* One of a site's members in JSON, other than its usage and frames. Later releases add more. */
struct nmtrace_field {
    size_t size;
    const char *name; /* such as "origin" or "age.oldest" */
    const char *text; /* NULL for a number */
    int64_t number;   /* a time is in nanoseconds */
};

/* What is unknown is NULL or 0. */
struct nmtrace_frame {
    size_t size;
    uint64_t address;
    const char *function;
    const char *module;
    const char *file;
    uint32_t line;
    bool inlined; /* into the next frame, whose address it shares */
    /* Into the function, or if that is unknown into the module. As an int64_t it is negative in a
     * cold part that lies before its function. */
    uint64_t offset;
};

/* One allocator's heap, as read from outside. It borrows from its view. */
struct nmtrace_allocator {
    size_t size;
    const char *name;
    const char *state; /* only "read" and "changing" have the figures */
    uint64_t in_use;
    uint64_t blocks; /* 0 if they were not counted */
    uint64_t free_resident;
};

/* The live blocks of one type under one holder. It borrows from its view. */
struct nmtrace_group {
    size_t size;
    const char *type;
    const char *holder; /* NULL if they are lost, or if the census gave up holders */
    const char *sample; /* NULL unless it was asked for */
    bool lost;
    uint64_t bytes;
    uint64_t count;
    uint64_t old_bytes;
    uint64_t old_count;
};

/* What a person would fix, with the members of the JSON report. It borrows from its view. */
struct nmtrace_cause {
    size_t size;
    const char *kind;
    const char *basis; /* NULL if it has no function */
    uint64_t bytes;
    int64_t growth; /* bytes a second */
    bool has_growth;
    bool growing;
    uint32_t line;
    const char *function; /* these five may be NULL */
    const char *file;
    const char *type;
    const char *holder;
    const char *evidence;
    const char *text;
    const char *advice;
};

/* Zero means the default, which is that of the command line. */
struct nmtrace_options {
    size_t size;
    const struct nmtrace_rules *rules; /* may be freed once the call returns */
    uint32_t level;                    /* enum nmtrace_level */
    uint32_t depth;                    /* frames kept, at most 256 */
    uint32_t flags;                    /* enum nmtrace_flag */
    uint32_t max_overhead; /* percent of a core: level sampled's, or else the most before it drops
                              to level pages */
    /* For nmtrace_attach_system: lists with commas, as --comm, --cgroup and --uid take. */
    const char *comms;
    const char *cgroups;
    const char *users;
};

enum nmtrace_flag {
    NMTRACE_FOLLOW = 1 << 0,         /* trace children too */
    NMTRACE_FRAME_POINTERS = 1 << 1, /* unwind by frame pointers */
    /* For nmtrace_inspect and nmtrace_inspect_core: as NMTRACE_HEAP and NMTRACE_PEEK. */
    NMTRACE_WITH_HEAP = 1 << 2,
    NMTRACE_WITH_PEEK = 1 << 3
};

struct nmtrace_report_options {
    size_t size;
    const char *format; /* as --format takes; text by default */
    uint64_t scale;     /* 1, 1024 (the default), 1 << 20 or 1 << 30 */
    uint64_t detail;    /* not 0 adds the memory map and the sites to text */
};

/* Every function whose name ends in _free takes NULL. So does every `options` parameter. */

int nmtrace_rules_load(const char *path, struct nmtrace_rules **rules, struct nmtrace_error *error);
void nmtrace_rules_free(struct nmtrace_rules *rules);

/*
 * Start a trace, which needs root, and return once its probes are live. It runs on threads of its
 * own that take no signals. Any thread may query it, also after the target has exited.
 */
int nmtrace_attach(pid_t pid, const struct nmtrace_options *options, struct nmtrace_tracer **tracer,
                   struct nmtrace_error *error);
int nmtrace_attach_system(const struct nmtrace_options *options, struct nmtrace_tracer **tracer,
                          struct nmtrace_error *error);
/* Returns once every probe is gone. Views, snapshots and diffs outlive their tracer. */
void nmtrace_tracer_free(struct nmtrace_tracer *tracer);

/*
 * One consistent moment; no event is lost meanwhile. `parts` is a mask. A pid that is not traced
 * gives -ESRCH. For a view, pid 0 means the one given to nmtrace_attach; otherwise it means all.
 */
int nmtrace_query(struct nmtrace_tracer *tracer, pid_t pid, uint32_t parts,
                  struct nmtrace_view *view);
int nmtrace_tracer_snapshot(struct nmtrace_tracer *tracer, pid_t pid, uint32_t parts,
                            struct nmtrace_snapshot **snapshot);
/* The changes since the last nmtrace_tracer_baseline; -ENOENT before the first. */
int nmtrace_tracer_diff(struct nmtrace_tracer *tracer, pid_t pid, uint32_t parts,
                        struct nmtrace_diff **diff);
int nmtrace_tracer_baseline(struct nmtrace_tracer *tracer);

/* The ledger at once, with no probes. Needs only the right to read the process. */
int nmtrace_inspect(pid_t pid, const struct nmtrace_options *options,
                    struct nmtrace_snapshot **snapshot, struct nmtrace_error *error);
int nmtrace_inspect_core(const char *path, const struct nmtrace_options *options,
                         struct nmtrace_snapshot **snapshot, struct nmtrace_error *error);
/* A recording is read as it stood at its end, or at a `moment` written as for --at. */
int nmtrace_snapshot_load(const char *path, struct nmtrace_snapshot **snapshot,
                          struct nmtrace_error *error);
int nmtrace_snapshot_load_at(const char *path, const char *moment,
                             struct nmtrace_snapshot **snapshot, struct nmtrace_error *error);
void nmtrace_snapshot_free(struct nmtrace_snapshot *snapshot);
/* These two refuse a snapshot taken without NMTRACE_SITES, which would pass for one with none. */
int nmtrace_snapshot_save(const struct nmtrace_snapshot *snapshot, const char *path,
                          struct nmtrace_error *error);
int nmtrace_snapshot_write(const struct nmtrace_snapshot *snapshot,
                           const struct nmtrace_report_options *options, int fd,
                           struct nmtrace_error *error);
size_t nmtrace_snapshot_process_count(const struct nmtrace_snapshot *snapshot);
/* Here and below, an index past the end gives -ERANGE. */
int nmtrace_snapshot_view(const struct nmtrace_snapshot *snapshot, size_t index,
                          struct nmtrace_view *view);

/* Has the parts that both snapshots have. They may be freed before it. */
int nmtrace_diff_new(const struct nmtrace_snapshot *before, const struct nmtrace_snapshot *after,
                     struct nmtrace_diff **diff);
void nmtrace_diff_free(struct nmtrace_diff *diff);
int nmtrace_diff_write(const struct nmtrace_diff *diff,
                       const struct nmtrace_report_options *options, int fd,
                       struct nmtrace_error *error);
size_t nmtrace_diff_process_count(const struct nmtrace_diff *diff);
/* Its sites are those that changed. A row that one side lacks is zero there. */
int nmtrace_diff_view(const struct nmtrace_diff *diff, size_t index, struct nmtrace_view *view);

/* Leaves the view empty and ready to be filled again. Harmless on an empty one. */
void nmtrace_view_release(struct nmtrace_view *view);
/* Malloc sites come first, then fault, then mmap; each by size, or in a diff by growth. */
int nmtrace_view_site(const struct nmtrace_view *view, size_t index, struct nmtrace_site *site);
/* Frame 0 is the allocator's caller. */
int nmtrace_site_frame(const struct nmtrace_site *site, size_t depth, struct nmtrace_frame *frame);
/* Those that the site has, in no promised order. */
int nmtrace_site_field(const struct nmtrace_site *site, size_t index, struct nmtrace_field *field);
/* The largest come first. */
int nmtrace_view_allocator(const struct nmtrace_view *view, size_t index,
                           struct nmtrace_allocator *allocator);
/* With NMTRACE_HEAP: the largest first; in a diff those that changed, by growth. */
int nmtrace_view_group(const struct nmtrace_view *view, size_t index, struct nmtrace_group *group);
/* In rank order. They are as good as the view's parts: ask for NMTRACE_ALL. A diff has none. */
int nmtrace_view_cause(const struct nmtrace_view *view, size_t index, struct nmtrace_cause *cause);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
