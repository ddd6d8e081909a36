/*
 * The runtime seam: how a language runtime changes the accounts of a process that has loaded it.
 * Only `detect`, `inherit` and `free` are required. All but the first two run on the thread that
 * owns the tables. To step the frames of generated code, `detect` gives the resolver a stepper.
 */
#pragma once

#include "account/ledger.h"
#include "core/reading.h"
#include "snapshot/snapshot.h"
#include "unwind/code_map.h"

struct nmt_process;

struct nmt_study;

/* A site that a runtime knows by its own accounts, and not by events. */
struct nmt_runtime_site {
    uint32_t stack; /* NMT_NO_STACK for memory whose maker is not known */
    uint16_t category;
    struct nmt_site_info info; /* without a category or frames; the runtime keeps its text */
};

struct nmt_entry_point {
    const struct nmt_symbol *symbol;
    /* With arguments by position. NMT_PROBE_NOTE goes as it is, at the symbol's very address. */
    union nmt_probe_cookie meaning;
};

struct nmt_runtime {
    /* For each image, before it is shared: the slow part of `detect`, kept with the image. */
    void (*prepare)(struct nmt_image *image);
    /* The functions to probe in it, as struct nmt_entry_point; or NULL. The image owns them. */
    const GArray *(*entry_points)(struct nmt_image *image);
    /* The same for the bursts of level sampled, which probe these and not those. */
    const GArray *(*burst_points)(struct nmt_image *image);

    /* Returns the runtime's state for the process if the module is this runtime, or else NULL. */
    void *(*detect)(struct nmt_process *process, const struct nmt_module *module);
    /* The state for the child of a fork. */
    void *(*inherit)(struct nmt_process *child, const void *parent_state);
    void (*free)(void *state);

    /* Sees each event, other than of blocks and faults, before the core does. */
    void (*take_event)(struct nmt_process *process, const struct nmt_event *event, size_t size);
    /* A sampled page fault. */
    void (*note_touch)(struct nmt_process *process, const struct nmt_event *event, uint32_t stack);
    /* May change the site and size of a block that is about to be counted. */
    void (*place_block)(struct nmt_process *process, const struct nmt_event *event,
                        struct nmt_allocation *allocation);
    void (*block_counted)(struct nmt_process *process, const struct nmt_event *event,
                          const struct nmt_allocation *allocation);
    /* The site for a mapping call that would otherwise get `site`. */
    uint32_t (*place_mapping)(struct nmt_process *process, const struct nmt_event *event,
                              uint32_t site);
    /* Whether the site is of a space that the runtime reserves, commits and accounts for itself. */
    bool (*owns_site)(const struct nmt_process *process, uint32_t site);
    /* Whether it maps over parts of a thread's stack to commit them, as for guard pages. */
    bool commits_stacks;
    /* Whether it leaves its own stacks to call C. A signal stack above those is then no danger. */
    bool calls_c_on_thread_stack;

    /* Its probes in `image` have fired without a gap from `since` on; 0 if they are gone. */
    void (*probes_changed)(struct nmt_process *process, const struct nmt_image *image,
                           uint64_t since);
    /* For structures that take long to read: see core/studies.h. It may return NULL. */
    struct nmt_study *(*study)(struct nmt_process *process, bool is_for_census);
    /* Reads its own structures, once the regions agree with `reading`. */
    void (*read)(struct nmt_process *process, struct nmt_reading *reading);
    /* Appends struct nmt_runtime_site, for a snapshot that is about to be made. */
    void (*list_sites)(struct nmt_process *process, GArray *sites);
    /* Adds its section and warnings to a snapshot whose other tables are filled in. */
    void (*freeze)(struct nmt_process *process, const struct nmt_ledger *ledger,
                   struct nmt_process_info *info);

    const struct nmt_language *language; /* census/language.h: how a census reads its objects */

    /* For snapshots, which may come from files: its section's name, and who reads that. */
    const char *section;
    const struct nmt_presenter *presenter; /* export/presenter.h */
    const struct nmt_adviser *adviser;     /* diagnose/adviser.h */
};

/* All of runtime/list.h, NULL-terminated. */
extern const struct nmt_runtime *const nmt_runtimes[];

struct nmt_loaded_runtime {
    const struct nmt_runtime *runtime;
    void *state;
};
