#include "binary/debug_files.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <limits.h>
#include <lzma.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/arithmetic.h"
#include "base/units.h"

#define MAX_MINI_BYTES (256 * NMT_MIB)
#define MAX_CHECKSUMMED_BYTES (4 * NMT_GIB)

/* What the file must have: a build id, or failing that a checksum. */
struct identity {
    const char *build_id;
    uint32_t checksum;
    ino_t own_inode; /* the binary's, which has the right build id too */
};

static bool has_identity(const struct nmt_elf_file *file, const struct identity *identity)
{
    uint8_t buffer[16384];
    uLong checksum = 0;
    ssize_t count;

    if (identity->build_id)
        return g_strcmp0(file->build_id, identity->build_id) == 0;
    if ((uint64_t)file->status.st_size > MAX_CHECKSUMMED_BYTES)
        return false;
    for (off_t done = 0; (count = pread(file->fd, buffer, sizeof(buffer), done)) > 0; done += count)
        checksum = crc32(checksum, buffer, (uInt)count);
    return checksum == identity->checksum;
}

/* A link often repeats the binary's own name, and so finds it, or its like in another root. */
static bool is_stripped_binary(const struct nmt_elf_file *file)
{
    return nmt_elf_file_section(file, ".text") && !nmt_elf_file_section(file, ".symtab") &&
           !nmt_elf_file_has_dwarf(file);
}

/* Takes over `fd`. Returns NULL without an error for what was never meant as a debug file. */
static struct nmt_elf_file *open_matching(int fd, const struct identity *identity, GError **error)
{
    struct nmt_elf_file *file = nmt_elf_file_open(fd, error);

    if (!file)
        return NULL;
    if (file->status.st_ino != identity->own_inode && !is_stripped_binary(file)) {
        if (!elf_nextscn(file->elf, NULL))
            nmt_fail(error, EINVAL, "it is truncated");
        else if (!has_identity(file, identity))
            nmt_fail(error, EINVAL, "it is from another build");
        else
            return file;
    }
    nmt_elf_file_free(file);
    return NULL;
}

/* The error, if any, is of the first file that was refused. */
static struct nmt_elf_file *open_first(const struct nmt_debug_search *search, const GArray *places,
                                       const struct identity *identity, guint *index,
                                       GError **error)
{
    g_autoptr(GError) refusal = NULL;

    for (*index = 0; *index < places->len; ++*index) {
        const struct nmt_debug_place *place =
            &g_array_index(places, struct nmt_debug_place, *index);
        int fd = nmt_debug_search_open(search, place);
        bool is_first = !refusal;
        struct nmt_elf_file *file =
            fd < 0 ? NULL : open_matching(fd, identity, is_first ? &refusal : NULL);

        if (file)
            return file;
        if (is_first)
            g_prefix_error(&refusal, "%s: ", place->path);
    }
    if (refusal)
        g_propagate_error(error, g_steal_pointer(&refusal));
    return NULL;
}

struct nmt_elf_file *nmt_debug_file_find(const struct nmt_elf_file *binary,
                                         struct nmt_debug_search *search, GError **error)
{
    struct identity identity = {.build_id = binary->build_id, .own_inode = binary->status.st_ino};
    g_autoptr(GArray) places =
        nmt_debug_search_separate(search, dwelf_elf_gnu_debuglink(binary->elf, &identity.checksum));
    guint index;
    struct nmt_elf_file *file = open_first(search, places, &identity, &index, error);

    if (file) {
        search->debug_file = g_array_index(places, struct nmt_debug_place, index);
        search->debug_file.path = g_strdup(search->debug_file.path);
    }
    return file;
}

/* .gnu_debugaltlink has a path, and then a build id. NULL if it is damaged. */
static char *build_id_in_link(const char *link, size_t size)
{
    size_t path_size = strnlen(link, MIN(size, PATH_MAX)) + 1;

    return path_size < MIN(size, PATH_MAX)
               ? nmt_build_id_text(link + path_size, (ssize_t)(size - path_size))
               : NULL;
}

char *nmt_debug_file_shared_id(const struct nmt_elf_file *file)
{
    const Elf_Data *link = elf_rawdata(nmt_elf_file_section(file, ".gnu_debugaltlink"), NULL);

    return link && link->d_buf ? build_id_in_link(link->d_buf, link->d_size) : NULL;
}

struct nmt_elf_file *nmt_debug_file_find_shared(GBytes *link, const struct nmt_debug_search *search,
                                                GError **error)
{
    gsize size;
    const char *path = g_bytes_get_data(link, &size);
    g_autofree char *build_id = build_id_in_link(path, size);
    if (!build_id) {
        nmt_fail(error, EINVAL, "section .gnu_debugaltlink is damaged");
        return NULL;
    }

    g_autoptr(GArray) places = nmt_debug_search_shared(search, build_id, path);
    g_autoptr(GError) refusal = NULL;
    guint index;
    struct nmt_elf_file *file =
        open_first(search, places, &(struct identity){.build_id = build_id}, &index, &refusal);
    if (refusal)
        g_propagate_error(error, g_steal_pointer(&refusal));
    else if (!file)
        nmt_fail(error, ENOENT, "%s, which dwz made for it, is missing", path);
    return file;
}

GBytes *nmt_debug_file_unpack_mini(const struct nmt_elf_file *binary, GError **error)
{
    Elf_Scn *section = nmt_elf_file_section(binary, ".gnu_debugdata");
    const Elf_Data *packed = section ? elf_rawdata(section, NULL) : NULL;
    uint64_t memory_limit = MAX_MINI_BYTES;
    size_t consumed = 0;
    size_t produced = 0;

    if (!packed)
        return NULL;
    /* Only the pages that the decoder fills are ever touched. */
    g_autofree uint8_t *unpacked = g_try_malloc(MAX_MINI_BYTES);
    if (!unpacked ||
        lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed->d_buf, &consumed, packed->d_size,
                                  unpacked, &produced, MAX_MINI_BYTES) != LZMA_OK) {
        nmt_fail(error, EINVAL, "section .gnu_debugdata is corrupt, or unpacks to more than %s",
                 nmt_size_label(MAX_MINI_BYTES).text);
        return NULL;
    }
    return g_bytes_new(unpacked, produced);
}
