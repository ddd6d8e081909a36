/* A pprof profile in the making. Ids start at 1, and 0 is none. */
#pragma once

#include <glib.h>
#include <pprof.pb-c.h>
#include <stdio.h>

struct nmt_profile;

struct nmt_profile *nmt_profile_new(void);

/* Writes it compressed, and frees it. */
void nmt_profile_finish(struct nmt_profile *profile, FILE *stream);

/* Protobuf joins messages that follow one another, so a profile can be given in parts. */
void nmt_profile_add(struct nmt_profile *profile, const NmtPprof__Profile *part);

/* The text's index. It is stored once, made printable. NULL is the empty text. */
int64_t nmt_profile_text(struct nmt_profile *profile, const char *text);

/* These return the id that they give it. Equal functions share one. */
uint64_t nmt_profile_function(struct nmt_profile *profile, const char *name, const char *file);
uint64_t nmt_profile_mapping(struct nmt_profile *profile, NmtPprof__Mapping *mapping);
uint64_t nmt_profile_location(struct nmt_profile *profile, NmtPprof__Location *location);

/* A location that is only a name. */
uint64_t nmt_profile_marker(struct nmt_profile *profile, const char *name);

/* A pointer to a message with these members set: NMT_PPROF(Line, line, .number = 7). */
#define NMT_PPROF(Type, type, ...)                                                                 \
    (&(NmtPprof__##Type){PROTOBUF_C_MESSAGE_INIT(&nmt_pprof__##type##__descriptor), __VA_ARGS__})
