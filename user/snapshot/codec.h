/*
 * The primitives of the snapshot format. Each call writes its value or reads it back, so that one
 * description of the layout serves both ways. Reading is bounds-checked: after the first fault
 * `failed` is set, and every later value is zero.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct nmt_codec {
    GByteArray *output; /* NULL when reading */
    const uint8_t *next;
    const uint8_t *end;
    GStringChunk *strings; /* takes the strings that are read */
    uint64_t allowance;    /* the memory that reading may still take */
    uint64_t unsliced;     /* bytes of arrays that were read, less those of the slices into them */
    bool failed;
    bool too_large; /* it failed for want of allowance */
};

/* When reading, takes `bytes` from the allowance, or fails. */
void nmt_codec_claim(struct nmt_codec *codec, uint64_t bytes);
/* For a slice of an array. Diffs and replays copy each, so slices that overlap cost memory. */
void nmt_codec_claim_slice(struct nmt_codec *codec, uint64_t bytes);

void nmt_codec_u64(struct nmt_codec *codec, uint64_t *value);
void nmt_codec_i64(struct nmt_codec *codec, int64_t *value);
void nmt_codec_bool(struct nmt_codec *codec, bool *value);

/* These refuse a value that is not below `limit`. */
void nmt_codec_u32(struct nmt_codec *codec, uint32_t *value, uint64_t limit);
void nmt_codec_enum(struct nmt_codec *codec, uint8_t *value, unsigned limit);

void nmt_codec_optional_string(struct nmt_codec *codec, const char **text);
void nmt_codec_string(struct nmt_codec *codec, const char **text);

typedef void nmt_codec_element(struct nmt_codec *codec, void *element, const void *context);
void nmt_codec_array(struct nmt_codec *codec, GArray *array, nmt_codec_element *code,
                     const void *context);
