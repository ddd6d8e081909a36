/*
 * Writing a file so that it appears whole or not at all. Devices, pipes and /dev/stdout are
 * written in place: replacing them would be the damage that this module is here to prevent.
 * Other users' links and files are refused, as destination.h says.
 */
#pragma once

#include <stdio.h>

#include "base/error.h"

typedef void nmt_output_writer(FILE *stream, const void *data);

bool nmt_output_write(const char *path, nmt_output_writer *writer, const void *data,
                      GError **error);

/* To an open descriptor, which stays open. Leaves errno set on failure. */
bool nmt_output_write_fd(int fd, nmt_output_writer *writer, const void *data);

/* Whether nmt_output_write could start now. Leaves nothing behind. */
bool nmt_output_check(const char *path, GError **error);

/* Deletes what nmt_output_write made, if the path is still safe to follow. */
void nmt_output_remove(const char *path);

/* Whether writing `output` would replace `other`. */
bool nmt_output_same_file(const char *output, const char *other);
