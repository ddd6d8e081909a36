#include "snapshot/load.h"

#include <fcntl.h>

#include "base/files.h"
#include "snapshot/replay.h"
#include "snapshot/storage.h"

struct nmt_snapshot *nmt_snapshot_load_at(const char *path, const char *at, GError **error)
{
    size_t size;
    g_autofree char *bytes = nmt_file_read(
        AT_FDCWD, path, NMT_MAX_RECORDING_BYTES + NMT_MAX_SNAPSHOT_BYTES, &size, error);
    if (!bytes)
        return NULL;

    struct nmt_snapshot *snapshot = at || nmt_recording_has_magic((const uint8_t *)bytes, size)
                                        ? nmt_replay((const uint8_t *)bytes, size, at, error)
                                        : nmt_snapshot_decode((const uint8_t *)bytes, size, error);
    if (!snapshot)
        g_prefix_error(error, "%s ", path);
    return snapshot;
}

struct nmt_snapshot *nmt_snapshot_load(const char *path, GError **error)
{
    return nmt_snapshot_load_at(path, NULL, error);
}
