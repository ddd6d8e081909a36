/*
 * The frozen, symbolised result of a trace: all that any output reads. Strings are valid UTF-8 but
 * otherwise as the target had them; those marked optional may be NULL. A "ref" is an index plus
 * one, with 0 for none. Durations are nanoseconds.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/usage.h"
#include "snapshot/census.h"
#include "snapshot/cgroup.h"
#include "snapshot/site.h"
#include "snapshot/strings.h"
#include "snapshot/timeline.h"

struct nmt_module_info {
    const char *path;
    const char *name;
    const char *build_id; /* optional */
    uint64_t bias;
};

struct nmt_frame_info {
    uint64_t address;
    const char *function; /* optional */
    const char *file;     /* optional */
    uint64_t offset;      /* from the function, unless it is unknown or inlined; may wrap below 0 */
    uint32_t module_ref;
    uint32_t line;   /* 0 if unknown */
    bool inlined;    /* into the next frame, whose address it shares */
    bool is_wrapper; /* by the user's rules */
    /* Only for a native frame with no line: where to look one up later. 0 in older files. */
    uint64_t line_address;
};

struct nmt_category_info {
    const char *name;
    struct nmt_usage usage;
    uint64_t resident_at_start;
};

struct nmt_part_info {
    uint64_t start;
    uint64_t end;
    uint32_t site_ref;
};

/* Unlike the mmap figures of sites and categories, a region's include the blocks inside it. */
struct nmt_region_info {
    uint64_t start;
    uint64_t end;
    uint64_t committed;
    uint64_t resident;
    uint64_t proportional; /* `resident`, with each page divided among those that map it */
    uint64_t malloc_bytes;
    const char *path; /* optional */
    uint8_t kind;
    uint32_t category;
    uint32_t site_ref;
    uint32_t first_part; /* its committed stretches, in `parts` */
    uint32_t part_count;
};

/* The kernel's own figures, from the last reading of /proc. */
struct nmt_kernel_info {
    bool known;
    uint64_t age;
    uint64_t vm_size;
    uint64_t rss;
    uint64_t pss;      /* rss, with each shared page divided among the processes that map it */
    uint64_t unshared; /* the part of rss that only it maps */
    uint64_t swap;
    uint64_t transparent_huge;
    uint64_t hugetlb;
    uint64_t threads;
    const char *cgroup; /* optional */
    uint64_t cgroup_usage;
    uint64_t cgroup_limit; /* 0 if none */
};

/* When the peaks of the rows' `at_peak` were, since the trace began. */
struct nmt_peak_info {
    bool is_known;
    uint64_t time;
    uint64_t time_with_mappings;
};

/* For the rows' `at_death`, whose gains are from `since` to `time`. */
struct nmt_death_info {
    bool is_known;
    uint64_t time;
    uint64_t since;
    uint64_t unplaced; /* RSS that came after the last look, and that no row could be given */
};

/* Its anonymous memory, and what it has of a parent's; see base/inheritance.h. */
struct nmt_sharing_info {
    uint64_t anonymous;
    uint32_t parent;
    uint64_t shared;
    uint64_t copied;
    uint64_t watched; /* from the first reading to the last; 0 if it began during the trace */
    uint64_t first_anonymous;
    uint64_t first_copied;
    GArray *writers; /* struct nmt_group_site: `samples` of the copied pages were theirs */
};

struct nmt_table_info {
    const char *name;
    GArray *rows; /* struct nmt_group_info */
};

/* What one runtime adds. Only its own folder knows what the tables mean. */
struct nmt_section_info {
    const char *runtime;
    const char *version; /* empty if it could not be read */
    GArray *tables;      /* struct nmt_table_info */
};

struct nmt_process_info {
    uint32_t pid;
    const char *comm;
    const char *cmdline;
    uint64_t began; /* when these tables did, since the trace began; with the pid, an identity */
    uint64_t grown; /* live malloc bytes, or at level pages the resident bytes of fault sites */
    bool exited;
    bool oom_killed;
    bool exact;
    bool has_start; /* the categories' resident_at_start was read */
    uint64_t lost_events;
    uint64_t lost_stacks;
    struct nmt_usage total;
    struct nmt_kernel_info kernel;
    struct nmt_heap_info heap; /* only in older files; use nmt_process_heaps */
    struct nmt_census_info census;
    struct nmt_sampling_info sampling;
    struct nmt_sharing_info sharing;
    struct nmt_peak_info peak;
    struct nmt_death_info death;
    uint64_t repeated;    /* what RSS counts for further views of pages, and no category does */
    GArray *warnings;     /* const char * */
    GArray *allocators;   /* const char *: those that were probed */
    GArray *modules;      /* struct nmt_module_info */
    GArray *frames;       /* struct nmt_frame_info */
    GArray *stack_frames; /* uint32_t indices of frames, innermost first for each site */
    GArray *categories;   /* struct nmt_category_info, by resident and then committed bytes */
    GArray *sites;        /* struct nmt_site_info */
    GArray *parts;        /* struct nmt_part_info */
    GArray *regions;      /* struct nmt_region_info, by address */
    GArray *threads;      /* struct nmt_group_info */
    GArray *sizes;        /* struct nmt_group_info */
    GArray *sections;     /* struct nmt_section_info */
    GArray *heaps;        /* struct nmt_heap_info, the largest first */
    struct nmt_timeline timeline;
    GStringChunk *strings;
};

