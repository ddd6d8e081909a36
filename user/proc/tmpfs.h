/* The file systems that keep their files in memory, as one process sees them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/stat.h>

#define NMT_MAX_TMPFS_ENTRIES 200000

struct nmt_tmpfs {
    dev_t device;
    char *path;
};

/* A GArray of them, for the process whose /proc directory is `view`. */
GArray *nmt_tmpfs_mounts(int view);

/* The kernel's own, which has memfds, System V segments and shared anonymous memory; or 0. */
dev_t nmt_tmpfs_internal_device(void);

/* Like fstatat, but it never asks a file server, which might hang. Only some members are set. */
bool nmt_tmpfs_stat(int directory, const char *name, int flags, struct stat *status);

typedef void nmt_tmpfs_visitor(void *data, const char *path, const struct stat *status);

/* Visits the regular files, and opens none. Returns false if it left some out. */
bool nmt_tmpfs_walk(int view, const GArray *mounts, nmt_tmpfs_visitor *visit, void *data);
