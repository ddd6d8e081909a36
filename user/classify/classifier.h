/*
 * Giving memory its category: by the user's rules, else the built-in ones, else the module that
 * owns the call. A frame is judged once, a stack once from its frames, and each event from those.
 */
#pragma once

#include <stdint.h>

#include "base/usage.h"
#include "classify/rulebook.h"

/* What a thread's name or a mapping says, by rule set; NMT_CATEGORY_NONE where no rule matches. */
struct nmt_matches {
    uint16_t category[NMT_RULE_SET_COUNT];
};

struct nmt_frame_facts {
    const char *symbol;         /* as in the binary, or NULL */
    const char *const *inlined; /* innermost first, NULL-terminated; or NULL */
    const char *module_name;    /* NULL outside any module */
    const char *module_path;
    bool is_managed; /* of interpreted or generated code */
};

struct nmt_frame_class {
    struct nmt_matches matches;
    uint16_t owner_category;
    uint8_t owner_origin;
    bool wrapper;
    bool allocator;
    bool in_c_library;
    bool in_runtime;
    bool returns_from_signal;
    uint8_t runtime_group; /* of the runtime's rules, counted from 1 */
};

/* What a stack says. It starts zeroed, and takes the frames innermost first. */
union nmt_verdict {
    uint64_t bits;
    struct {
        struct nmt_matches matches;
        uint16_t owner_category;
        uint8_t owner_origin : 4;
        bool in_handler : 1;  /* the frames that follow are those that a signal interrupted */
        bool owner_found : 1; /* else only wrappers so far, and the first stands in */
        bool in_allocator : 1;
        /* Of the frames at the inner end that are a runtime's, if only libc's come before them. */
        bool in_runtime : 1;
        bool past_runtime : 1;
        uint8_t runtime_group : 4;
    };
};

G_STATIC_ASSERT(sizeof(union nmt_verdict) == sizeof(uint64_t));

struct nmt_placement {
    uint16_t category;
    uint8_t origin;
};

struct nmt_classifier;

/*
 * One for each program, since it numbers the categories that are named after that program's
 * modules and runtime. `book` must outlive it.
 */
struct nmt_classifier *nmt_classifier_new(struct nmt_rulebook *book);
void nmt_classifier_free(struct nmt_classifier *classifier);
const char *nmt_classifier_category_name(const struct nmt_classifier *classifier,
                                         uint16_t category);

/* The category for a name that a runtime gives. It never stands for Allocator and the like. */
uint16_t nmt_classifier_runtime_category(struct nmt_classifier *classifier, const char *name);

/* Takes over `rules`: function rules, in at most 15 groups, for the runtime's own mappings. */
void nmt_classifier_adopt_runtime_rules(struct nmt_classifier *classifier, GArray *rules);

/* Only the user's function rules look at inlined functions, whose names are slow to get. */
bool nmt_classifier_wants_inlined(const struct nmt_classifier *classifier);

struct nmt_frame_class nmt_classify_frame(struct nmt_classifier *classifier,
                                          const struct nmt_frame_facts *frame);
/* Adds to the class of a frame in the runtime's own module, once that has its rules. */
void nmt_classify_runtime_frame(struct nmt_classifier *classifier, const char *symbol,
                                struct nmt_frame_class *class);
struct nmt_matches nmt_classify_thread(const struct nmt_classifier *classifier, const char *name);
struct nmt_matches nmt_classify_mapping(const struct nmt_classifier *classifier,
                                        enum nmt_mapping_kind kind, const char *path);

void nmt_verdict_add(union nmt_verdict *verdict, const struct nmt_frame_class *frame);

/* Whether no further frame can change the category of a malloc call. */
bool nmt_verdict_is_final(const struct nmt_classifier *classifier, union nmt_verdict verdict);

/* What the runtime's rules make of a mapping with this stack, or NMT_CATEGORY_NONE. */
uint16_t nmt_classify_runtime_mapping(const struct nmt_classifier *classifier,
                                      union nmt_verdict stack);

struct nmt_placement nmt_classify(struct nmt_matches mapping, union nmt_verdict stack,
                                  struct nmt_matches thread);
