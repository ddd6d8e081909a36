/*
 * Reading objects of V8's heap while it runs. Its collector may move one meanwhile, so every
 * object's kind is checked, and no more is assumed of layouts than all releases share.
 */
#pragma once

#include "binary/image.h"

enum nmt_v8_kind {
    NMT_V8_OTHER,
    NMT_V8_CODE_OBJECT,
    NMT_V8_FUNCTION, /* a SharedFunctionInfo */
    NMT_V8_INTERPRETER_DATA,
    NMT_V8_ARRAY,
    NMT_V8_WEAK_ARRAY,
    NMT_V8_BYTES
};

#define NMT_V8_TYPE_COUNT 10

/* From the constants that V8 exports for debuggers. One that it lacks is 0. */
struct nmt_v8_types {
    uint32_t numbers[NMT_V8_TYPE_COUNT];
    uint32_t type_offset;
    uint32_t code_header_bytes; /* before V8 11.2, when an object held its instructions itself */
};

/* The image owns them. */
const struct nmt_v8_types *nmt_v8_types_of(struct nmt_image *image);

struct nmt_v8_objects {
    const struct nmt_v8_types *types;
    int memory;
};

/* An object is a tagged pointer, which may be weak. What cannot be read is 0, or NMT_V8_OTHER. */
enum nmt_v8_kind nmt_v8_kind_of(const struct nmt_v8_objects *objects, uint64_t object);
uint64_t nmt_v8_word(const struct nmt_v8_objects *objects, uint64_t object, int64_t index);
uint64_t nmt_v8_element(const struct nmt_v8_objects *objects, uint64_t array, uint64_t index);

/* The contents of an array of bytes, or NULL. */
GBytes *nmt_v8_bytes(const struct nmt_v8_objects *objects, uint64_t array);

static inline uint64_t nmt_v8_address(uint64_t object)
{
    return object & ~UINT64_C(3);
}
