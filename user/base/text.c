#include "base/text.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

static bool steers_display(gunichar character)
{
    GUnicodeType type = g_unichar_type(character);

    return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
           type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *nmt_text_printable(const char *text)
{
    size_t plain = 0;

    while (g_ascii_isprint(text[plain]))
        plain++;
    /* Nearly all names are plain ASCII, and a report may have millions. */
    if (!text[plain])
        return g_strdup(text);

    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *safe = g_string_sized_new(strlen(valid));

    for (const char *next = valid; *next; next = g_utf8_next_char(next)) {
        gunichar character = g_utf8_get_char(next);

        if (steers_display(character))
            g_string_append_printf(safe, character < 0x100 ? "\\x%02x" : "\\u%04x", character);
        else
            g_string_append_unichar(safe, character);
    }
    return g_string_free(safe, FALSE);
}
