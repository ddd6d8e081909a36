/* The mapped files that a process needs opened, and then their images. */
#pragma once

#include "core/handle.h"

struct nmt_mapped_file {
    struct nmt_vma mapping;
    struct nmt_image *image; /* or NULL, and then there is an error once it has been tried */
    GError *error;
};

/* A GArray of struct nmt_mapped_file. */
GArray *nmt_mapped_files_new(void);
/* Copies the mapping, unless that place in its file is there already. */
void nmt_mapped_files_add(GArray *files, const struct nmt_vma *mapping);

/* This is the slow part. */
void nmt_mapped_files_open(GArray *files, const struct nmt_handle *handle, bool with_lines);

/* The image of a mapping, which `files` keeps the reference to. `files` may be NULL. */
struct nmt_image *nmt_mapped_files_image(const GArray *files, const struct nmt_vma *mapping,
                                         GError **error);
