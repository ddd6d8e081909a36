#include "binary/debug_files.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <lzma.h>
#include <unistd.h>
#include <zlib.h>

#include "base/arithmetic.h"
#include "base/files.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define MAX_MINI_BYTES (256 * NMT_MIB)
#define MAX_CHECKSUMMED_BYTES (4 * NMT_GIB)

/* What the file must have: a build id, or failing that a checksum. */
struct identity {
    const char *build_id;
    uint32_t checksum;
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

static struct nmt_elf_file *open_matching(const char *path, const struct identity *identity,
                                          int root)
{
    for (int attempt = root < 0; attempt < 2; attempt++) {
        int fd =
            attempt ? nmt_file_open_regular(AT_FDCWD, path) : nmt_file_open_in_root(root, path);
        struct nmt_elf_file *file = fd < 0 ? NULL : nmt_elf_file_open(fd, NULL);

        if (file && has_identity(file, identity))
            return file;
        nmt_elf_file_free(file);
    }
    return NULL;
}

static struct nmt_elf_file *open_by_build_id(const struct identity *identity, int root)
{
    if (!identity->build_id)
        return NULL;
    g_autofree char *path = g_strdup_printf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug",
                                            identity->build_id, identity->build_id + 2);
    return open_matching(path, identity, root);
}

struct nmt_elf_file *nmt_debug_file_find(const struct nmt_elf_file *binary, const char *path,
                                         int root)
{
    static const char *const places[][2] = {{"/", "."}, {"/", ".debug"}, {DEBUG_DIRECTORY, "."}};
    struct identity identity = {.build_id = binary->build_id};
    struct nmt_elf_file *file = open_by_build_id(&identity, root);
    const char *link = dwelf_elf_gnu_debuglink(binary->elf, &identity.checksum);
    g_autofree char *directory = g_path_get_dirname(path);

    for (size_t i = 0; !file && link && i < G_N_ELEMENTS(places); i++) {
        g_autofree char *candidate =
            g_build_filename(places[i][0], directory, places[i][1], link, NULL);

        file = open_matching(candidate, &identity, root);
        /* The link often repeats the binary's own name, and the binary has the right build id. */
        if (file && file->status.st_ino == binary->status.st_ino)
            g_clear_pointer(&file, nmt_elf_file_free);
    }
    return file;
}

struct nmt_elf_file *nmt_debug_file_find_shared(Dwarf *dwarf, int root, bool *needed)
{
    const char *path;
    const void *id;
    ssize_t length = dwelf_dwarf_gnu_debugaltlink(dwarf, &path, &id);

    *needed = length != 0;
    if (length <= 0)
        return NULL;
    g_autofree char *hex = nmt_build_id_text(id, length);
    struct identity identity = {.build_id = hex};
    struct nmt_elf_file *file = open_by_build_id(&identity, root);
    return file || !hex ? file : open_matching(path, &identity, root);
}

GBytes *nmt_debug_file_unpack_mini(const struct nmt_elf_file *binary)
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
                                  unpacked, &produced, MAX_MINI_BYTES) != LZMA_OK)
        return NULL;
    return g_bytes_new(unpacked, produced);
}
