/* What lies at an address in a running HotSpot's code cache, and how its frame is laid out. */
#pragma once

#include "runtime/hotspot/vm.h"

#define NMT_HOTSPOT_MAX_CODE_HEAPS 8
#define NMT_HOTSPOT_MAX_SCOPES 64

/* An interpreted frame on x86-64, in bytes from rbp. */
#define NMT_HOTSPOT_SENDER_SP_OFFSET (-8)
#define NMT_HOTSPOT_METHOD_OFFSET (-24)
#define NMT_HOTSPOT_BYTECODE_OFFSET (-64)

enum nmt_hotspot_code_kind {
    NMT_HOTSPOT_UNKNOWN_CODE,
    NMT_HOTSPOT_INTERPRETER,
    NMT_HOTSPOT_CALL_STUB, /* where C++ calls Java */
    NMT_HOTSPOT_STUB,
    NMT_HOTSPOT_COMPILED,
    NMT_HOTSPOT_DEOPTIMISED /* the frame's real return address is kept in the frame */
};

struct nmt_hotspot_scope {
    uint64_t method;
    uint32_t bci;
};

struct nmt_hotspot_code {
    enum nmt_hotspot_code_kind kind;
    uint64_t blob;
    uint64_t start;            /* of its instructions */
    uint64_t name;             /* the address of a stub's */
    uint32_t frame_bytes;      /* with the return address; 0 if the frame cannot be left */
    bool has_frame_pointer;    /* then it is left by that */
    uint32_t original_ip_slot; /* deoptimised: in bytes from sp */
    /* Compiled: the methods that are inlined here, innermost first, and last the one compiled. */
    unsigned scope_count;
    struct nmt_hotspot_scope scopes[NMT_HOTSPOT_MAX_SCOPES];
};

/* Both need a loaded `vm`. */
unsigned nmt_hotspot_code_heaps(struct nmt_hotspot_vm *vm,
                                uint64_t heaps[NMT_HOTSPOT_MAX_CODE_HEAPS]);
void nmt_hotspot_code_at(struct nmt_hotspot_vm *vm, uint64_t ip, bool after_call,
                         struct nmt_hotspot_code *code);

/* A number that no other nmethod in that place has had, or 0. */
uint64_t nmt_hotspot_compilation(struct nmt_hotspot_vm *vm, uint64_t blob);

/* The first field that Java frames need and this JVM does not list, or NULL. */
const char *nmt_hotspot_code_lacks(const struct nmt_hotspot_vm *vm);
