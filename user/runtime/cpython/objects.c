#include "runtime/cpython/objects.h"

#include <string.h>

#include "runtime/cpython/str.h"

#define MAX_NAME_BYTES 200
#define MAX_TEXT_BYTES 4096
/* Of a dictionary that holds names. */
#define MAX_ITEMS 65536
#define GENERAL_KEYS 0
#define LEAST_SLOTS 8

struct old_keys {
    uint64_t references, size, lookup, usable, count;
};

struct keys {
    uint64_t references;
    uint8_t log_size, log_index_bytes, kind;
    uint32_t version;
    uint64_t usable, count;
};

uint64_t nmt_python_word(const struct nmt_python_objects *objects, uint64_t address)
{
    uint64_t word;

    return nmt_python_fetch(objects, address, &word, sizeof(word)) ? word : 0;
}

bool nmt_python_read_type(const struct nmt_python_objects *objects, uint64_t address,
                          struct nmt_python_type *type)
{
    const uint64_t wanted = NMT_PY_READY | NMT_PY_METATYPE;
    struct nmt_python_type metatype;

    return nmt_python_fetch(objects, address, type, sizeof(*type)) && type->flags & NMT_PY_READY &&
           type->flags <= UINT32_MAX && type->basic_size <= UINT32_MAX &&
           nmt_python_fetch(objects, type->type, &metatype, sizeof(metatype)) &&
           metatype.flags <= UINT32_MAX && (metatype.flags & wanted) == wanted &&
           metatype.basic_size - sizeof(metatype) < NMT_PAGE_SIZE;
}

/* A constant comes from the file, as its page may not be resident. */
const char *nmt_python_c_name(const struct nmt_python_objects *objects, uint64_t address)
{
    const struct nmt_census_module *module = nmt_census_module_at(objects->facts.modules, address);
    char name[MAX_NAME_BYTES];
    size_t size = module ? nmt_elf_file_read_constant(module->image->file, address - module->bias,
                                                      name, sizeof(name))
                         : 0;
    size_t in_page = MIN(sizeof(name), NMT_PAGE_SIZE - address % NMT_PAGE_SIZE);

    if (!size && nmt_python_fetch(objects, address, name, in_page))
        size = in_page;
    if (size == in_page && !memchr(name, 0, size) &&
        nmt_python_fetch(objects, address + size, name + size, sizeof(name) - size))
        size = sizeof(name);
    return memchr(name, 0, size) && *name ? g_string_chunk_insert_const(objects->strings, name)
                                          : NULL;
}

const char *nmt_python_text(const struct nmt_python_objects *objects, uint64_t str)
{
    uint64_t bytes[MAX_TEXT_BYTES / sizeof(uint64_t)];
    size_t size = objects->layout.walk.ascii_bytes;

    if (!nmt_python_fetch(objects, str, bytes, size))
        return NULL;
    size = nmt_python_str_bytes(&objects->layout, bytes, size);
    if (size > sizeof(bytes) || !nmt_python_fetch(objects, str, bytes, size) ||
        !(nmt_python_word(objects, bytes[NMT_PY_TYPE / sizeof(uint64_t)] +
                                       offsetof(struct nmt_python_type, flags)) &
          NMT_PY_STR))
        return NULL;
    g_autofree char *text = nmt_python_str_text(&objects->layout, bytes, size);
    return text ? g_string_chunk_insert_const(objects->strings, text) : NULL;
}

const char *nmt_python_identifier(const struct nmt_python_objects *objects, uint64_t str)
{
    const char *text = nmt_python_text(objects, str);

    if (!text || !*text || g_ascii_isdigit(*text) || strlen(text) > MAX_NAME_BYTES)
        return NULL;
    for (const char *next = text; *next; next = g_utf8_next_char(next))
        if (*next != '_' && !g_unichar_isalnum(g_utf8_get_char(next)))
            return NULL;
    return text;
}

struct nmt_python_entries nmt_python_entries_of(const struct nmt_python_layout *layout,
                                                const uint64_t words[NMT_PY_KEYS_WORDS])
{
    struct nmt_python_entries entries;
    struct old_keys old;
    struct keys keys;
    uint64_t slots;

    memcpy(&old, words, sizeof(old));
    memcpy(&keys, words, sizeof(keys));
    if (layout->minor < 11) {
        slots = old.size;
        entries = (struct nmt_python_entries){sizeof(old) + slots * (slots <= UINT8_MAX    ? 1
                                                                     : slots <= UINT16_MAX ? 2
                                                                                           : 4),
                                              old.count, slots * 2 / 3, 3};
    } else {
        slots = UINT64_C(1) << keys.log_size % 64;
        entries = (struct nmt_python_entries){
            sizeof(keys) + (UINT64_C(1) << keys.log_index_bytes % 64), keys.count, slots * 2 / 3,
            keys.kind == GENERAL_KEYS ? 3 : 2};
    }
    return slots - LEAST_SLOTS < UINT32_MAX && !(slots & (slots - 1)) &&
                   entries.count <= entries.room && entries.offset <= UINT32_MAX
               ? entries
               : (struct nmt_python_entries){0};
}

struct nmt_python_entries nmt_python_entries_at(const struct nmt_python_objects *objects,
                                                uint64_t keys)
{
    uint64_t words[NMT_PY_KEYS_WORDS];

    return nmt_python_fetch(objects, keys, words, sizeof(words))
               ? nmt_python_entries_of(&objects->layout, words)
               : (struct nmt_python_entries){0};
}

GArray *nmt_python_keys_items(const struct nmt_python_objects *objects, uint64_t keys,
                              uint64_t values)
{
    struct nmt_python_entries entries = nmt_python_entries_at(objects, keys);
    uint64_t start = keys + entries.offset;
    size_t count = MIN(entries.count, MAX_ITEMS);
    g_autofree uint64_t *words = g_new(uint64_t, count * entries.words + 1);
    GArray *items = g_array_new(FALSE, FALSE, sizeof(struct nmt_python_item));

    if (!nmt_python_fetch(objects, start, words, count * entries.words * sizeof(*words)))
        return items;
    for (size_t i = 0, last = entries.words - 1; i < count; i++, last += entries.words) {
        struct nmt_python_item item = {words[last - 1], words[last], start + last * sizeof(*words)};

        if (values) {
            item.place = values + objects->layout.values_header + i * sizeof(*words);
            item.value = nmt_python_word(objects, item.place);
        }
        if (item.key)
            g_array_append_val(items, item);
    }
    return items;
}

GArray *nmt_python_dict_items(const struct nmt_python_objects *objects, uint64_t dict)
{
    uint64_t flags = nmt_python_word(objects, nmt_python_word(objects, dict + NMT_PY_TYPE) +
                                                  offsetof(struct nmt_python_type, flags));

    return nmt_python_keys_items(
        objects, flags & NMT_PY_DICT ? nmt_python_word(objects, dict + NMT_PY_DICT_KEYS) : 0,
        nmt_python_word(objects, dict + NMT_PY_DICT_VALUES));
}

uint64_t nmt_python_lookup(const struct nmt_python_objects *objects, const GArray *items,
                           const char *key)
{
    for (guint i = 0; i < items->len; i++) {
        const struct nmt_python_item *item = &g_array_index(items, struct nmt_python_item, i);

        if (nmt_python_word(objects, item->key + NMT_PY_SIZE) == strlen(key) &&
            g_strcmp0(nmt_python_text(objects, item->key), key) == 0)
            return item->value;
    }
    return 0;
}
