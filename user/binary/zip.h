/* Finding the member of a zip archive that a loader has mapped in place, as Android's does. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct nmt_zip_member {
    char *name;
    uint64_t start; /* of its bytes in the archive */
    uint64_t size;
};

/*
 * The member whose bytes lie at `offset`. The caller frees its name. Fails with ENOEXEC if the file
 * is no zip. Anything may come before the archive, such as a launcher.
 */
bool nmt_zip_find(int fd, uint64_t offset, struct nmt_zip_member *member, GError **error);
