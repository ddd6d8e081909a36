/* Appending frames to a recording, with rotation. One tracer at a time has a file. */
#pragma once

#include "snapshot/recording.h"

struct nmt_record_file {
    char *path;
    int fd;
    uint64_t size;
    bool is_regular;
};

/* Refuses to add to anything but a recording. */
bool nmt_record_file_open(struct nmt_record_file *file, const char *path, GError **error);
void nmt_record_file_close(struct nmt_record_file *file);

/* Whole or not at all. `durable` waits for the disk. */
bool nmt_record_file_append(struct nmt_record_file *file, GBytes *frame, bool durable,
                            GError **error);

/* Renames it to PATH.1, in place of the recording there, and starts a new one. */
bool nmt_record_file_rotate(struct nmt_record_file *file, GError **error);
