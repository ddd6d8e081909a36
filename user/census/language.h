/*
 * How a runtime tells a census of its objects. A block that is no object, and that an object leads
 * to, is a part of that object: its bytes count with it.
 */
#pragma once

#include "census/modules.h"
#include "heap/block_list.h"

/* An object begins at a multiple of this in its block, and at most twice that far in. */
#define NMT_OBJECT_STEP 16

/* What the objects of one type, in one state, have in common. */
struct nmt_object_kind {
    const char *name;
    const char *last_holder; /* of those that nothing else reaches; if NULL, they may be lost */
    uint8_t offset;          /* of the object in its block */
    uint8_t links_bytes;     /* just before the object: pointers that hold nothing */
    uint16_t members_word;   /* of its block: leads to an object with its members; or 0 */
    uint16_t counter_word;   /* of its block: a number that runs through addresses; or 0 */
    bool has_members;        /* whose names are worth asking for */
    bool is_weak;            /* its pointers count only for blocks that nothing else reaches */
    bool is_free;            /* and no pointer to it counts */
    /* The census's own. */
    uint16_t shape;
    uint32_t count;
};

/* Memory that is not in use still has the pointers of whatever was there before. */
struct nmt_recognition {
    struct nmt_object_kind *kind; /* NULL for a block that is no object */
    uint64_t used_bytes;          /* from the block's start; 0 if that is not known */
    /* Where a block that it owns, or its own, has pointers that hold; or zeros. */
    struct nmt_span buffer;
};

struct nmt_variable {
    uint64_t value;
    uint64_t scope; /* these two are the language's, for variable_name */
    uint64_t name;
    bool is_local;
};

struct nmt_member {
    uint64_t place; /* of the pointer */
    const char *name;
    bool is_fixed; /* every object of the kind has it in the same place */
};

struct nmt_language_facts {
    const struct nmt_target_memory *memory;
    const struct nmt_block_list *blocks;
    const struct nmt_census_modules *modules;
    GPtrArray *warnings;
};

/* Its strings and kinds last until `close`. */
struct nmt_language {
    /* Returns its state; or NULL if the process does not run it, or it cannot be read. */
    void *(*open)(const struct nmt_language_facts *facts);
    void (*close)(void *state);

    /* Called with the first words of each block, before any of the rest. */
    struct nmt_recognition (*recognise)(void *state, uint32_t block, const uint64_t *words,
                                        size_t count);
    /* Appends struct nmt_variable. Of two with one value, the first names it. */
    void (*list_variables)(void *state, GArray *variables);
    /* A new string, or NULL. */
    char *(*variable_name)(void *state, const struct nmt_variable *variable);
    /* Appends struct nmt_member, with names as they follow a type's. */
    void (*list_members)(void *state, uint64_t object, GArray *members);

    const char *small_variables; /* the holder for those that hold too little to be named */
};

/* Of all runtimes in turn, from *place = 0 on; NULL after the last. */
const struct nmt_language *nmt_language_next(size_t *place);

struct nmt_open_language {
    const struct nmt_language *language; /* NULL for none */
    void *state;
};
