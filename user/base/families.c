#include "base/families.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

/* mkstemp's random letters may follow a prefix as short as "tmp". */
#define STEM_LENGTH 3

static void append_stem(GString *key, const char *name)
{
    size_t word = 0;
    bool has_digit = false;
    bool is_hex = true;

    name += strspn(name, "._");
    for (; g_ascii_isalnum(name[word]); word++) {
        has_digit |= g_ascii_isdigit(name[word]);
        is_hex &= g_ascii_isxdigit(name[word]);
    }
    for (size_t i = 0; !(has_digit && is_hex) && i < STEM_LENGTH && g_ascii_isalpha(name[i]); i++)
        g_string_append_c(key, name[i]);
}

char *nmt_family_key(const char *path)
{
    GString *key = g_string_new(NULL);

    for (const char *step = path; *step; step += strspn(step, "/:")) {
        append_stem(key, step);
        g_string_append_c(key, '/');
        step += strcspn(step, "/:");
    }
    return g_string_free(key, FALSE);
}

/* Part of a number or of a character would mislead. */
static bool splits_badly(char byte)
{
    return g_ascii_isdigit(byte) || byte & 0x80;
}

char *nmt_family_pattern(const char *pattern, const char *name)
{
    size_t lengths[] = {strlen(pattern), strlen(name)};
    size_t shorter = MIN(lengths[0], lengths[1]);
    size_t head = 0;
    size_t tail = 0;

    if (g_str_equal(pattern, name))
        return g_strdup(name);
    while (head < shorter && pattern[head] == name[head] && name[head] != '*')
        head++;
    while (head + tail < shorter && pattern[lengths[0] - 1 - tail] == name[lengths[1] - 1 - tail] &&
           name[lengths[1] - 1 - tail] != '*')
        tail++;
    while (head && splits_badly(name[head - 1]))
        head--;
    while (tail && splits_badly(name[lengths[1] - tail]))
        tail--;
    return g_strdup_printf("%.*s*%s", (int)head, name, name + lengths[1] - tail);
}
