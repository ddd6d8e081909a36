#include "snapshot/codec.h"

#include <string.h>

#define MORE_BYTES 0x80

static void require(struct nmt_codec *codec, bool condition)
{
    codec->failed |= !condition;
}

void nmt_codec_claim(struct nmt_codec *codec, uint64_t bytes)
{
    if (codec->output || codec->failed)
        return;
    codec->failed = codec->too_large = bytes > codec->allowance;
    codec->allowance -= MIN(bytes, codec->allowance);
}

void nmt_codec_claim_slice(struct nmt_codec *codec, uint64_t bytes)
{
    uint64_t covered = MIN(bytes, codec->unsliced);

    codec->unsliced -= covered;
    nmt_codec_claim(codec, bytes - covered);
}

void nmt_codec_u64(struct nmt_codec *codec, uint64_t *value)
{
    if (codec->output) {
        uint8_t bytes[10];
        guint count = 0;

        for (uint64_t rest = *value; rest || !count; rest >>= 7)
            bytes[count++] = (uint8_t)(rest | (rest >> 7 ? MORE_BYTES : 0));
        g_byte_array_append(codec->output, bytes, count);
        return;
    }
    uint64_t number = 0;
    for (unsigned shift = 0; !codec->failed && codec->next < codec->end && shift < 64; shift += 7) {
        uint8_t byte = *codec->next++;

        number |= (uint64_t)(byte & ~MORE_BYTES) << shift;
        if (!(byte & MORE_BYTES)) {
            *value = number;
            return;
        }
    }
    codec->failed = true;
    *value = 0;
}

void nmt_codec_i64(struct nmt_codec *codec, int64_t *value)
{
    uint64_t zigzag = (uint64_t)*value << 1 ^ (*value < 0 ? UINT64_MAX : 0);

    nmt_codec_u64(codec, &zigzag);
    if (!codec->output)
        *value = (int64_t)(zigzag >> 1 ^ (zigzag & 1 ? UINT64_MAX : 0));
}

static uint64_t code_below(struct nmt_codec *codec, uint64_t value, uint64_t limit)
{
    nmt_codec_u64(codec, &value);
    require(codec, value < limit);
    return codec->failed && !codec->output ? 0 : value;
}

void nmt_codec_bool(struct nmt_codec *codec, bool *value)
{
    *value = code_below(codec, *value, 2);
}

void nmt_codec_u32(struct nmt_codec *codec, uint32_t *value, uint64_t limit)
{
    *value = (uint32_t)code_below(codec, *value, MIN(limit, UINT32_MAX));
}

void nmt_codec_enum(struct nmt_codec *codec, uint8_t *value, unsigned limit)
{
    *value = (uint8_t)code_below(codec, *value, limit);
}

void nmt_codec_optional_string(struct nmt_codec *codec, const char **text)
{
    uint64_t size = codec->output && *text ? strlen(*text) + 1 : 0;

    nmt_codec_u64(codec, &size);
    if (!size)
        return;
    size_t length = size - 1;
    if (codec->output) {
        g_byte_array_append(codec->output, (const uint8_t *)*text, (guint)length);
        return;
    }
    require(codec, length <= (size_t)(codec->end - codec->next) &&
                       g_utf8_validate_len((const char *)codec->next, length, NULL));
    nmt_codec_claim(codec, size);
    if (!codec->failed) {
        *text =
            g_string_chunk_insert_len(codec->strings, (const char *)codec->next, (gssize)length);
        codec->next += length;
    }
}

void nmt_codec_string(struct nmt_codec *codec, const char **text)
{
    nmt_codec_optional_string(codec, text);
    require(codec, *text);
}

/* The array grows as elements are read, so a false count cannot claim memory. */
void nmt_codec_array(struct nmt_codec *codec, GArray *array, nmt_codec_element *code,
                     const void *context)
{
    size_t stride = g_array_get_element_size(array);
    uint32_t count = array->len;

    nmt_codec_u32(codec, &count, UINT32_MAX);
    require(codec, codec->output || count <= (size_t)(codec->end - codec->next));
    nmt_codec_claim(codec, (uint64_t)count * stride);
    codec->unsliced += (uint64_t)count * stride;
    for (uint32_t i = 0; i < count && !codec->failed; i++) {
        if (!codec->output)
            g_array_set_size(array, i + 1);
        code(codec, array->data + i * stride, context);
    }
}
