/* The binaries that a process has loaded: their variables, their constants and their types. */
#pragma once

#include "binary/types.h"
#include "census/target.h"

struct nmt_census_module {
    uint64_t start;
    uint64_t end;
    uint64_t bias;
    struct nmt_image *image;
    /* These are loaded on first use. */
    GArray *variables;
    struct nmt_types *types;
    bool has_tried_types;
};

struct nmt_census_modules {
    GArray *all;                 /* struct nmt_census_module, by address */
    uint64_t thread_local_bytes; /* of them all, in each thread */
    uint64_t bytes_for_types;
    bool lacks_types;
};

struct nmt_census_modules *nmt_census_modules_new(struct nmt_census_target *target,
                                                  const GArray *vmas);
void nmt_census_modules_free(struct nmt_census_modules *modules);

static inline struct nmt_census_module *
nmt_census_module_at(const struct nmt_census_modules *modules, uint64_t address)
{
    return nmt_ranges_find(modules->all, address);
}

/* The variable that covers an address of the process, or NULL. */
const struct nmt_symbol *nmt_census_module_variable(struct nmt_census_module *module,
                                                    uint64_t address);

/* NULL without DWARF, or if that would take more than is left of `bytes_for_types`. */
const struct nmt_types *nmt_census_module_types(struct nmt_census_modules *modules,
                                                struct nmt_census_module *module);
