/*
 * What changes when a process is a HotSpot JVM: its memory goes by NMT's categories, from the
 * JVM's own tags, from rules on its stacks, or from the ranges in its structures.
 */
#pragma once

#include "core/runtimes.h"
#include "runtime/hotspot/java_frames.h"
#include "runtime/hotspot/spaces.h"

struct nmt_jvm {
    struct nmt_hotspot_vm *vm;
    const struct nmt_module *module;
    struct nmt_java_frames *java; /* the resolver's; NULL if another runtime steps its frames */
    bool is_forked;               /* it shares those with its parent, whose memory they follow */

    uint16_t category_of_tag[UINT8_MAX + 1]; /* by an event's tag */
    uint16_t category_of_use[NMT_HOTSPOT_USE_COUNT];
    uint16_t other_category;
    uint16_t unknown_category;
    uint16_t chunk_category;
    uint16_t native_threads;
    GByteArray *counted_by_nmt; /* a flag for each site */

    uint64_t header_bytes; /* that NMT puts around each block, if it is on */
    uint64_t chunk_header_bytes;
    GHashTable *arenas;     /* their addresses */
    GHashTable *arena_tags; /* by tid: that of the arena that last wanted a chunk */
    GArray *arena_counts;   /* uint64_t by category, from the last reading */

    uint64_t started_by; /* when it was seen to have all its spaces, or 0 */
    unsigned uses_found; /* a bit for each */
    bool knows_all_threads;
    uint64_t repeated; /* resident bytes that the last reading had more than once */
};

extern const struct nmt_runtime nmt_hotspot_runtime;

static inline struct nmt_jvm *nmt_jvm_of(const struct nmt_process *process)
{
    return nmt_runtime_state(process, &nmt_hotspot_runtime);
}

/* NULL unless the module is HotSpot. */
struct nmt_jvm *nmt_jvm_recognise(struct nmt_process *process, const struct nmt_module *module);
struct nmt_jvm *nmt_jvm_inherit(struct nmt_process *child, const struct nmt_jvm *parent);
void nmt_jvm_free(struct nmt_jvm *jvm);

/* All below are only for a process that has a `jvm`. */

/* The site that takes the place of `key` for memory that NMT counts under `category`. */
uint32_t nmt_jvm_site(struct nmt_process *process, struct nmt_site_key key, uint16_t category);
bool nmt_jvm_nmt_counts(const struct nmt_jvm *jvm, uint32_t site);

/* Gives a block that the JVM tagged its site, and its size without NMT's header. */
void nmt_jvm_tag_block(struct nmt_process *process, const struct nmt_event *event,
                       struct nmt_allocation *allocation);

/* The site for a mapping call that would otherwise get `site`. */
uint32_t nmt_jvm_mapping_site(struct nmt_process *process, const struct nmt_event *event,
                              uint32_t site);
