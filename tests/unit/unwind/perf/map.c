#include "unwind/perf/map.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "unit.h"

/* The map's own descriptor also serves to write to it. */
static struct nmt_perf_map *open_map(const char *text)
{
    struct nmt_perf_map *map = nmt_perf_map_new(open(scratch_file("map", text), O_RDWR));

    assert_true(lseek(map->fd, 0, SEEK_END) >= 0);
    nmt_perf_map_read(map, NMT_PERF_MAX_BYTES);
    return map;
}

static void append(const struct nmt_perf_map *map, const char *text)
{
    assert_int_equal(write(map->fd, text, strlen(text)), strlen(text));
}

static const char *name_after_reading(struct nmt_perf_map *map, uint64_t address, uint64_t most)
{
    nmt_perf_map_read(map, most);
    uint64_t now = nmt_clock_now();
    nmt_perf_map_read(map, 0);
    const struct nmt_perf_entry *entry = nmt_perf_map_at(map, address, now);

    return or_none(entry ? entry->name : NULL);
}

static void nothing_is_named_until_the_file_is_read_to_its_end(void)
{
    struct nmt_perf_map *map = open_map("10 10 old\n");

    assert_string_equal(name_after_reading(map, 0x10, 10), "old");
    append(map, "20 10 abc\n10 10 new\n");
    assert_string_equal(name_after_reading(map, 0x10, 10), "(none)");
    assert_string_equal(name_after_reading(map, 0x10, 10), "new");
    assert_false(map->was_cut);
    nmt_perf_map_free(map);
}

static void a_file_that_is_cut_loses_its_names(void)
{
    static const struct {
        bool rewinds;
        const char *text;
    } rows[] = {{true, "20 10 new\n"}, {true, "20 10 new\n30 10 longer\n"}, {false, "20 10 new\n"}};

    FOR_EACH (row, rows) {
        struct nmt_perf_map *map = open_map("10 10 the old one\n");

        assert_int_equal(ftruncate(map->fd, 0), 0);
        if (row->rewinds)
            lseek(map->fd, 0, SEEK_SET);
        append(map, row->text);
        assert_string_equal(name_after_reading(map, 0x10, NMT_MIB), "(none)");
        assert_string_equal(name_after_reading(map, 0x20, NMT_MIB), "new");
        assert_true(map->was_cut);
        nmt_perf_map_free(map);
    }
}

static void a_file_that_turns_huge_or_into_garbage_is_refused(void)
{
    struct nmt_perf_map *map = open_map("10 10 f\n");

    assert_int_equal(ftruncate(map->fd, 4 * NMT_GIB), 0);
    assert_string_equal(name_after_reading(map, 0x10, NMT_MIB), "(none)");
    assert_contains(map->refusal->message, "the limit is 256.0 MiB");
    nmt_perf_map_free(map);

    map = open_map("10 10 f\n");
    for (int i = 0; i < 100; i++)
        append(map, "root:x:0:0\n");
    assert_string_equal(name_after_reading(map, 0x10, NMT_MIB), "(none)");
    assert_contains(map->refusal->message, "100 of its first 101 lines");
    nmt_perf_map_free(map);
}

int main(void)
{
    return RUN_TESTS(nothing_is_named_until_the_file_is_read_to_its_end,
                     a_file_that_is_cut_loses_its_names,
                     a_file_that_turns_huge_or_into_garbage_is_refused);
}