/* All the exited processes of one name, including those whose tables are no longer kept. */
struct nmt_exits_info {
    const char *comm;
    uint64_t count;
    uint64_t oom_kills;
    uint64_t peak_rss; /* the largest of any */
    uint64_t allocations;
    uint64_t allocated_bytes;
};

struct nmt_snapshot {
    uint8_t level;
    /* Optional: the name of a level that this release lacks. `level` is then the most similar. */
    const char *level_name;
    uint32_t figures; /* enum nmt_figure */
    bool is_system;   /* from `nmtrace system` */
    bool is_service;  /* its processes are one target, with one list of causes */
    int64_t started;  /* microseconds since the epoch */
    int64_t time;
    uint64_t duration;
    const char *host;
    const char *kernel;
    GPtrArray *processes; /* holds a reference to each struct nmt_process_info */
    GArray *exits;        /* struct nmt_exits_info */
    GArray *cgroups;      /* struct nmt_cgroup_info */
    GStringChunk *strings;
};

struct nmt_snapshot *nmt_snapshot_new(void);
/* Snapshots do not change once made, so threads may share them. Freeing drops one reference. */
struct nmt_snapshot *nmt_snapshot_ref(struct nmt_snapshot *snapshot);
void nmt_snapshot_free(struct nmt_snapshot *snapshot);

/*
 * A new snapshot of the same moment that shares the processes with this pid, or with 0 all of them.
 * Only the latter has the history of exits.
 */
struct nmt_snapshot *nmt_snapshot_narrow(const struct nmt_snapshot *snapshot, pid_t pid);

static inline bool nmt_snapshot_has(const struct nmt_snapshot *snapshot, enum nmt_figure figure)
{
    return snapshot->figures & figure;
}

/* Only for showing. It may come from a file, but has only letters, digits, '-' and '_'. */
static inline const char *nmt_snapshot_level_name(const struct nmt_snapshot *snapshot)
{
    return snapshot->level_name ? snapshot->level_name : nmt_level_names[snapshot->level];
}

struct nmt_process_info *nmt_process_info_new(void);
struct nmt_process_info *nmt_process_info_ref(struct nmt_process_info *process);
void nmt_process_info_unref(struct nmt_process_info *process);
/* Unless it has that warning already. */
void nmt_process_info_warn(struct nmt_process_info *process, const char *format, ...)
    G_GNUC_PRINTF(2, 3);

static inline const struct nmt_category_info *
nmt_process_category(const struct nmt_process_info *process, uint32_t index)
{
    return &g_array_index(process->categories, struct nmt_category_info, index);
}

static inline const struct nmt_site_info *nmt_process_site(const struct nmt_process_info *process,
                                                           uint32_t ref)
{
    return ref ? &g_array_index(process->sites, struct nmt_site_info, ref - 1) : NULL;
}

static inline const struct nmt_module_info *
nmt_process_module(const struct nmt_process_info *process, uint32_t ref)
{
    return ref ? &g_array_index(process->modules, struct nmt_module_info, ref - 1) : NULL;
}

static inline uint32_t nmt_site_frame_index(const struct nmt_process_info *process,
                                            const struct nmt_site_info *site, uint32_t depth)
{
    return g_array_index(process->stack_frames, uint32_t, site->first_frame + depth);
}

static inline const struct nmt_frame_info *nmt_site_frame(const struct nmt_process_info *process,
                                                          const struct nmt_site_info *site,
                                                          uint32_t depth)
{
    return &g_array_index(process->frames, struct nmt_frame_info,
                          nmt_site_frame_index(process, site, depth));
}

/* For a site of tasks that has frames: the first of those of the statement that started them. */
static inline uint32_t nmt_site_starter_depth(const struct nmt_process_info *process,
                                              const struct nmt_site_info *site)
{
    uint32_t depth = site->frame_count - 1;

    while (depth && nmt_site_frame(process, site, depth - 1)->inlined)
        depth--;
    return depth;
}

/* A timed event's stack, in the form that nmt_site_frame takes. */
static inline struct nmt_site_info nmt_timed_stack(const struct nmt_timed_info *event)
{
    return (struct nmt_site_info){
        .end = event->end, .first_frame = event->first_frame, .frame_count = event->frame_count};
}

/* The usage of one of the fixed categories; zeroes if it has no row. */
const struct nmt_usage *nmt_process_fixed_usage(const struct nmt_process_info *process,
                                                enum nmt_category category);

/* Those that were found; and one allocator's, or NULL. */
const struct nmt_heap_info *nmt_process_heaps(const struct nmt_process_info *process,
                                              size_t *count);
const struct nmt_heap_info *nmt_process_heap_of(const struct nmt_process_info *process,
                                                const char *allocator);

/* The reserved, committed and resident bytes of all thread stacks. */
struct nmt_usage nmt_process_stack_usage(const struct nmt_process_info *process);

/* NULL if the process has no such section, or the section, which may be NULL, no such table. */
const struct nmt_section_info *nmt_process_section(const struct nmt_process_info *process,
                                                   const char *runtime);
const GArray *nmt_section_table(const struct nmt_section_info *section, const char *name);

/* `runtime` and `name` are static. A section moves when another is added; a table never does. */
struct nmt_section_info *nmt_process_add_section(struct nmt_process_info *process,
                                                 const char *runtime, const char *version);
GArray *nmt_section_add_table(struct nmt_section_info *section, const char *name);
