#include "snapshot/recording.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

#include "snapshot/allowance.h"
#include "snapshot/storage.h"

#define MAGIC "NMTRREC\n"
#define MAGIC_BYTES 8
#define MARKER "NMTF"
#define MARKER_BYTES 4
/* A frame is only torn when a tracer or its machine dies. */
#define MAX_TORN_FRAMES 1000

struct frame_header {
    char marker[MARKER_BYTES];
    uint32_t kind;
    int64_t started;
    uint64_t elapsed;
    uint32_t timed_events;
    uint32_t size;
    uint32_t payload_checksum;
    uint32_t checksum; /* of the fields above */
};

static uint32_t checksum_of(const void *bytes, size_t size)
{
    return (uint32_t)crc32_z(0, bytes, size);
}

void nmt_recording_header(uint8_t header[NMT_RECORDING_HEADER_BYTES])
{
    const struct {
        char magic[MAGIC_BYTES];
        uint32_t version;
    } fields = {MAGIC, NMT_RECORDING_VERSION};

    memcpy(header, &fields, sizeof(fields));
}

bool nmt_recording_has_magic(const uint8_t *bytes, size_t size)
{
    return size >= MAGIC_BYTES && memcmp(bytes, MAGIC, MAGIC_BYTES) == 0;
}

bool nmt_recording_check_header(const uint8_t *bytes, size_t size, GError **error)
{
    uint32_t version;

    if (!nmt_recording_has_magic(bytes, size))
        return nmt_fail(error, EBADMSG, "is not a recording, which is what --record writes");
    if (size < NMT_RECORDING_HEADER_BYTES)
        return nmt_fail(error, EBADMSG, "is truncated: it ends inside the header");
    memcpy(&version, bytes + MAGIC_BYTES, sizeof(version));
    return version <= NMT_RECORDING_VERSION ||
           nmt_fail(error, ENOTSUP,
                    "has format version %u, newer than this nmtrace reads (%d); upgrade nmtrace",
                    version, NMT_RECORDING_VERSION);
}

GBytes *nmt_recording_frame(const struct nmt_snapshot *snapshot, enum nmt_frame_kind kind,
                            GError **error)
{
    g_autoptr(GBytes) payload = nmt_snapshot_encode(snapshot, error);
    if (!payload)
        return NULL;

    size_t size;
    const uint8_t *bytes = g_bytes_get_data(payload, &size);
    struct frame_header header = {
        MARKER, kind,           snapshot->started,        snapshot->duration,
        0,      (uint32_t)size, checksum_of(bytes, size), 0};
    for (guint i = 0; i < snapshot->processes->len; i++)
        header.timed_events +=
            ((const struct nmt_process_info *)snapshot->processes->pdata[i])->timeline.events->len;
    header.checksum = checksum_of(&header, offsetof(struct frame_header, checksum));

    GByteArray *frame =
        g_byte_array_append(g_byte_array_new(), (const uint8_t *)&header, sizeof(header));
    return g_byte_array_free_to_bytes(g_byte_array_append(frame, bytes, (guint)size));
}

static bool read_frame_header(const uint8_t *next, const uint8_t *end, struct frame_header *header)
{
    if ((size_t)(end - next) < sizeof(*header))
        return false;
    memcpy(header, next, sizeof(*header));
    return header->checksum == checksum_of(header, offsetof(struct frame_header, checksum)) &&
           header->kind <= NMT_FRAME_TICK && header->size <= (size_t)(end - next) - sizeof(*header);
}

GArray *nmt_recording_frames(const uint8_t *bytes, size_t size, unsigned *damaged, GError **error)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct nmt_recorded_frame));
    const uint8_t *end = bytes + size;
    struct frame_header header;
    uint64_t checked_in_vain = 0;
    uint64_t most_frames = nmt_allowance_available() / sizeof(struct nmt_recorded_frame);
    bool in_step = true;

    *damaged = 0;
    if (!nmt_recording_check_header(bytes, size, error))
        return NULL;
    for (const uint8_t *next = bytes + NMT_RECORDING_HEADER_BYTES; next && next < end;) {
        bool has_header = read_frame_header(next, end, &header);

        if (frames->len >= most_frames) {
            nmt_fail(error, ENOMEM, "has more frames than there is memory for");
            return NULL;
        }
        if (has_header &&
            header.payload_checksum == checksum_of(next + sizeof(header), header.size)) {
            struct nmt_recorded_frame frame = {header.kind,           header.timed_events,
                                               header.started,        header.elapsed,
                                               next + sizeof(header), header.size};

            g_array_append_val(frames, frame);
            next = frame.bytes + frame.size;
            in_step = true;
            continue;
        }
        *damaged += in_step;
        in_step = false;
        checked_in_vain += has_header ? header.size : 0;
        if (*damaged > MAX_TORN_FRAMES || checked_in_vain > 4 * size) {
            nmt_fail(error, EBADMSG, "is corrupt: too many of its frames are damaged");
            return NULL;
        }
        next = memmem(next + 1, (size_t)(end - next - 1), MARKER, MARKER_BYTES);
    }
    return g_steal_pointer(&frames);
}
