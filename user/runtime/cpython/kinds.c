#include "runtime/cpython/kinds.h"

#include "runtime/cpython/str.h"

#define FREE_LISTS "Python's free lists"
#define MAX_ADDRESSES 1000000
#define LEAST_CLASS_BYTES 800
#define GC_FLAGS 7
#define MANAGED_DICT_WORD 1
#define OBJECT_BYTES 16
#define ROUNDING_BYTES 31
#define LIST_ITEMS_WORD 3
#define DICT_VERSION_WORD 3
/* Before its frame. Above 0 it has ended, and its variables are stale. */
#define GENERATOR_STATE 5

static const char *const generators[] = {"generator", "coroutine", "async_generator", NULL};

enum state {
    UNTRACKED,
    TRACKED,
    FREED,
    STATE_COUNT
};

struct nmt_known_type {
    struct nmt_object_kind kinds[STATE_COUNT];
    uint64_t flags;
    uint64_t basic_size;
    uint64_t item_size;
    uint64_t shared_keys; /* how many attributes its objects can have without a dictionary */
    bool is_module;
    bool has_frame;
};

void nmt_python_kinds_init(struct nmt_python_kinds *kinds, const struct nmt_python_objects *objects)
{
    *kinds = (struct nmt_python_kinds){.objects = objects,
                                       .types = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                       .modules = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                                       .classes = g_hash_table_new(NULL, NULL),
                                       .lone_frames = g_hash_table_new(NULL, NULL)};
}

void nmt_python_kinds_clear(struct nmt_python_kinds *kinds)
{
    g_hash_table_unref(kinds->types);
    g_array_unref(kinds->modules);
    g_hash_table_unref(kinds->classes);
    g_hash_table_unref(kinds->lone_frames);
}

/* The name of the first of its bases that is built in, or its own. */
static const char *built_in_name(const struct nmt_python_objects *objects,
                                 struct nmt_python_type type)
{
    for (int depth = 0; type.flags & NMT_PY_HEAP_TYPE; depth++)
        if (depth == NMT_PY_MAX_BASES || !nmt_python_read_type(objects, type.base, &type))
            return "";
    const char *name = nmt_python_c_name(objects, type.name);
    return name ? name : "";
}

static struct nmt_object_kind describe(const struct nmt_python_objects *objects,
                                       const struct nmt_python_type *type, const char *base)
{
    unsigned minor = objects->layout.minor;
    bool has_managed_dict = minor >= 11 && type->flags & NMT_PY_MANAGED_DICT;

    bool is_class = type->flags & NMT_PY_HEAP_TYPE;
    struct nmt_object_kind kind = {
        .name = nmt_python_c_name(objects, type->name),
        .links_bytes = type->flags & NMT_PY_HAS_GC ? NMT_PY_GC_BYTES : 0,
        .has_members = is_class,
        .is_weak = g_str_has_prefix(base, "weak") ||
                   (!is_class && type->flags & (NMT_PY_LONG | NMT_PY_BYTES | NMT_PY_STR))};

    kind.offset = kind.links_bytes;
    if (has_managed_dict || (minor >= 12 && type->flags & NMT_PY_MANAGED_WEAKREF))
        kind.offset += NMT_OBJECT_STEP;
    if (has_managed_dict)
        kind.members_word = MANAGED_DICT_WORD;
    else if (type->dict_offset > 0 && type->dict_offset < (int64_t)NMT_PAGE_SIZE)
        kind.members_word =
            (uint16_t)((kind.offset + (uint64_t)type->dict_offset) / sizeof(uint64_t));
    kind.has_members |= kind.members_word;
    if (type->flags & NMT_PY_DICT)
        kind.counter_word = kind.offset / sizeof(uint64_t) + DICT_VERSION_WORD;
    return kind;
}

static struct nmt_known_type *read_type(const struct nmt_python_objects *objects, uint64_t address)
{
    struct nmt_python_type type;

    if (!nmt_python_read_type(objects, address, &type))
        return NULL;
    const char *base = built_in_name(objects, type);
    struct nmt_object_kind kind = describe(objects, &type, base);
    if (!kind.name)
        return NULL;

