/* The bytes of one value in a Flight Recorder file. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* These append a field to a value. Booleans, integers and keys of constants are all numbers. */
void nmt_jfr_put_number(GString *value, uint64_t number);
void nmt_jfr_put_text(GString *value, const char *text); /* made printable; may be NULL */

/* A new value that starts with these numbers. */
GString *nmt_jfr_value(const uint64_t *numbers, size_t count);
#define NMT_JFR_VALUE(...)                                                                         \
    nmt_jfr_value((const uint64_t[]){__VA_ARGS__}, G_N_ELEMENTS(((const uint64_t[]){__VA_ARGS__})))
