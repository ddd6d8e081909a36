/* Reading single objects of a running interpreter. Any may change or be freed meanwhile. */
#pragma once

#include "census/language.h"
#include "runtime/cpython/layout.h"

/* tp_flags */
#define NMT_PY_INLINE_VALUES (1U << 2)
#define NMT_PY_MANAGED_WEAKREF (1U << 3)
#define NMT_PY_MANAGED_DICT (1U << 4)
#define NMT_PY_HEAP_TYPE (1U << 9)
#define NMT_PY_READY (1U << 12)
#define NMT_PY_HAS_GC (1U << 14)
#define NMT_PY_LONG (1U << 24)
#define NMT_PY_LIST (1U << 25)
#define NMT_PY_TUPLE (1U << 26)
#define NMT_PY_BYTES (1U << 27)
#define NMT_PY_STR (1U << 28)
#define NMT_PY_DICT (1U << 29)
#define NMT_PY_METATYPE (1U << 31)

#define NMT_PY_MAX_BASES 32

/* The start of PyTypeObject. */
struct nmt_python_type {
    uint64_t references, type, size, name, basic_size, item_size;
    uint64_t unread_slots[15];
    uint64_t flags;
    uint64_t unread_hooks[8];
    uint64_t members, accessors, base, dict, get, set;
    int64_t dict_offset;
};

struct nmt_python_objects {
    struct nmt_language_facts facts;
    struct nmt_python_layout layout; /* `interpreters` is an address */
    GStringChunk *strings;
};

static inline bool nmt_python_fetch(const struct nmt_python_objects *objects, uint64_t address,
                                    void *buffer, size_t size)
{
    return nmt_target_fetch(objects->facts.memory, address, buffer, size);
}

/* 0 if it cannot be read. */
uint64_t nmt_python_word(const struct nmt_python_objects *objects, uint64_t address);

/* False unless a finished type is there. */
bool nmt_python_read_type(const struct nmt_python_objects *objects, uint64_t address,
                          struct nmt_python_type *type);

/* These give NULL for what is too long for a name. `objects` keeps the strings. */
const char *nmt_python_c_name(const struct nmt_python_objects *objects, uint64_t address);
const char *nmt_python_text(const struct nmt_python_objects *objects, uint64_t str);
/* And for any text that is no identifier, as that is the program's data. */
const char *nmt_python_identifier(const struct nmt_python_objects *objects, uint64_t str);

/* The table of a dictionary's keys. */
struct nmt_python_entries {
    uint64_t offset;
    uint64_t count;
    uint64_t room;
    size_t words; /* of each: a key and a value, perhaps after a hash */
};

#define NMT_PY_KEYS_WORDS 5

/* By its first words; all zeros if those make no sense. */
struct nmt_python_entries nmt_python_entries_of(const struct nmt_python_layout *layout,
                                                const uint64_t words[NMT_PY_KEYS_WORDS]);
struct nmt_python_entries nmt_python_entries_at(const struct nmt_python_objects *objects,
                                                uint64_t keys);

struct nmt_python_item {
    uint64_t key;
    uint64_t value;
    uint64_t place; /* of the value */
};

/* New arrays of struct nmt_python_item, in the order of insertion. `values` may be 0. */
GArray *nmt_python_keys_items(const struct nmt_python_objects *objects, uint64_t keys,
                              uint64_t values);
GArray *nmt_python_dict_items(const struct nmt_python_objects *objects, uint64_t dict);

/* The value of the item whose key is that text, or 0. */
uint64_t nmt_python_lookup(const struct nmt_python_objects *objects, const GArray *items,
                           const char *key);