    struct nmt_known_type *known = g_new(struct nmt_known_type, 1);
    *known = (struct nmt_known_type){
        {kind,
         kind,
         {.name = "freed object",
          .last_holder = FREE_LISTS,
          .offset = kind.offset,
          .links_bytes = kind.links_bytes,
          .is_weak = true,
          .is_free = true}},
        type.flags,
        type.basic_size,
        type.item_size,
        type.flags & NMT_PY_HEAP_TYPE
            ? nmt_python_entries_at(
                  objects, nmt_python_word(objects, address + objects->layout.type_shared_keys))
                  .count
            : 0,
        g_str_equal(base, "module"),
        objects->layout.generator_frame ? g_strv_contains(generators, base)
                                        : g_str_equal(base, "frame")};
    known->kinds[TRACKED].last_holder = NMT_PYTHON_COLLECTOR;
    return known;
}

/* Most words are ruled out without a read. */
static bool may_be_type(const struct nmt_language_facts *facts, uint64_t address)
{
    uint32_t block = nmt_block_list_find(facts->blocks, address);

    if (block == NMT_NO_BLOCK)
        return nmt_census_module_at(facts->modules, address);
    return address - nmt_block_start(facts->blocks, block) == NMT_PY_GC_BYTES &&
           nmt_block_size(facts->blocks, block) >= LEAST_CLASS_BYTES;
}

static struct nmt_known_type *type_at(struct nmt_python_kinds *kinds, uint64_t address)
{
    void *known = NULL;

    if (address == kinds->last_address)
        return kinds->last;
    if (address % sizeof(address) || address < NMT_PAGE_SIZE)
        return NULL;
    if (!g_hash_table_lookup_extended(kinds->types, GSIZE_TO_POINTER(address), NULL, &known)) {
        if (!may_be_type(&kinds->objects->facts, address) ||
            g_hash_table_size(kinds->types) == MAX_ADDRESSES)
            return NULL;
        known = read_type(kinds->objects, address);
        g_hash_table_insert(kinds->types, GSIZE_TO_POINTER(address), known);
    }
    kinds->last_address = address;
    return kinds->last = known;
}

/* From 3.14 on the count has flags in its top bits, and a free list links its objects by it. */
static bool is_count(const struct nmt_python_kinds *kinds, uint64_t word)
{
    if (kinds->objects->layout.minor >= 14)
        word &= (UINT64_C(1) << 48) - 1;
    return word && word <= UINT32_MAX &&
           (word < NMT_MIB || word % sizeof(word) ||
            !nmt_census_module_at(kinds->objects->facts.modules, word));
}

static bool is_freed(const struct nmt_python_kinds *kinds, const uint64_t *object, size_t offset)
{
    if (!*object)
        return true;
    if (kinds->objects->layout.minor < 14 || (offset && object[-2]))
        return false;
    const struct nmt_block_list *blocks = kinds->objects->facts.blocks;
    uint32_t next = nmt_block_list_find(blocks, *object);
    return next != NMT_NO_BLOCK && nmt_block_start(blocks, next) + offset == *object;
}

/* A size that fits the block only as an allocator would round it. An extension may ask for more. */
static uint64_t if_fitting(uint64_t bytes, size_t count)
{
    return count * sizeof(uint64_t) - bytes <= ROUNDING_BYTES ? bytes : 0;
}

static uint64_t used_bytes(const struct nmt_python_layout *layout,
                           const struct nmt_known_type *type, const uint64_t *object, size_t count)
{
    uint64_t offset = type->kinds->offset;
    uint64_t bytes = offset + type->basic_size;

    if (layout->minor >= 13 && type->flags & NMT_PY_INLINE_VALUES)
        return bytes + layout->values_header + type->shared_keys * sizeof(uint64_t);
    if (type->flags & NMT_PY_STR && !(type->flags & NMT_PY_HEAP_TYPE))
        return count * sizeof(*object) > NMT_PY_STR_STATE && nmt_python_str_is_ascii(object)
                   ? OBJECT_BYTES
                   : 0;
    /* The named tuples of the standard library have more items than they admit to. */
    if (type->flags & NMT_PY_TUPLE && !g_str_equal(type->kinds->name, "tuple"))
        return 0;
    return if_fitting(
        bytes + (type->item_size ? object[NMT_PY_SIZE / sizeof(*object)] * type->item_size : 0),
        count);
}

static struct nmt_span words_at(uint64_t start, uint64_t count)
{
    return (struct nmt_span){.start = start, .end = start + count * sizeof(uint64_t)};
}

