#include "runtime/cpython/attributes.h"

#define MAX_ATTRIBUTES 512
/* Below an object whose type manages its dictionary. */
#define MANAGED_DICT 24
#define MANAGED_VALUES 32
#define OBJECT_MEMBER 6
#define OBJECT_MEMBER_OR_ERROR 16

struct member_definition {
    uint64_t name;
    int32_t type;
    uint64_t offset;
    int32_t flags;
    uint64_t doc;
};

static void add(const struct nmt_python_objects *objects, GArray *members, struct nmt_member member)
{
    g_autofree char *dotted = member.name ? g_strconcat(".", member.name, NULL) : NULL;
    g_autofree char *valid = dotted ? g_utf8_make_valid(dotted, -1) : NULL;

    member.name = valid ? g_string_chunk_insert_const(objects->strings, valid) : NULL;
    if (valid)
        g_array_append_val(members, member);
}

static void add_slots(const struct nmt_python_objects *objects, uint64_t object,
                      struct nmt_python_type type, GArray *members)
{
    for (int depth = 0; depth < NMT_PY_MAX_BASES; depth++) {
        struct member_definition slot;

        for (uint64_t i = 0;
             i < MAX_ATTRIBUTES && members->len < MAX_ATTRIBUTES &&
             nmt_python_fetch(objects, type.members + i * sizeof(slot), &slot, sizeof(slot)) &&
             slot.name;
             i++)
            if (slot.type == OBJECT_MEMBER || slot.type == OBJECT_MEMBER_OR_ERROR)
                add(objects, members,
                    (struct nmt_member){object + slot.offset, nmt_python_c_name(objects, slot.name),
                                        true});
        if (!nmt_python_read_type(objects, type.base, &type))
            return;
    }
}

/* Takes over `items`. */
static void add_items(const struct nmt_python_objects *objects, GArray *items, bool is_fixed,
                      GArray *members)
{
    for (guint i = 0; i < MIN(items->len, MAX_ATTRIBUTES); i++) {
        const struct nmt_python_item *item = &g_array_index(items, struct nmt_python_item, i);

        add(objects, members,
            (struct nmt_member){item->place, nmt_python_identifier(objects, item->key), is_fixed});
    }
    g_array_unref(items);
}

/* Values that need no dictionary, as their keys are the type's. */
static uint64_t values_of(const struct nmt_python_objects *objects, uint64_t object,
                          const struct nmt_python_type *type)
{
    if (objects->layout.minor >= 13)
        return type->flags & NMT_PY_INLINE_VALUES ? object + type->basic_size : 0;
    if (objects->layout.minor == 11)
        return nmt_python_word(objects, object - MANAGED_VALUES);
    /* It shares the word with the dictionary, and is told from that by being one less. */
    uint64_t tagged = nmt_python_word(objects, object - MANAGED_DICT);
    return tagged & 1 ? tagged + 1 : 0;
}

void nmt_python_list_attributes(const struct nmt_python_objects *objects, uint64_t object,
                                GArray *members)
{
    uint64_t class = nmt_python_word(objects, object + NMT_PY_TYPE);
    struct nmt_python_type type;

    if (!nmt_python_read_type(objects, class, &type))
        return;
    bool is_managed = objects->layout.minor >= 11 && type.flags & NMT_PY_MANAGED_DICT;
    uint64_t shared = type.flags & NMT_PY_HEAP_TYPE
                          ? nmt_python_word(objects, class + objects->layout.type_shared_keys)
                          : 0;
    uint64_t values = is_managed ? values_of(objects, object, &type) : 0;
    uint64_t dict = is_managed ? nmt_python_word(objects, object - MANAGED_DICT)
                    : type.dict_offset > 0
                        ? nmt_python_word(objects, object + (uint64_t)type.dict_offset)
                        : 0;

    add_slots(objects, object, type, members);
    if (values)
        add_items(objects, nmt_python_keys_items(objects, shared, values), true, members);
    if (dict && !(dict & 1))
        add_items(objects, nmt_python_dict_items(objects, dict),
                  shared == nmt_python_word(objects, dict + NMT_PY_DICT_KEYS), members);
}
