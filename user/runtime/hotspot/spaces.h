/* Where a running HotSpot keeps what, from its own structures. Each needs a loaded `vm`. */
#pragma once

#include "runtime/hotspot/vm.h"

enum nmt_hotspot_use {
    NMT_HOTSPOT_HEAP,
    NMT_HOTSPOT_CODE,
    NMT_HOTSPOT_METASPACE,
    NMT_HOTSPOT_CLASS,
    NMT_HOTSPOT_SHARED_CLASSES,
    NMT_HOTSPOT_GC,
    NMT_HOTSPOT_INTERNAL,
    NMT_HOTSPOT_SAFEPOINT,
    NMT_HOTSPOT_THREAD,
    NMT_HOTSPOT_USE_COUNT
};

/* NMT's category for each. */
extern const char *const nmt_hotspot_use_names[NMT_HOTSPOT_USE_COUNT];

struct nmt_hotspot_space {
    uint64_t start;
    uint64_t end;
    enum nmt_hotspot_use use;
};

/* A GArray of struct nmt_hotspot_space: all that can be found but thread stacks. */
GArray *nmt_hotspot_spaces(struct nmt_hotspot_vm *vm);

/* A sealed span set. `*complete` says that every thread that the JVM knows of is in it. */
GArray *nmt_hotspot_stacks(struct nmt_hotspot_vm *vm, bool *complete);

/* Whether it is far enough into its start to have reserved all of its spaces. */
bool nmt_hotspot_has_started(struct nmt_hotspot_vm *vm);

struct nmt_hotspot_chunk {
    uint64_t address;
    uint64_t length; /* without its header */
};

/* Sets `chunks` to those of an Arena, unless it is changing or is none. Needs no loaded `vm`. */
bool nmt_hotspot_arena(struct nmt_hotspot_vm *vm, uint64_t arena, uint8_t *tag, GArray *chunks);
