/* Opening and reading files that someone else controls. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Closes *fd unless it is negative, and leaves it -1. Keeps errno. */
void nmt_fd_close(int *fd);
#define NMT_AUTOCLOSE __attribute__((cleanup(nmt_fd_close)))

/*
 * Opens a file for reading only if it is regular, since merely opening a device or FIFO can block
 * or act. Returns -1 otherwise. The second form takes `root` as "/", which links cannot leave.
 */
int nmt_file_open_regular(int directory, const char *path);
int nmt_file_open_in_root(int root, const char *path);

/* Exactly `size` bytes, or false. */
bool nmt_file_read_at(int fd, uint64_t offset, void *buffer, size_t size);

/* All of a file or pipe, followed by a NUL. Fails with EFBIG past `limit` bytes. */
char *nmt_file_read(int directory, const char *path, size_t limit, size_t *length, GError **error);
