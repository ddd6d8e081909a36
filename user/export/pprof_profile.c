#include "export/pprof_profile.h"

#include <zlib.h>

#include "base/text.h"

#define GZIP_WINDOW (MAX_WBITS + 16)

struct nmt_profile {
    ProtobufCBuffer buffer; /* first, so that its address is the profile's */
    GString *bytes;
    GHashTable *texts;
    GHashTable *functions; /* by the indices of name and file */
    GHashTable *markers;   /* by function */
    uint64_t mapping_count;
    uint64_t location_count;
};

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
    g_string_append_len(((struct nmt_profile *)buffer)->bytes, (const char *)bytes, (gssize)size);
}

struct nmt_profile *nmt_profile_new(void)
{
    struct nmt_profile *profile = g_new(struct nmt_profile, 1);

    *profile =
        (struct nmt_profile){.buffer = {append},
                             .bytes = g_string_new(NULL),
                             .texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                             .functions = g_hash_table_new(NULL, NULL),
                             .markers = g_hash_table_new(NULL, NULL)};
    nmt_profile_text(profile, "");
    return profile;
}

static void write_compressed(FILE *stream, const GString *bytes)
{
    z_stream zlib = {.next_in = (Bytef *)bytes->str};
    uint8_t block[1 << 14];
    int status = deflateInit2(&zlib, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, 8, Z_DEFAULT_STRATEGY);

    while (status == Z_OK) {
        size_t left = bytes->len - zlib.total_in;

        zlib.avail_in = MIN(left, UINT_MAX);
        zlib.next_out = block;
        zlib.avail_out = sizeof(block);
        status = deflate(&zlib, left == zlib.avail_in ? Z_FINISH : Z_NO_FLUSH);
        fwrite(block, 1, sizeof(block) - zlib.avail_out, stream);
    }
    deflateEnd(&zlib);
}

void nmt_profile_finish(struct nmt_profile *profile, FILE *stream)
{
    write_compressed(stream, profile->bytes);
    g_string_free(profile->bytes, TRUE);
    g_hash_table_unref(profile->texts);
    g_hash_table_unref(profile->functions);
    g_hash_table_unref(profile->markers);
    g_free(profile);
}

void nmt_profile_add(struct nmt_profile *profile, const NmtPprof__Profile *part)
{
    nmt_pprof__profile__pack_to_buffer(part, &profile->buffer);
}

int64_t nmt_profile_text(struct nmt_profile *profile, const char *text)
{
    void *index = NULL;

    if (text && !g_hash_table_lookup_extended(profile->texts, text, NULL, &index)) {
        g_autofree char *printable = nmt_text_printable(text);

        index = GUINT_TO_POINTER(g_hash_table_size(profile->texts));
        g_hash_table_insert(profile->texts, g_strdup(text), index);
        nmt_profile_add(profile, NMT_PPROF(Profile, profile, .n_texts = 1, .texts = &printable));
    }
    return GPOINTER_TO_UINT(index);
}

uint64_t nmt_profile_function(struct nmt_profile *profile, const char *name, const char *file)
{
    int64_t name_text = nmt_profile_text(profile, name);
    int64_t file_text = nmt_profile_text(profile, file);
    void *key = GSIZE_TO_POINTER((uint64_t)file_text << 32 | (uint64_t)name_text);
    uint64_t id = GPOINTER_TO_SIZE(g_hash_table_lookup(profile->functions, key));

    if (!id) {
        id = g_hash_table_size(profile->functions) + 1;
        NmtPprof__Function *function =
            NMT_PPROF(Function, function, .id = id, .name_text = name_text, .file_text = file_text);

        g_hash_table_insert(profile->functions, key, GSIZE_TO_POINTER(id));
        nmt_profile_add(profile,
                        NMT_PPROF(Profile, profile, .n_functions = 1, .functions = &function));
    }
    return id;
}

uint64_t nmt_profile_mapping(struct nmt_profile *profile, NmtPprof__Mapping *mapping)
{
    mapping->id = ++profile->mapping_count;
    nmt_profile_add(profile, NMT_PPROF(Profile, profile, .n_mappings = 1, .mappings = &mapping));
    return mapping->id;
}

uint64_t nmt_profile_location(struct nmt_profile *profile, NmtPprof__Location *location)
{
    location->id = ++profile->location_count;
    nmt_profile_add(profile, NMT_PPROF(Profile, profile, .n_locations = 1, .locations = &location));
    return location->id;
}

uint64_t nmt_profile_marker(struct nmt_profile *profile, const char *name)
{
    NmtPprof__Line *line =
        NMT_PPROF(Line, line, .function = nmt_profile_function(profile, name, NULL));
    void *key = GSIZE_TO_POINTER(line->function);
    uint64_t id = GPOINTER_TO_SIZE(g_hash_table_lookup(profile->markers, key));

    if (!id) {
        id = nmt_profile_location(profile,
                                  NMT_PPROF(Location, location, .n_lines = 1, .lines = &line));
        g_hash_table_insert(profile->markers, key, GSIZE_TO_POINTER(id));
    }
    return id;
}
