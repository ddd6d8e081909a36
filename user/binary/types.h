/* What DWARF says of the types of a binary's variables, and of what their pointers lead to. */
#pragma once

#include "binary/image.h"

/* No type if `die.addr` is NULL. */
struct nmt_type {
    Dwarf_Die die;
};

enum nmt_pointee_kind {
    NMT_POINTEE_UNKNOWN,
    NMT_POINTEE_PLAIN,
    NMT_POINTEE_ELEMENTS /* the pointer is within a container of libstdc++ */
};

struct nmt_pointee {
    enum nmt_pointee_kind kind;
    struct nmt_type type;
};

struct nmt_types;

/* Reads and indexes the image's DWARF. NULL if it has none. The image must outlive it. */
struct nmt_types *nmt_types_new(struct nmt_image *image);
void nmt_types_free(struct nmt_types *types);

/* Of the variable that begins at `address`, and of the struct or class with that qualified name. */
struct nmt_type nmt_types_of_variable(const struct nmt_types *types, uint64_t address);
struct nmt_type nmt_types_named(const struct nmt_types *types, const char *name);

/* Looks for a pointer at `offset` in the type, and appends the members on the way: ".db[].keys". */
struct nmt_pointee nmt_types_follow(const struct nmt_types *types, struct nmt_type type,
                                    uint64_t offset, GString *members);

struct nmt_type_facts {
    char *name;        /* new; NULL for void, a character or a function */
    uint64_t size;     /* 0 if unknown */
    bool has_open_end; /* its last member is an array that may go on past its size */
};

struct nmt_type_facts nmt_types_describe(const struct nmt_types *types, struct nmt_type type);
