#include "census/typing.h"

#include <inttypes.h>

#define LARGE_BYTES (64 * NMT_KIB)
#define LARGEST_USUAL_OBJECT (16 * NMT_KIB)
#define SLACK_BYTES 32

static const struct container {
    const char *name;
    uint8_t links_bytes; /* before the element, in a node */
    bool is_array;
} containers[NMT_LINK_COUNT] = {[NMT_LINK_STRING] = {"string buffer", 0, false},
                                [NMT_LINK_VECTOR] = {"vector buffer", 0, true},
                                [NMT_LINK_MAP] = {"map node", 32, false},
                                [NMT_LINK_LIST] = {"list node", 16, false},
                                [NMT_LINK_HASH] = {"hash node", 8, false},
                                [NMT_LINK_BUCKETS] = {"hash buckets", 0, false},
                                [NMT_LINK_DEQUE] = {"deque index", 0, false},
                                [NMT_LINK_DEQUE_CHUNK] = {"deque chunk", 0, true}};

static const char *kept(const struct nmt_typing *typing, char *text)
{
    g_autofree char *name = nmt_class_name_shorten(text);

    return g_string_chunk_insert_const(typing->strings, name);
}

uint64_t nmt_typing_offset(const struct nmt_path *source, uint16_t word)
{
    uint64_t offset = word * sizeof(uint64_t);

    if (offset < containers[source->link].links_bytes)
        return offset;
    if (!source->contents.die.addr || offset < source->offset || source->link == NMT_LINK_BUCKETS ||
        source->link == NMT_LINK_DEQUE ||
        (word >= NMT_EXACT_WORDS &&
         (!source->stride || NMT_WORD_PERIOD * sizeof(uint64_t) % source->stride)))
        return NMT_NO_OFFSET;
    return source->stride ? offset % source->stride : offset;
}

/* A guess from the words around a pointer counts only if the block looks right too. */
static bool is_plausible(enum nmt_link link, uint16_t shape)
{
    switch (link) {
    case NMT_LINK_STRING:
        return shape == NMT_SHAPE_TEXT;
    case NMT_LINK_MAP:
        return shape == NMT_SHAPE_MAP_NODE;
    case NMT_LINK_LIST:
        return shape == NMT_SHAPE_LIST_NODE;
    case NMT_LINK_VECTOR:
    case NMT_LINK_DEQUE_CHUNK:
        return true;
    default:
        return link > NMT_LINK_START && shape <= NMT_SHAPE_CLASSES;
    }
}

bool nmt_typing_continues(const struct nmt_typing *typing, const struct nmt_path *source,
                          uint64_t offset, struct nmt_pointer pointer)
{
    return offset < containers[source->link].links_bytes && pointer.link >= NMT_LINK_START &&
           is_plausible(source->link, typing->graph->shapes[pointer.block]);
}

static void name_by_size(const struct nmt_typing *typing, struct nmt_path *path, uint64_t size)
{
    path->name =
        kept(typing, size <= NMT_EXACT_SIZE_BYTES ? g_strdup_printf("%" PRIu64 "-byte block", size)
                     : size <= LARGE_BYTES        ? g_strdup("block of 1 to 64 KiB")
                                                  : g_strdup("block over 64 KiB"));
}

static void make_container(const struct nmt_typing *typing, struct nmt_path *path,
                           enum nmt_link link, struct nmt_type element)
{
    struct nmt_type_facts facts = nmt_types_describe(path->types, element);

    path->link = link;
    path->name = kept(typing, g_strdup(containers[link].name));
    path->contents = facts.size && link != NMT_LINK_STRING ? element : (struct nmt_type){0};
    path->offset = containers[link].links_bytes;
    path->stride = containers[link].is_array ? facts.size : 0;
    g_free(facts.name);
}

/* A pool's large block is not of the class of its first object. */
static void make_class(const struct nmt_typing *typing, struct nmt_path *path, uint16_t shape,
                       uint64_t size)
{
    const struct nmt_class *class = nmt_classes_get(typing->classes, shape - NMT_SHAPE_CLASSES);

    path->offset = class->offset;
    path->types = nmt_census_module_types(typing->modules, class->module);
    if (path->types)
        path->contents = nmt_types_named(path->types, class->name);

    struct nmt_type_facts facts = nmt_types_describe(path->types, path->contents);
    bool is_pool =
        size > (facts.size ? MAX(2 * facts.size, NMT_EXACT_SIZE_BYTES) : LARGEST_USUAL_OBJECT);
    path->name =
        kept(typing, g_strconcat(is_pool ? "block that begins with " : "", class->name, NULL));
    g_free(facts.name);
}

/* A block much larger than the type is an array of it, unless the type goes on in an open end. */
static bool make_declared(const struct nmt_typing *typing, struct nmt_path *path,
                          struct nmt_type type, uint64_t size)
{
    struct nmt_type_facts facts = nmt_types_describe(path->types, type);
    g_autofree char *name = facts.name;
    bool is_array = facts.size && !facts.has_open_end && size >= 2 * facts.size &&
                    size > facts.size + SLACK_BYTES;

    if (!name || facts.size > size)
        return false;
    path->name = kept(typing, g_strconcat(name, is_array ? "[]" : "", NULL));
    path->contents = type;
    path->stride = facts.has_open_end ? 0 : facts.size;
    return true;
}

struct nmt_path nmt_typing_follow(const struct nmt_typing *typing, const struct nmt_path *source,
                                  uint64_t offset, struct nmt_pointer pointer)
{
    uint64_t size = nmt_block_size(typing->graph->blocks, pointer.block);
    uint16_t shape = typing->graph->shapes[pointer.block];
    g_autoptr(GString) members = g_string_new(NULL);
    struct nmt_pointee pointee = {0};
    enum nmt_link link = pointer.link;

    if (link >= NMT_LINK_START &&
        (source->link == NMT_LINK_BUCKETS || source->link == NMT_LINK_DEQUE)) {
        link = source->link == NMT_LINK_BUCKETS ? NMT_LINK_HASH : NMT_LINK_DEQUE_CHUNK;
        pointee = (struct nmt_pointee){NMT_POINTEE_ELEMENTS, source->contents};
    } else if (offset != NMT_NO_OFFSET && offset >= source->offset && source->contents.die.addr) {
        pointee =
            nmt_types_follow(source->types, source->contents, offset - source->offset, members);
    }
    struct nmt_path path = {.members = kept(typing, g_strdup(members->str)),
                            .link = NMT_LINK_START,
                            .types = source->types};
    bool is_plain = pointee.kind == NMT_POINTEE_PLAIN;

    if (!is_plain && is_plausible(link, shape))
        make_container(typing, &path, link, pointee.type);
    else if (shape > NMT_SHAPE_CLASSES)
        make_class(typing, &path, shape, size);
    else if (is_plain && link >= NMT_LINK_START && make_declared(typing, &path, pointee.type, size))
        return path;
    else if (shape == NMT_SHAPE_TEXT)
        path.name = kept(typing, g_strdup("text"));
    else
        name_by_size(typing, &path, size);
    return path;
}
