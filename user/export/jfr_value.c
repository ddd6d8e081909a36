#include "export/jfr_value.h"

#include <string.h>

#include "base/text.h"

#define TEXT_NULL 0
#define TEXT_UTF8 3
#define LONGEST_NUMBER 9

/* Seven bits a byte, the lowest first, except that a ninth byte holds eight. */
void nmt_jfr_put_number(GString *value, uint64_t number)
{
    for (unsigned length = 1; length < LONGEST_NUMBER && number >= 0x80; length++, number >>= 7)
        g_string_append_c(value, (char)(number | 0x80));
    g_string_append_c(value, (char)number);
}

void nmt_jfr_put_text(GString *value, const char *text)
{
    g_autofree char *printable = text ? nmt_text_printable(text) : NULL;

    nmt_jfr_put_number(value, text ? TEXT_UTF8 : TEXT_NULL);
    if (text) {
        nmt_jfr_put_number(value, strlen(printable));
        g_string_append(value, printable);
    }
}

GString *nmt_jfr_value(const uint64_t *numbers, size_t count)
{
    GString *value = g_string_new(NULL);

    for (size_t i = 0; i < count; i++)
        nmt_jfr_put_number(value, numbers[i]);
    return value;
}
