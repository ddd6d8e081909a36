#include "snapshot/strings.h"

const char *nmt_snapshot_string(GStringChunk *strings, const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;

    return valid ? g_string_chunk_insert_const(strings, valid) : NULL;
}
