#include "runtime/cpython/str.h"

#include <glib.h>
#include <string.h>

#define IS_COMPACT 0x20
#define IS_ASCII 0x40
#define REPLACEMENT 0xfffd

struct characters {
    size_t start;
    size_t width; /* 0 if there are none to be had */
    uint64_t count;
};

static struct characters characters_of(const struct nmt_python_layout *layout,
                                       const uint8_t *object, size_t size)
{
    uint8_t state = size > NMT_PY_STR_STATE ? object[NMT_PY_STR_STATE] : 0;
    struct characters found = {state & IS_ASCII ? layout->walk.ascii_bytes
                                                : layout->walk.compact_bytes,
                               state >> 2 & 7, 0};

    if (!(state & IS_COMPACT) || (found.width != 1 && found.width != 2 && found.width != 4))
        return (struct characters){0};
    memcpy(&found.count, object + NMT_PY_SIZE, sizeof(found.count));
    return found.count <= UINT32_MAX ? found : (struct characters){0};
}

size_t nmt_python_str_bytes(const struct nmt_python_layout *layout, const void *object, size_t size)
{
    struct characters found = characters_of(layout, object, size);

    return found.start + found.count * found.width;
}

char *nmt_python_str_text(const struct nmt_python_layout *layout, const void *object, size_t size)
{
    struct characters found = characters_of(layout, object, size);

    if (!found.width || found.start + found.count * found.width > size)
        return NULL;
    GString *text = g_string_sized_new(found.count);
    for (size_t i = 0; i < found.count; i++) {
        gunichar character = 0;

        memcpy(&character, (const char *)object + found.start + i * found.width, found.width);
        g_string_append_unichar(text, character && g_unichar_validate(character) ? character
                                                                                 : REPLACEMENT);
    }
    return g_string_free(text, FALSE);
}

bool nmt_python_str_is_ascii(const void *object)
{
    return (((const uint8_t *)object)[NMT_PY_STR_STATE] & (IS_COMPACT | IS_ASCII)) ==
           (IS_COMPACT | IS_ASCII);
}
