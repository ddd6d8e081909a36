/*
 * C++ classes, from the vtable that an object begins with. A vtable counts only in memory of a
 * module that cannot be written, and its name comes from the module's file, never from the process.
 */
#pragma once

#include "census/language.h"

struct nmt_class {
    char *name;
    struct nmt_census_module *module;
    uint32_t offset; /* of the object in its block, after the counts of make_shared */
    const struct nmt_object_kind
        *kind; /* only for a language's objects, and then nothing else is */
};

struct nmt_classes;

struct nmt_classes *nmt_classes_new(struct nmt_census_modules *modules);
void nmt_classes_free(struct nmt_classes *classes);

/* The number, from 1 and below `limit`, of the class whose objects begin with `word`; or 0. */
uint32_t nmt_classes_find(struct nmt_classes *classes, const struct nmt_target_memory *memory,
                          uint64_t word, uint32_t limit);
/* The same for a kind of a language's objects, which has no number yet. */
uint32_t nmt_classes_add(struct nmt_classes *classes, const struct nmt_object_kind *kind,
                         uint32_t limit);
const struct nmt_class *nmt_classes_get(const struct nmt_classes *classes, uint32_t number);

/* Takes over a name, and returns it without the noise of the standard library, and not too long. */
char *nmt_class_name_shorten(char *name);
