/* Every module and code address that stacks have passed through, each with its unwind rule. */
#pragma once

#include "unwind/code_map.h"

/* What a module's file said of a frame, copied before the file was closed. */
struct nmt_saved_source {
    struct nmt_symbol symbol;
    const char *warning; /* as nmt_image_debug_warning */
    unsigned count;
    struct nmt_source_position positions[];
};

/* A place in code that a runtime interprets or compiles. */
struct nmt_managed_position {
    char *function;
    char *file;       /* or NULL */
    uint64_t address; /* of the bytecode */
    uint32_t offset;  /* the bytecode's index */
    uint32_t line;    /* 0 if unknown */
};

void nmt_managed_position_clear(struct nmt_managed_position *position);

struct nmt_frame {
    uint64_t address;
    const struct nmt_module *module; /* or NULL */
    bool after_call;                 /* a return address: its own instruction is the one before */
    bool is_main;
    bool is_inlined;          /* a managed one, into the next frame, whose address it shares */
    bool returns_from_signal; /* the frames before it are a handler's */
    bool is_kept;             /* a stack has it */
    uint32_t id;
    const struct nmt_symbol *symbol;      /* or NULL */
    struct nmt_managed_position *managed; /* or NULL */
    struct nmt_saved_source *saved;       /* or NULL */
    struct nmt_unwind_rule rule;
};

struct nmt_frames {
    GPtrArray *modules; /* by index */
    GHashTable *modules_by_identity;
    GPtrArray *open_modules;
    GHashTable *code_maps; /* a set: those of all the processes that share these frames */
    unsigned code_changes;
    GPtrArray *awaited_lines; /* images: each keeps a module open until someone loads its lines */

    GPtrArray *frames; /* by id; NULL for the spare ones */
    GArray *spare_ids;
    GHashTable *known;
    GPtrArray *loose; /* has every frame that is not kept */
    guint kept_count;
    bool frame_pointers; /* follow them, and read no CFI */
};

struct nmt_frames *nmt_frames_new(bool frame_pointers);
void nmt_frames_free(struct nmt_frames *frames);

/* The same arguments give the same module or frame, until unwind/reclaim.h removes it. */
const struct nmt_module *nmt_frames_module(struct nmt_frames *frames, struct nmt_image *image,
                                           const char *path, uint64_t bias);
const struct nmt_frame *nmt_frames_frame(struct nmt_frames *frames, const struct nmt_module *module,
                                         uint64_t address, bool after_call);

/* Says that the module's code is mapped at the range, which tells whether it is an excerpt. */
void nmt_frames_note_mapping(struct nmt_frames *frames, const struct nmt_module *module,
                             uint64_t start, uint64_t end);

/* Copies `position`. The frame has no rule: that is in the step which holds it. */
const struct nmt_frame *nmt_frames_managed_frame(struct nmt_frames *frames,
                                                 const struct nmt_module *module,
                                                 const struct nmt_managed_position *position);

/* The same, for a function that is inlined at that address. */
const struct nmt_frame *nmt_frames_inlined_frame(struct nmt_frames *frames,
                                                 const struct nmt_module *module,
                                                 const struct nmt_managed_position *position);

/* The frame and its id then last as long as `frames`. */
void nmt_frames_keep(struct nmt_frames *frames, uint32_t id);

/* For unwind/reclaim.c, which takes them off `loose` and `open_modules`. */
void nmt_frames_remove_frame(struct nmt_frames *frames, struct nmt_frame *frame);
void nmt_frames_remove_module(struct nmt_frames *frames, struct nmt_module *module);

/* As nmt_lines_at. */
unsigned nmt_frame_source(const struct nmt_frame *frame,
                          struct nmt_source_position positions[NMT_MAX_INLINE_DEPTH]);

/* The same without a look at its module. `image` may be NULL. */
unsigned nmt_frame_source_in(const struct nmt_frame *frame, struct nmt_image *image, uint64_t bias,
                             struct nmt_source_position positions[NMT_MAX_INLINE_DEPTH]);

/* Whether the frame's symbol, less any version, is one of the NULL-terminated `names`. */
bool nmt_frame_is_one_of(const struct nmt_frame *frame, const char *const *names);

/* Where the frame's instruction lies in its module's file. */
static inline uint64_t nmt_frame_link_address(const struct nmt_frame *frame)
{
    return frame->address - frame->after_call - frame->module->bias;
}
