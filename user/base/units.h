/* Values as people type and read them. Parsers ignore letter case and surrounding spaces. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* "30", "1.5s", "250ms", "5 min", "1h30m", "1d". Must be positive. */
bool nmt_parse_duration(const char *text, uint64_t *nanoseconds, GError **error);

/* "4096", "64K", "32MB", "1GiB"; units are powers of 1024. */
bool nmt_parse_size(const char *text, uint64_t *bytes, GError **error);

/* "B", "KB", "MB", "GB", or "1", "K", "M", "G". */
bool nmt_parse_scale(const char *text, uint64_t *scale, GError **error);

/* "5" or "5%". Must be positive. */
bool nmt_parse_percent(const char *text, double *percent, GError **error);

/* Digits only, as for a PID or a port. */
bool nmt_parse_count(const char *text, uint64_t minimum, uint64_t maximum, uint64_t *count,
                     GError **error);

/* How many of something: also "250,000", "10k" or "1.5M", in powers of 1000, and "1Mi". */
bool nmt_parse_amount(const char *text, uint64_t minimum, uint64_t maximum, uint64_t *count,
                      GError **error);

/* Gives the index of `text` in the NULL-terminated `choices`. */
bool nmt_parse_choice(const char *text, const char *const *choices, unsigned *index,
                      GError **error);

const char *nmt_scale_name(uint64_t scale);

/* A short text returned by value, so that several can go into one printf. */
struct nmt_label {
    char text[48];
};

/* "1.5 MiB" */
struct nmt_label nmt_size_label(uint64_t bytes);

/* "1536KB", rounded to the nearest as NMT does. At scale 1 NMT gives no unit, and nor does this. */
struct nmt_label nmt_scaled_label(uint64_t bytes, uint64_t scale);
uint64_t nmt_scaled(uint64_t bytes, uint64_t scale);
