/* Naming a place in a Java method, from a running HotSpot's metadata. */
#pragma once

#include "runtime/hotspot/vm.h"
#include "unwind/frames.h"

/* For a bytecode index that is not known. */
#define NMT_HOTSPOT_NO_BCI UINT32_MAX

/* Fails unless `method` is a sound Method that has such an index. */
bool nmt_hotspot_position_at(struct nmt_hotspot_vm *vm, uint64_t method, uint32_t bci,
                             struct nmt_managed_position *position);

/* The same from an interpreted frame's pointer to its bytecode, which must lie in the method. */
bool nmt_hotspot_position_of(struct nmt_hotspot_vm *vm, uint64_t method, uint64_t bytecode,
                             struct nmt_managed_position *position);

/* Where the JVM counts the classes that it has unloaded, or 0 if it keeps no such counters. */
uint64_t nmt_hotspot_unloaded_counter(struct nmt_hotspot_vm *vm);

/* HotSpot's compressed integers, as in its line tables and the scopes of compiled code. */
struct nmt_hotspot_stream {
    const uint8_t *next;
    const uint8_t *end;
    unsigned major_version;
    bool overrun;
};

uint32_t nmt_hotspot_stream_int(struct nmt_hotspot_stream *stream);
