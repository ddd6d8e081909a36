/*
 * The source's hold on one program of one process, through which the core learns all that events
 * do not say. It never comes to mean another process when the pid is reused. Threads may share one.
 */
#pragma once

#include "base/error.h"
#include "base/filter.h"
#include "binary/image.h"
#include "census/census.h"
#include "core/reading.h"

struct nmt_handle;

struct nmt_handle_type {
    /* These four can block, and are for jobs. `parts` are of enum nmt_reading_part. */
    struct nmt_reading *(*read)(const struct nmt_handle *handle, unsigned parts, GError **error);
    /* New strings, which are empty if they cannot be read. */
    void (*read_names)(const struct nmt_handle *handle, char **comm, char **cmdline);
    /* A new reference to the file of a mapping. Fails with EMFILE if descriptors are short. */
    struct nmt_image *(*open_image)(const struct nmt_handle *handle, const struct nmt_vma *mapping,
                                    GError **error);
    /* False if it has exited. */
    bool (*fails_filter)(const struct nmt_handle *handle, const struct nmt_filter *filter);

    bool (*has_exited)(const struct nmt_handle *handle);
    /* Its RSS from the kernel's counters, or 0. */
    uint64_t (*resident)(const struct nmt_handle *handle);
    /* A new descriptor that reads its memory, or -1. */
    int (*open_memory)(const struct nmt_handle *handle);
    void (*clear)(struct nmt_handle *handle);
    /* This blocks too, for seconds. */
    struct nmt_census *(*take_census)(const struct nmt_handle *handle,
                                      const struct nmt_census_options *options, GError **error);

    /*
     * Optional. A new descriptor of its perf map, or -1, with ENOENT if it has none. One that was
     * last written before `since`, which may be 0, is an earlier program's.
     */
    int (*open_perf_map)(const struct nmt_handle *handle, uint64_t since, GError **error);
};

/* The first member of a g_atomic_rc_box. */
struct nmt_handle {
    const struct nmt_handle_type *type;
    pid_t pid;
    bool was_too_late; /* the process was gone already; its files may still be found */
};

static inline struct nmt_handle *nmt_handle_ref(struct nmt_handle *handle)
{
    return handle ? g_atomic_rc_box_acquire(handle) : NULL;
}

static inline void nmt_handle_unref(struct nmt_handle *handle)
{
    if (handle)
        g_atomic_rc_box_release_full(handle, (GDestroyNotify)handle->type->clear);
}
