/* The names of the members of a language's objects, read from as few of them as will do. */
#pragma once

#include "census/language.h"

struct nmt_members;

struct nmt_members *nmt_members_new(struct nmt_open_language language);
void nmt_members_free(struct nmt_members *members);

/* One pointer of an object, or of a block that the object leads to. */
struct nmt_member_query {
    const struct nmt_object_kind *kind;
    uint64_t object;
    uint64_t route; /* the same for the same way from any object of the kind */
    uint64_t place;
};

/* NULL if it is no member, or its name cannot be had cheaply. */
const char *nmt_members_name(struct nmt_members *members, const struct nmt_member_query *query);
