/*
 * Which module lies at each code address of a process. It changes in event order, so a frame is
 * named by the module that was there when its event happened.
 */
#pragma once

#include "base/spans.h"
#include "binary/image.h"

#define NMT_GENERATED_CODE "[generated code]"

/* A file at one load address, or generated code under a name in brackets. Owned by the nmt_frames
 * that made it. */
struct nmt_module {
    struct nmt_image *image; /* NULL if the file could not be read, or the module is closed */
    uint64_t bias;
    char *path;        /* as nmt_elf_file_full_path */
    char *mapped_path; /* the same, but for a zip archive's member the archive's */
    char *name;
    char *build_id;  /* or NULL */
    uint32_t index;  /* changes when another module is removed */
    bool is_excerpt; /* some of the file's code, mapped once more, and without the rest */

    /* The rest is for unwind/frames.c and unwind/reclaim.c. */
    char *identity;
    GPtrArray *kept_frames;
    GStringChunk *saved_texts; /* of those frames, once it has been closed */
    unsigned idle_sweeps;      /* in a row that found it loaded nowhere */
    bool is_open;
    bool has_been_mapped;
    bool is_managed;
};

/* The addresses of all the module's segments, .bss included. Empty without an image, and for an
 * excerpt. */
struct nmt_span nmt_module_extent(const struct nmt_module *module);

/* Whether executable memory with that path, which may be NULL, is where a compiler would write. */
bool nmt_path_may_be_generated(const char *path);
/* `module` may be NULL. */
bool nmt_module_is_generated(const struct nmt_module *module);

struct nmt_code_range {
    uint64_t start;
    uint64_t end;
    const struct nmt_module *module;
    bool is_copy; /* of the file's code, in other memory */
};

/* A GArray of struct nmt_code_range, sorted and disjoint. */
GArray *nmt_code_map_new(void);

/* Replaces whatever lay in the range; a NULL module leaves it empty. */
void nmt_code_map_set(GArray *map, uint64_t start, uint64_t end, const struct nmt_module *module);

/* The same for code that was copied out of the module's file. */
void nmt_code_map_set_copy(GArray *map, uint64_t start, uint64_t end,
                           const struct nmt_module *module);

const struct nmt_module *nmt_code_map_at(const GArray *map, uint64_t address);
