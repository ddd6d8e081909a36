#include "binary/zip.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/arithmetic.h"
#include "base/files.h"
#include "base/units.h"
#include "binary/fields.h"

#define MAX_DIRECTORY_BYTES (256 * NMT_MIB)
#define MAX_COMMENT_BYTES 0xffff
#define IN_ZIP64_FIELD 0xffffffff
#define ZIP64_FIELD_TAG 1
#define METHOD_STORED 0

/* Each record's signature and fixed size. */
enum {
    LOCAL_SIGNATURE = 0x04034b50,
    LOCAL_BYTES = 30,
    ENTRY_SIGNATURE = 0x02014b50,
    ENTRY_BYTES = 46,
    END_SIGNATURE = 0x06054b50,
    END_BYTES = 22,
    END64_SIGNATURE = 0x06064b50,
    END64_BYTES = 56,
    LOCATOR_SIGNATURE = 0x07064b50,
    LOCATOR_BYTES = 20
};

struct directory {
    uint64_t start;
    uint64_t size;
    uint64_t prefix; /* what comes before the archive, where its offsets do not count that */
};

struct entry {
    uint64_t header; /* where its local header is */
    uint64_t size;
    unsigned method;
    const char *name;
    size_t name_length;
};

static bool damaged(GError **error)
{
    return nmt_fail(error, EINVAL, "it is a damaged zip archive");
}

static bool find_directory(int fd, uint64_t file_size, struct directory *directory, GError **error)
{
    uint8_t tail[END64_BYTES + LOCATOR_BYTES + END_BYTES + MAX_COMMENT_BYTES];
    struct nmt_field_reader reader = {.bytes = tail, .size = MIN(file_size, sizeof(tail))};
    uint64_t tail_start = file_size - reader.size;
    bool is_read = nmt_file_read_at(fd, tail_start, tail, reader.size);

    for (uint64_t comment = 0; is_read && comment + END_BYTES <= reader.size; comment++) {
        uint64_t end = reader.size - END_BYTES - comment;

        if (tail[end] != (uint8_t)END_SIGNATURE ||
            nmt_fields_at(&reader, end, 4) != END_SIGNATURE ||
            nmt_fields_at(&reader, end + 20, 2) != comment)
            continue;
        bool is_wide =
            end >= END64_BYTES + LOCATOR_BYTES &&
            nmt_fields_at(&reader, end - LOCATOR_BYTES, 4) == LOCATOR_SIGNATURE &&
            nmt_fields_at(&reader, end - LOCATOR_BYTES - END64_BYTES, 4) == END64_SIGNATURE;
        unsigned width = is_wide ? 8 : 4;

        end -= is_wide ? END64_BYTES + LOCATOR_BYTES : 0;
        directory->size = nmt_fields_at(&reader, end + (is_wide ? 40 : 12), width);
        uint64_t stated_start = nmt_fields_next(&reader, width);
        directory->start = tail_start + end - directory->size;
        directory->prefix = directory->start - stated_start;
        return (directory->size <= tail_start + end && stated_start <= directory->start) ||
               damaged(error);
    }
    return nmt_fail(error, ENOEXEC, "it is no zip archive");
}

/* The zip64 field has, in this order, those of the three that did not fit in 32 bits. */
static void widen(struct nmt_field_reader *reader, uint64_t end, uint64_t *const values[3])
{
    while (reader->at + 4 <= end && !reader->has_failed) {
        uint64_t tag = nmt_fields_next(reader, 2);
        uint64_t length = nmt_fields_next(reader, 2);
        uint64_t next = reader->at + length;

        for (int i = 0; tag == ZIP64_FIELD_TAG && i < 3; i++)
            if (*values[i] == IN_ZIP64_FIELD)
                *values[i] = nmt_fields_next(reader, 8);
        reader->at = next;
    }
}

static bool read_entry(struct nmt_field_reader *reader, struct entry *entry)
{
    uint64_t start = reader->at;
    uint64_t signature = nmt_fields_next(reader, 4);

    entry->method = (unsigned)nmt_fields_at(reader, start + 10, 2);
    entry->size = nmt_fields_at(reader, start + 20, 4);
    uint64_t unpacked_size = nmt_fields_next(reader, 4);
    entry->name_length = nmt_fields_next(reader, 2);
    uint64_t extra_end = start + ENTRY_BYTES + entry->name_length + nmt_fields_next(reader, 2);
    uint64_t end = extra_end + nmt_fields_next(reader, 2);
    entry->header = nmt_fields_at(reader, start + 42, 4);
    if (signature != ENTRY_SIGNATURE || end > reader->size)
        return false;
    entry->name = (const char *)reader->bytes + start + ENTRY_BYTES;
    reader->at = start + ENTRY_BYTES + entry->name_length;
    widen(reader, extra_end, (uint64_t *const[]){&unpacked_size, &entry->size, &entry->header});
    reader->at = end;
    return !reader->has_failed;
}

/* Only the local header has the padding that aligns a member. Returns 0 if it is damaged. */
static uint64_t find_contents(int fd, uint64_t header)
{
    uint8_t bytes[LOCAL_BYTES];
    struct nmt_field_reader reader = {.bytes = bytes, .size = sizeof(bytes)};

    if (!nmt_file_read_at(fd, header, bytes, sizeof(bytes)) ||
        nmt_fields_next(&reader, 4) != LOCAL_SIGNATURE)
        return 0;
    uint64_t name_length = nmt_fields_at(&reader, 26, 2);
    return header + LOCAL_BYTES + name_length + nmt_fields_next(&reader, 2);
}

bool nmt_zip_find(int fd, uint64_t offset, struct nmt_zip_member *member, GError **error)
{
    struct directory directory = {0};
    struct entry nearest = {0};
    struct entry entry;
    struct stat status;

    if (fstat(fd, &status) != 0)
        return nmt_fail_errno(error, "it cannot be read");
    if (!find_directory(fd, (uint64_t)status.st_size, &directory, error))
        return false;
    if (directory.size > MAX_DIRECTORY_BYTES)
        return nmt_fail(error, EFBIG, "its zip directory is larger than the limit of %s",
                        nmt_size_label(MAX_DIRECTORY_BYTES).text);

    g_autofree uint8_t *entries = g_malloc(directory.size);
    struct nmt_field_reader reader = {.bytes = entries, .size = directory.size};
    if (!nmt_file_read_at(fd, directory.start, entries, directory.size))
        return damaged(error);
    while (reader.at < reader.size) {
        if (!read_entry(&reader, &entry) || entry.header > directory.start)
            return damaged(error);
        entry.header += directory.prefix;
        if (entry.header <= offset && entry.header >= nearest.header)
            nearest = entry;
    }

    uint64_t start = nearest.name ? find_contents(fd, nearest.header) : 0;
    if (nearest.name && (!start || nearest.size > nmt_excess(directory.start, start)))
        return damaged(error);
    if (offset < start || offset - start >= nearest.size || nearest.method != METHOD_STORED)
        return nmt_fail(error, EINVAL,
                        "it is a zip archive, and what is mapped is no uncompressed member of it");
    *member =
        (struct nmt_zip_member){g_strndup(nearest.name, nearest.name_length), start, nearest.size};
    return true;
}
