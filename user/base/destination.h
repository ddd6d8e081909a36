/*
 * Finding where a path leads before writing there. Root often writes in folders that others can
 * write too, where a link or a file of theirs could redirect or capture the output. The path is
 * walked one name at a time through descriptors, so what was checked is what gets used.
 *
 * Ourselves, root and the user behind sudo are trusted. In a folder that anyone else can write, a
 * link anywhere on the path, or a file at its end, must belong to one of these.
 */
#pragma once

#include <sys/stat.h>

#include "base/error.h"

struct nmt_destination {
    int directory; /* O_PATH, as `handle` is */
    char *name;    /* within the directory, after all links */
    int handle;    /* what is there now, or -1 */
    struct stat status;
    bool is_descriptor; /* reached as /dev/stdout is, so it has no name that could be replaced */
    bool is_shared;     /* others can write the directory */
};

#define NMT_DESTINATION(variable)                                                                  \
    __attribute__((cleanup(nmt_destination_clear))) struct nmt_destination variable = {            \
        .directory = -1, .handle = -1}

/* The last name need not exist. `destination` comes from NMT_DESTINATION. */
bool nmt_destination_find(struct nmt_destination *destination, const char *path, GError **error);
void nmt_destination_clear(struct nmt_destination *destination);

/* Opens the very file that was found, or else creates one. Leaves errno set on failure. */
int nmt_destination_open(const struct nmt_destination *destination, int flags, mode_t mode);

static inline bool nmt_is_same_inode(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}
