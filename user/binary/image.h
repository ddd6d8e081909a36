/*
 * A binary and all that is known of it. It keeps its file open, so that names outlive the target
 * and the file's path. Symbols and CFI are read at once; DWARF, which is large, on first use.
 * Threads may share one. These functions lock it as they need; any other use of its file or its
 * decoder must hold nmt_image_lock.
 */
#pragma once

#include "arch/decoder.h"
#include "base/vmas.h"
#include "binary/cfi.h"
#include "binary/debug_search.h"
#include "binary/elf_file.h"
#include "binary/lines.h"
#include "binary/symbols.h"

/* A runtime's own description of its code, which comes before CFI and DWARF. Never locked. */
struct nmt_code_table {
    /* False where it knows nothing. */
    bool (*unwind_rule)(const struct nmt_code_table *table, uint64_t address,
                        struct nmt_unwind_rule *rule);
    /* As nmt_lines_at. */
    unsigned (*source_at)(const struct nmt_code_table *table, uint64_t address,
                          struct nmt_source_position positions[NMT_MAX_INLINE_DEPTH]);
};

struct nmt_image {
    char *path; /* as nmt_elf_file_full_path */
    char *name; /* the file's name, cut back to its soname: libz.so.1 for libz.so.1.2.13 */
    struct nmt_elf_file *file;
    GArray *symbols;
    bool is_whole; /* as nmt_elf_file_is_whole */
    bool is_musl;
    /* It calls main and a thread's function from code that has no CFI and never returns. */
    bool hides_thread_entries;
    /* A runtime may set these three, and change `symbols`, before the image is shared. */
    const struct nmt_code_table *code_table;
    bool keeps_frame_pointers;
    const char *const *thread_entries; /* NULL-terminated: functions that no other calls; or NULL */
    struct nmt_image_parts *parts;
    GData *attached; /* what others have worked out about it, and want freed with it */
};

/* Takes over `fd`. `root` is the target's root directory, or -1, and stays the caller's. */
struct nmt_image *nmt_image_open(int fd, const char *path, int root, GError **error);

struct nmt_image_options {
    const char *const *debug_directories; /* NULL-terminated: also looked in, on the host */
    const struct nmt_zip_member *member;  /* if `fd` and `path` are the archive's */
    struct nmt_debug_finder finder;       /* used only while the image is being opened */
};

/* The same. Any of the options may be NULL, and all are copied. */
struct nmt_image *nmt_image_open_with(int fd, const char *path, int root,
                                      const struct nmt_image_options *options, GError **error);

struct nmt_image *nmt_image_ref(struct nmt_image *image);
/* For a cache that holds no reference. Fails if the image is being freed. */
bool nmt_image_try_ref(struct nmt_image *image);
void nmt_image_unref(struct nmt_image *image);

/* May be nested. DWARF has a lock of its own, so reading lines holds up no unwinding. */
void nmt_image_lock(const struct nmt_image *image);
void nmt_image_unlock(const struct nmt_image *image);

/* What `make` works out from the image, under its lock. That runs once for each `key`. */
const void *nmt_image_derive(struct nmt_image *image, const char *key,
                             void *(*make)(struct nmt_image *image, const void *data),
                             const void *data, GDestroyNotify free);

/* `one` may be NULL. */
bool nmt_image_is_same_file(const struct nmt_image *one, const struct nmt_image *other);

/* For a mapping of its file: false if that is a zip archive, and the mapping is of another part. */
bool nmt_image_is_mapped_by(const struct nmt_image *image, const struct nmt_vma *mapping);

/* A new string that is the same for one version of one file. */
char *nmt_image_identity(const struct stat *status);

/* A new GArray of struct nmt_symbol: its variables, in no order. */
GArray *nmt_image_objects(const struct nmt_image *image);

/* From CFI, else from the code. `after_call` says that the address is a return address. */
struct nmt_unwind_rule nmt_image_unwind_rule(struct nmt_image *image, uint64_t address,
                                             bool after_call);

/* Whether the code there calls rt_sigreturn. CFI says so too, but is not always there or read. */
bool nmt_image_returns_from_signal(const struct nmt_image *image, uint64_t address);

/* Reads now what nmt_image_unwind_rule would otherwise read at its first use. */
void nmt_image_load_unwind_rules(struct nmt_image *image);

/* Whether nmt_image_load_lines has nothing left to do, as for a file without DWARF. Never waits. */
bool nmt_image_lines_are_loaded(const struct nmt_image *image);
/* Reads and indexes the DWARF, which can take seconds. Counts as done even if that fails. */
void nmt_image_load_lines(struct nmt_image *image);

/* As nmt_lines_at. Loads the lines first if need be. */
unsigned nmt_image_source_at(struct nmt_image *image, uint64_t address,
                             struct nmt_source_position positions[NMT_MAX_INLINE_DEPTH]);

/*
 * A sentence for the user if debug information exists that could not be read, else NULL. It is read
 * on first use, so ask afterwards. Never waits. It lasts as long as the image.
 */
const char *nmt_image_debug_warning(const struct nmt_image *image);
/* One cause can hit a hundred libraries, whose warnings would crowd out all others. */
#define NMT_MAX_DEBUG_WARNINGS 5

/* Loads the DWARF if need be, or returns NULL. Its entries may be used only until it is unlocked.
 */
Dwarf *nmt_image_lock_dwarf(const struct nmt_image *image);
void nmt_image_unlock_dwarf(const struct nmt_image *image);
/* While it is locked: the DWARF that a skeleton unit stands for, or NULL. */
Dwarf *nmt_image_split_dwarf(const struct nmt_image *image, Dwarf_Die *skeleton);
/* About what loading it would take; and, which loads it, what all its split units would. */
uint64_t nmt_image_dwarf_bytes(const struct nmt_image *image);
uint64_t nmt_image_split_dwarf_bytes(const struct nmt_image *image);

struct nmt_decoder *nmt_image_decoder(struct nmt_image *image);
