#include "census/members.h"

/* Members that have no fixed place are read only for kinds with so few objects. */
#define FEW_OBJECTS 100
#define MAX_READINGS 20000

struct nmt_members {
    struct nmt_open_language open;
    GHashTable *fixed; /* names, by route; NULL where there is none */
    GHashTable *names; /* struct nmt_member of `object`, by place */
    GArray *listed;
    uint64_t object;
    unsigned readings;
};

struct nmt_members *nmt_members_new(struct nmt_open_language language)
{
    struct nmt_members *members = g_new(struct nmt_members, 1);

    *members = (struct nmt_members){language,
                                    g_hash_table_new(NULL, NULL),
                                    g_hash_table_new(NULL, NULL),
                                    g_array_new(FALSE, FALSE, sizeof(struct nmt_member)),
                                    0,
                                    0};
    return members;
}

void nmt_members_free(struct nmt_members *members)
{
    g_hash_table_unref(members->fixed);
    g_hash_table_unref(members->names);
    g_array_unref(members->listed);
    g_free(members);
}

static void read_members(struct nmt_members *members, uint64_t object)
{
    members->readings++;
    members->object = object;
    g_hash_table_remove_all(members->names);
    g_array_set_size(members->listed, 0);
    members->open.language->list_members(members->open.state, object, members->listed);
    for (guint i = 0; i < members->listed->len; i++) {
        struct nmt_member *member = &g_array_index(members->listed, struct nmt_member, i);

        g_hash_table_insert(members->names, GSIZE_TO_POINTER(member->place), member);
    }
}

const char *nmt_members_name(struct nmt_members *members, const struct nmt_member_query *query)
{
    void *route = GSIZE_TO_POINTER(query->route);
    bool is_rare = query->kind->count <= FEW_OBJECTS;
    void *name = NULL;

    if (g_hash_table_lookup_extended(members->fixed, route, NULL, &name) ||
        (members->object != query->object && members->readings == MAX_READINGS))
        return name;
    if (members->object != query->object)
        read_members(members, query->object);

    const struct nmt_member *member =
        g_hash_table_lookup(members->names, GSIZE_TO_POINTER(query->place));
    bool is_fixed = member && member->is_fixed;
    name = member && (is_fixed || is_rare) ? (void *)member->name : NULL;
    if (is_fixed || !is_rare)
        g_hash_table_insert(members->fixed, route, name);
    return name;
}
