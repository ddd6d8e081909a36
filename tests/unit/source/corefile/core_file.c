#include "source/corefile/core_file.h"

#include "census_child.h"
#include "export/report.h"
#include "session/inspect.h"
#include "unit.h"

#define HEADER_BYTES 2000
#define NOTE_BYTES 24000

/* Returns how many blocks it has, or 0 after an error. */
static uint64_t inspect(const char *path)
{
    struct nmt_trace_options options = NMT_DEFAULT_TRACE_OPTIONS;
    g_autoptr(GError) error = NULL;
    g_autofree char *text = NULL;
    size_t size;

    options.census.is_wanted = true;
    struct nmt_snapshot *snapshot = nmt_inspect_core(path, &options, &error);
    assert_int_equal(!snapshot, error != NULL);
    if (!snapshot)
        return 0;

    FILE *stream = open_memstream(&text, &size);
    uint64_t count = ((const struct nmt_process_info *)snapshot->processes->pdata[0])->census.count;
    nmt_text_report(
        stream, snapshot,
        &(struct nmt_report_options){.scale = 1, .detail = true, .grouping = NMT_BY_NOTHING});
    fclose(stream);
    nmt_snapshot_free(snapshot);
    return count;
}

/* gcore puts its notes at the end. */
static void a_damaged_core_gives_a_report_or_an_error(void)
{
    struct child child;
    size_t size;

    child_start(&child, BUILD_DIRECTORY "/workloads/census-musl leaks 200");
    output_of(formatted("gcore -o %s %d", scratch_path("core"), child.pid));
    const char *path = scratch_path(formatted("core.%d", child.pid));
    const char *whole = file_contents(path, &size);
    child_end(&child);

    assert_true(inspect(path) > 800);
    FOR_ROUNDS (300) {
        g_autofree uint8_t *damaged = g_memdup2(whole, size);

        for (uint64_t count = 1 + random_below(4); count; count--) {
            mutate_bytes(damaged, HEADER_BYTES);
            mutate_bytes(damaged + size - NOTE_BYTES, NOTE_BYTES);
        }
        g_file_set_contents_full(path, (const char *)damaged,
                                 (gssize)(random_below(4) ? size : random_below(size)),
                                 G_FILE_SET_CONTENTS_NONE, 0600, NULL);
        inspect(path);
    }
}

int main(void)
{
    return RUN_TESTS(a_damaged_core_gives_a_report_or_an_error);
}
