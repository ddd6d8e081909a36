/*
 * Reading a running HotSpot by the names of its fields, through the tables that it exports for
 * debuggers (vmStructs). They survive stripping, and spare us the layout of each release.
 *
 * The memory may be changing, corrupt or hostile. A read that cannot be made gives 0 and sets
 * `failed`, which stays set: clear it, read all that belongs together, and then check it.
 */
#pragma once

#include "runtime/hotspot/binary.h"

struct nmt_hotspot_vm {
    const struct nmt_hotspot_binary *binary;
    uint64_t bias;
    int memory;
    bool failed;

    /* Known once it is loaded. */
    bool loaded;
    unsigned major_version; /* the JDK's; 7 stands for any earlier one too */
    char *release;          /* or NULL */

    GHashTable *fields;
    GHashTable *types;
    unsigned attempts;
};

/* `image` is a HotSpot. Takes over `memory`, which reads the process at its addresses, or is -1. */
struct nmt_hotspot_vm *nmt_hotspot_vm_new(struct nmt_image *image, uint64_t bias, int memory);
struct nmt_hotspot_vm *nmt_hotspot_vm_ref(struct nmt_hotspot_vm *vm);
void nmt_hotspot_vm_unref(struct nmt_hotspot_vm *vm);

/* False until the JVM has begun to make its heap, and for ever if its tables are unsound. */
bool nmt_hotspot_vm_load(struct nmt_hotspot_vm *vm);

bool nmt_hotspot_read(struct nmt_hotspot_vm *vm, uint64_t address, void *buffer, size_t size);
uint64_t nmt_hotspot_word(struct nmt_hotspot_vm *vm, uint64_t address);
/* A new copy of a short C string, or NULL. */
char *nmt_hotspot_text(struct nmt_hotspot_vm *vm, uint64_t address);

/* A `field` is written "Class::_member". `object` is ignored for a static one. */
bool nmt_hotspot_has(const struct nmt_hotspot_vm *vm, const char *field);
uint64_t nmt_hotspot_address(struct nmt_hotspot_vm *vm, uint64_t object, const char *field);
/* A pointer or an integer, with its sign extended if it has one. Fails if `object` is null. */
uint64_t nmt_hotspot_get(struct nmt_hotspot_vm *vm, uint64_t object, const char *field);
uint64_t nmt_hotspot_size_of(struct nmt_hotspot_vm *vm, const char *type);

/* The first word of a variable that only the symbol table names. */
uint64_t nmt_hotspot_global(struct nmt_hotspot_vm *vm, const char *symbol);
