/* What the file of a libjvm says by itself: where to probe it, and the names of NMT's tags. */
#pragma once

#include "core/runtime.h"

enum nmt_jvm_kind {
    NMT_JVM_NONE,
    NMT_JVM_HOTSPOT,
    NMT_JVM_OTHER
};

struct nmt_hotspot_binary {
    struct nmt_image *image; /* which owns this */
    GArray *objects;         /* its variables, as struct nmt_symbol */
    GHashTable *objects_by_name;
    GArray *hooks; /* struct nmt_entry_point, one for each address */
    /* A sealed span set: the functions whose own calls of malloc are the ones that NMT counts. */
    GArray *allocating;
    GPtrArray *tag_names; /* by tag; empty if they are not there */
    bool reports_frees;   /* the hooks tell of all compiled code and methods that are freed */
};

/* Both are slow the first time, and then kept with the image. The second needs a HotSpot. */
enum nmt_jvm_kind nmt_hotspot_recognise(struct nmt_image *image);
const struct nmt_hotspot_binary *nmt_hotspot_binary_of(struct nmt_image *image);

static inline bool nmt_hotspot_binary_has_tags(const struct nmt_hotspot_binary *binary)
{
    return binary->tag_names->len && binary->allocating->len;
}

/* Where a variable was linked, or 0. */
uint64_t nmt_hotspot_binary_object(const struct nmt_hotspot_binary *binary, const char *symbol);

/* A new copy of a constant string in the file, or NULL. */
char *nmt_hotspot_binary_text(const struct nmt_hotspot_binary *binary, uint64_t address);
