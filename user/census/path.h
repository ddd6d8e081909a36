/* One node of census/paths.h: blocks of one type, reached in one way. */
#pragma once

#include "binary/types.h"

struct nmt_path {
    uint32_t parent;
    uint32_t depth;      /* 0 for a root */
    const char *members; /* of the parent, that lead here: ".db[].keys", or empty */
    const char *name;    /* of the type, or of a root; NULL for the root that names no holder */
    bool is_lost;
    bool is_indirect; /* held only by the lost blocks of its parent */
    bool is_object;   /* of a language; it begins at `offset` */
    bool is_free;     /* such an object that has ended */
    bool is_part;     /* of the objects of its parent */
    bool is_variable; /* a root whose whole name is that of one */
    bool is_single;   /* the value of such a variable */
    bool is_flat;     /* an object below any other root */
    uint8_t link;     /* the kind of container that the block is part of, or NMT_LINK_START */
    uint64_t span;    /* of a global that has no symbol: to the end of its last pointer */

    /* From DWARF: what lies in the block, from `offset` on, every `stride` bytes if that is not 0.
     */
    const struct nmt_types *types;
    struct nmt_type contents;
    uint64_t offset;
    uint64_t stride;
};
