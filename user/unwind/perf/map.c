#include "unwind/perf/map.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/units.h"

#define READ_BYTES (64 * NMT_KIB)
/* A file's times lag by up to a tick of the kernel's clock, and are set just before the write. */
#define STAMP_ERROR (20 * NMT_MILLISECOND)
/* A name may have line breaks in it, which leave pieces that are no entries. */
#define MALFORMED_ALLOWANCE 16

struct nmt_perf_map *nmt_perf_map_new(int fd)
{
    struct nmt_perf_map *map = g_new(struct nmt_perf_map, 1);

    *map = (struct nmt_perf_map){.fd = fd, .table = nmt_perf_table_new()};
    return map;
}

static void close_map(struct nmt_perf_map *map)
{
    nmt_fd_close(&map->fd);
    g_clear_pointer(&map->table, nmt_perf_table_free);
}

void nmt_perf_map_free(struct nmt_perf_map *map)
{
    if (!map)
        return;
    close_map(map);
    g_clear_error(&map->refusal);
    g_free(map);
}

/* The file's change time narrows it, unless the wall clock has jumped. */
static struct nmt_perf_window window_of(const struct nmt_perf_map *map, const struct stat *status)
{
    uint64_t stamp =
        (uint64_t)status->st_ctim.tv_sec * NMT_SECOND + (uint64_t)status->st_ctim.tv_nsec;
    uint64_t age = nmt_excess(nmt_clock_read(CLOCK_REALTIME), stamp + STAMP_ERROR);
    uint64_t now = nmt_clock_now();

    return (struct nmt_perf_window){map->complete_at,
                                    nmt_excess(now, age) > map->complete_at ? now - age : now};
}

static bool is_sound(const struct nmt_perf_table *table, GError **error)
{
    if (table->bytes > NMT_PERF_MAX_BYTES)
        return nmt_fail(error, EFBIG, "its names take more than the limit of %s",
                        nmt_size_label(NMT_PERF_MAX_BYTES).text);
    if (table->malformed > MALFORMED_ALLOWANCE + table->lines / 4 ||
        (table->malformed && table->malformed == table->lines && !table->unfinished->len))
        return nmt_fail(error, EINVAL,
                        "%" PRIu64 " of its first %" PRIu64 " lines are not START SIZE NAME",
                        table->malformed, table->lines);
    return true;
}

static bool read_up_to(struct nmt_perf_map *map, uint64_t end, struct nmt_perf_window written)
{
    g_autofree char *text = map->offset < end ? g_malloc(READ_BYTES) : NULL;

    while (map->offset < end) {
        ssize_t count =
            pread(map->fd, text, MIN(READ_BYTES, end - map->offset), (off_t)map->offset);

        if (count <= 0)
            return !count || nmt_fail_errno(&map->refusal, "it cannot be read");
        nmt_perf_table_feed(map->table, text, (size_t)count, written);
        map->offset += (uint64_t)count;
        map->last_length = MIN((size_t)count, sizeof(map->last_read));
        memcpy(map->last_read, text + count - map->last_length, map->last_length);
        if (!is_sound(map->table, &map->refusal))
            return false;
    }
    return true;
}

/* A file that is cut and written again can be as long as it was, but its old end is gone. */
static bool has_been_cut(const struct nmt_perf_map *map, uint64_t size)
{
    char end[sizeof(map->last_read)] = {0};

    if (size <= map->offset)
        return size < map->offset;
    return map->last_length &&
           (pread(map->fd, end, map->last_length, (off_t)(map->offset - map->last_length)) < 0 ||
            memcmp(end, map->last_read, map->last_length) != 0);
}

/* Lines that were lost unread may have taken any address. */
static void start_over(struct nmt_perf_map *map)
{
    uint64_t edition = map->table->edition;

    nmt_perf_table_free(map->table);
    map->table = nmt_perf_table_new();
    map->table->edition = edition + 1;
    map->offset = map->last_length = 0;
    map->was_cut = true;
}

static bool catch_up(struct nmt_perf_map *map, uint64_t most)
{
    uint64_t began = nmt_clock_now();
    struct stat status;

    if (fstat(map->fd, &status) != 0)
        return nmt_fail_errno(&map->refusal, "it cannot be read");
    uint64_t size = (uint64_t)status.st_size;
    struct nmt_perf_window written = window_of(map, &status);

    if (has_been_cut(map, size))
        start_over(map);
    if (size - map->offset > NMT_PERF_MAX_BYTES)
        return nmt_fail(&map->refusal, EFBIG, "it has %s, and the limit is %s",
                        nmt_size_label(size).text, nmt_size_label(NMT_PERF_MAX_BYTES).text);
    if (!read_up_to(map, map->offset + MIN(size - map->offset, most), written))
        return false;
    if (map->offset == size)
        map->complete_at = began;
    return true;
}

void nmt_perf_map_read(struct nmt_perf_map *map, uint64_t most)
{
    if (map->table && !catch_up(map, most))
        close_map(map);
}

const struct nmt_perf_entry *nmt_perf_map_at(const struct nmt_perf_map *map, uint64_t address,
                                             uint64_t time)
{
    return map->table && time <= map->complete_at ? nmt_perf_table_at(map->table, address, time)
                                                  : NULL;
}
