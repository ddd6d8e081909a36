/*
 * One chunk of a Flight Recorder file: a header, events, constant pools, and metadata that
 * describes the types of both. The layout is the one that the JDK's reader takes; there is no
 * specification. Ticks are nanoseconds.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "export/jfr_types.h"
#include "export/jfr_value.h"

struct nmt_jfr_chunk;

struct nmt_jfr_chunk *nmt_jfr_chunk_new(void);

/* Writes it, and frees it. `start` is tick 0, in nanoseconds since the epoch. */
void nmt_jfr_chunk_finish(struct nmt_jfr_chunk *chunk, FILE *stream, uint64_t start,
                          uint64_t duration);

/* These take over `value`, which holds the type's fields in order. */
void nmt_jfr_add_event(struct nmt_jfr_chunk *chunk, enum nmt_jfr_type type, GString *value);
/* Returns its key, which equal values share. Key 0 is null. */
uint64_t nmt_jfr_add_constant(struct nmt_jfr_chunk *chunk, enum nmt_jfr_type type, GString *value);

/* The same for a type whose one field is a text. */
uint64_t nmt_jfr_add_name(struct nmt_jfr_chunk *chunk, enum nmt_jfr_type type, const char *text);
