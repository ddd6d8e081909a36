#include "snapshot/storage.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

#include "base/arithmetic.h"
#include "base/output.h"
#include "base/units.h"
#include "snapshot/allowance.h"
#include "snapshot/references.h"
#include "snapshot/tagged.h"
#include "snapshot/version_1.h"

#define MAGIC "NMTRACE\n"
#define MAGIC_BYTES 8
#define MAX_PAYLOAD_BYTES NMT_GIB
/* At the level that we write with, not even zeros shrink by half as much. */
#define MAX_COMPRESSION 512

/* Little-endian, as the only machines that nmtrace runs on are. */
struct header {
    char magic[MAGIC_BYTES];
    uint32_t version;
    uint32_t payload_bytes;
    uint32_t compressed_bytes;
};

GBytes *nmt_snapshot_encode(const struct nmt_snapshot *snapshot, GError **error)
{
    g_autoptr(GString) payload = nmt_tagged_write(snapshot);
    uLongf size = compressBound(payload->len);
    g_autofree uint8_t *file = g_malloc(sizeof(struct header) + size);
    if (nmt_references_check(snapshot, &(uint64_t){0}) || payload->len > MAX_PAYLOAD_BYTES ||
        compress2(file + sizeof(struct header), &size, (const Bytef *)payload->str, payload->len,
                  3) != Z_OK ||
        sizeof(struct header) + size > NMT_MAX_SNAPSHOT_BYTES) {
        nmt_fail(error, EFBIG, "the snapshot is past the limits of its format; lower --max-sites");
        return NULL;
    }
    struct header header = {MAGIC, NMT_SNAPSHOT_VERSION, (uint32_t)payload->len, (uint32_t)size};
    memcpy(file, &header, sizeof(header));
    return g_bytes_new_take(g_steal_pointer(&file), sizeof(header) + size);
}

static bool read_header(const uint8_t *bytes, size_t size, struct header *header, GError **error)
{
    if (!size)
        return nmt_fail(error, EBADMSG, "is empty");
    if (memcmp(bytes, MAGIC, MIN(size, MAGIC_BYTES)) != 0)
        return nmt_fail(error, EBADMSG,
                        "is not an nmtrace snapshot or recording, which -o and --record write");
    if (size < sizeof(*header))
        return nmt_fail(error, EBADMSG, "is truncated: it ends inside the header");
    memcpy(header, bytes, sizeof(*header));
    if (header->version > NMT_SNAPSHOT_VERSION)
        return nmt_fail(
            error, ENOTSUP,
            "has format version %u, newer than this nmtrace reads (%d); upgrade nmtrace",
            header->version, NMT_SNAPSHOT_VERSION);
    if (size - sizeof(*header) < header->compressed_bytes)
        return nmt_fail(error, EBADMSG, "is truncated: it has %zu of %zu bytes", size,
                        sizeof(*header) + header->compressed_bytes);
    if (!header->version || header->payload_bytes > MAX_PAYLOAD_BYTES ||
        size - sizeof(*header) > header->compressed_bytes ||
        header->payload_bytes > NMT_MIB + (uint64_t)header->compressed_bytes * MAX_COMPRESSION)
        return nmt_fail(error, EBADMSG, "is corrupt: its header does not fit its contents");
    return true;
}

static void refuse_as_too_large(uint64_t allowance, uint64_t available, GError **error)
{
    if (available < allowance)
        nmt_fail(error, ENOMEM, "needs more than the %s of memory that can be spared for it here",
                 nmt_size_label(available).text);
    else
        nmt_fail(error, EBADMSG, "is corrupt: it claims far larger tables than its size can hold");
}

struct nmt_snapshot *nmt_snapshot_decode_within(const uint8_t *bytes, size_t size,
                                                uint64_t *allowance, GError **error)
{
    struct header header = {0};

    if (!read_header(bytes, size, &header, error))
        return NULL;
    uint64_t available = nmt_allowance_available();
    uLongf length = header.payload_bytes;
    if (length > MIN(*allowance, available)) {
        refuse_as_too_large(*allowance, available, error);
        return NULL;
    }
    g_autofree uint8_t *payload = g_malloc(length + 1);
    if (uncompress(payload, &length, bytes + sizeof(header), header.compressed_bytes) != Z_OK ||
        length != header.payload_bytes) {
        nmt_fail(error, EBADMSG, "is corrupt: its contents fail their checksum");
        return NULL;
    }

    *allowance -= length;
    available = nmt_allowance_available();
    uint64_t granted = MIN(*allowance, available);
    struct nmt_snapshot *snapshot = nmt_snapshot_new();
    struct nmt_cursor cursor = {.next = payload, .end = payload + length, .allowance = granted};
    (header.version == 1 ? nmt_version_1_read : nmt_tagged_read)(&cursor, snapshot);

    uint64_t overlap = 0;
    const char *bad_table =
        nmt_cursor_require(&cursor, cursor.next == cursor.end, NMT_CURSOR_MALFORMED)
            ? nmt_references_check(snapshot, &overlap)
            : NULL;
    if (!bad_table && nmt_cursor_claim(&cursor, overlap)) {
        *allowance -= granted - cursor.allowance;
        return snapshot;
    }
    if (bad_table)
        nmt_fail(error, EBADMSG, "is corrupt: its %s do not fit its other tables", bad_table);
    else if (cursor.fault == NMT_CURSOR_TOO_LARGE)
        refuse_as_too_large(*allowance, available, error);
    else if (cursor.fault == NMT_CURSOR_UNKNOWN_WORD)
        nmt_fail(error, ENOTSUP,
                 "has a kind of row that is newer than this nmtrace; upgrade nmtrace");
    else
        nmt_fail(error, EBADMSG, "is corrupt: its contents are malformed at byte %td",
                 cursor.next - payload);
    nmt_snapshot_free(snapshot);
    return NULL;
}

struct nmt_snapshot *nmt_snapshot_decode(const uint8_t *bytes, size_t size, GError **error)
{
    return nmt_snapshot_decode_within(bytes, size, &(uint64_t){nmt_allowance_for_file(size)},
                                      error);
}

static void write_bytes(FILE *stream, const void *data)
{
    gsize size;
    const void *bytes = g_bytes_get_data((GBytes *)data, &size);

    fwrite(bytes, 1, size, stream);
}

bool nmt_snapshot_save(const struct nmt_snapshot *snapshot, const char *path, GError **error)
{
    g_autoptr(GBytes) bytes = nmt_snapshot_encode(snapshot, error);

    return bytes && nmt_output_write(path, write_bytes, bytes, error);
}
