/*
 * The ELF files below the user's directories, by build id, whatever their names and layout. Any
 * thread may use it.
 */
#pragma once

#include "binary/image.h"

#define NMT_MAX_INDEXED_FILES 500000

struct nmt_debug_index;

/* `paths` is NULL or NULL-terminated, and each may also be one file. They are read when needed. */
struct nmt_debug_index *nmt_debug_index_new(const char *const *paths);
void nmt_debug_index_free(struct nmt_debug_index *index);

/*
 * The new path of the file of that build that says the most. If there is none, *error is set where
 * one was meant for the binary, by its name or place, and had to be refused.
 */
char *nmt_debug_index_find(struct nmt_debug_index *index, const char *build_id,
                           const char *binary_path, GError **error);

/* For images that are to look there. */
struct nmt_image_options nmt_debug_index_options(struct nmt_debug_index *index);