/* `object` has its basic size. */
static struct nmt_span used_buffer(unsigned minor, const struct nmt_known_type *type,
                                   uint64_t address, const uint64_t *object)
{
    uint64_t size = object[NMT_PY_SIZE / sizeof(*object)];

    /* Bytecode and its caches look like the low addresses of a heap without PIE. */
    if (type->item_size && type->item_size < sizeof(*object) && !(type->flags & NMT_PY_HEAP_TYPE))
        return (struct nmt_span){.start = address - type->kinds->offset,
                                 .end = address + type->basic_size};
    if (type->flags & NMT_PY_LIST)
        return words_at(object[LIST_ITEMS_WORD], size);
    if (minor < 11 && type->flags & NMT_PY_DICT)
        return words_at(object[NMT_PY_DICT_VALUES / sizeof(*object)], size);
    if (minor == 11 && type->flags & NMT_PY_MANAGED_DICT)
        return words_at(object[-4], type->shared_keys);
    if (minor == 12 && type->flags & NMT_PY_MANAGED_DICT && object[-3] & 1)
        return words_at(object[-3] + 1, type->shared_keys);
    return (struct nmt_span){0};
}

static void note_frame(const struct nmt_python_kinds *kinds, uint64_t address,
                       const uint64_t *object, size_t bytes)
{
    const struct nmt_python_layout *layout = &kinds->objects->layout;
    size_t code = layout->generator_frame + layout->walk.frame_code;

    if (code + sizeof(*object) > bytes ||
        (layout->generator_frame &&
         ((const int8_t *)object)[layout->generator_frame - GENERATOR_STATE] > 0))
        return;
    void *key = GSIZE_TO_POINTER(object[code / sizeof(*object)]);
    g_hash_table_insert(kinds->lone_frames, key,
                        g_hash_table_contains(kinds->lone_frames, key)
                            ? NULL
                            : GSIZE_TO_POINTER(address + layout->generator_frame));
}

static struct nmt_recognition recognise_live(struct nmt_python_kinds *kinds, uint32_t block,
                                             struct nmt_known_type *type, const uint64_t *object,
                                             size_t count)
{
    const struct nmt_python_layout *layout = &kinds->objects->layout;
    uint64_t address = nmt_block_start(kinds->objects->facts.blocks, block) + type->kinds->offset;
    bool is_tracked = type->kinds->links_bytes && object[-2] & ~(uint64_t)GC_FLAGS;
    uint64_t least = type->flags & NMT_PY_DICT   ? NMT_PY_DICT_VALUES + sizeof(*object)
                     : type->flags & NMT_PY_LIST ? (LIST_ITEMS_WORD + 1) * sizeof(*object)
                                                 : 0;

    if (type->has_frame)
        note_frame(kinds, address, object, count * sizeof(*object) - type->kinds->offset);
    if (type->is_module)
        g_array_append_val(kinds->modules, address);
    if (type->flags & NMT_PY_METATYPE)
        g_hash_table_add(kinds->classes, GSIZE_TO_POINTER(address));
    return (struct nmt_recognition){&type->kinds[is_tracked ? TRACKED : UNTRACKED],
                                    used_bytes(layout, type, object, count),
                                    type->kinds->offset + least <= count * sizeof(*object)
                                        ? used_buffer(layout->minor, type, address, object)
                                        : (struct nmt_span){0}};
}

static uint64_t used_keys_bytes(const struct nmt_python_layout *layout, const uint64_t *words,
                                size_t count)
{
    struct nmt_python_entries entries = count > NMT_PY_KEYS_WORDS && *words == 1
                                            ? nmt_python_entries_of(layout, words)
                                            : (struct nmt_python_entries){0};
    uint64_t entry_bytes = entries.words * sizeof(*words);

    return if_fitting(entries.offset + entries.room * entry_bytes, count)
               ? entries.offset + entries.count * entry_bytes
               : 0;
}

struct nmt_recognition nmt_python_recognise(struct nmt_python_kinds *kinds, uint32_t block,
                                            const uint64_t *words, size_t count)
{
    for (size_t offset = 0;
         offset <= 2 * NMT_OBJECT_STEP && offset + OBJECT_BYTES <= count * sizeof(*words);
         offset += NMT_OBJECT_STEP) {
        const uint64_t *object = words + offset / sizeof(*words);
        bool is_live = is_count(kinds, *object);
        struct nmt_known_type *type =
            is_live || is_freed(kinds, object, offset) ? type_at(kinds, object[1]) : NULL;

        if (type && type->kinds->offset == offset && is_live)
            return recognise_live(kinds, block, type, object, count);
        if (type && type->kinds->offset == offset && !(type->flags & NMT_PY_HEAP_TYPE))
            return (struct nmt_recognition){.kind = &type->kinds[FREED]};
    }
    return (struct nmt_recognition){.used_bytes =
                                        used_keys_bytes(&kinds->objects->layout, words, count)};
}
