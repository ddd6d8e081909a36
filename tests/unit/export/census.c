#include "exported.h"
#include "snapshot/load.h"
#include "snapshot/references.h"
#include "snapshot/storage.h"
#include "snapshot/tagged.h"

static const char *const formats[] = {"text", "json", "html", "pprof", "folded"};

static void add_group(struct nmt_process_info *process, struct nmt_census_group wanted)
{
    struct nmt_census_group *group =
        nmt_schema_append(&nmt_census_group_schema, process->census.groups);
    struct nmt_group_site site = {SAMPLE_CACHE + 1, wanted.bytes / 2, .estimate = wanted.bytes / 2};

    wanted.sites = g_array_append_val(group->sites, site);
    wanted.history = group->history;
    wanted.resident = wanted.bytes;
    wanted.traced_bytes = site.bytes;
    *group = wanted;
    process->census.bytes += group->bytes;
    process->census.count += group->count;
    process->census.lost_bytes += group->is_lost ? group->bytes : 0;
    process->census.lost_count += group->is_lost ? group->count : 0;
}

/* `held` blocks of 1 GiB under a holder, and one that is lost. Every name is `name`. */
static struct nmt_snapshot *sample_with_census(const char *name, uint64_t held)
{
    struct nmt_snapshot *snapshot = sample_snapshot(NULL);
    struct nmt_process_info *process = sample_process(snapshot);
    struct nmt_heap_info *heap = &g_array_index(process->heaps, struct nmt_heap_info, 0);
    struct nmt_size_class class = {.size = 48, .blocks = 7, .free_resident = KB(200)};
    const char *holder = formatted("%s" NMT_HOLDER_ARROW "%s", name, name);

    g_array_append_val(heap->classes, class);
    process->census.is_taken = process->census.has_holders = process->census.knows_lost = true;
    add_group(process,
              (struct nmt_census_group){name, holder, false, held * NMT_GIB, held, .sample = name});
    add_group(process, (struct nmt_census_group){name, NULL, true, NMT_GIB, 1, .sample = name});
    return snapshot;
}

static void check_every_format(const struct nmt_snapshot *old, const struct nmt_snapshot *snapshot)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        size_t size;
        const char *text =
            file_contents(export_weighed(formats[i], old, snapshot, NMT_WEIGHT_USUAL), &size);

        if (nmt_format_find(formats[i], NULL)->binary)
            continue;
        assert_true(g_utf8_validate(text, (gssize)size, NULL));
        assert_null(strpbrk(text, "\x1b\r\b\a"));
        /* JSON has DEL as it is, and terminals ignore it. */
        assert_true(!strchr(text, '\x7f') || g_str_equal(formats[i], "json") ||
                    g_str_equal(formats[i], "html"));
    }
}

static void names_in_a_census_stay_text(void)
{
    AUTO_SNAPSHOT *old = sample_with_census(HOSTILE, 2);
    AUTO_SNAPSHOT *new = sample_with_census(HOSTILE, 5);

    check_every_format(NULL, new);
    check_every_format(old, new);
    assert_contains(export_text("text", new), HOSTILE_SHOWN ", held by " HOSTILE_SHOWN);
    assert_lacks(export_text("html", new), "#</script>");
}

static void a_saved_census_gives_the_same_reports(void)
{
    AUTO_SNAPSHOT *sample = sample_with_census("Session", 3);

    assert_true(nmt_snapshot_save(sample, scratch_path("saved.nmt"), NULL));
    AUTO_SNAPSHOT *loaded = nmt_snapshot_load(scratch_path("saved.nmt"), NULL);
    FOR_EACH (format, formats)
        assert_string_equal(export_text(*format, loaded), export_text(*format, sample));
    assert_contains(export_text("folded", loaded), ";[Held];Session;Session;Session 3221225472\n");
}

static void a_diff_lists_only_the_group_that_changed(void)
{
    AUTO_SNAPSHOT *old = sample_with_census("Session", 5);
    AUTO_SNAPSHOT *new = sample_with_census("Session", 2);
    g_autoptr(json_t) document =
        json_load_file(export_weighed("json", old, new, NMT_WEIGHT_USUAL), 0, NULL);
    json_t *groups = json_at(document, "processes/0/heap/groups");

    assert_string_equal(json_column(groups, "type", "Session", "count"), "[-3]");
    assert_string_equal(json_column(groups, "type", "Session", "bytes"), "[-3221225472]");
}

static void whatever_a_forged_census_holds_is_written_soundly(void)
{
    AUTO_SNAPSHOT *sample = sample_with_census("Session", 3);
    g_autoptr(GString) payload = nmt_tagged_write(sample);
    unsigned accepted = 0;

    FOR_ROUNDS (1500) {
        g_autoptr(GByteArray) damaged = mutated_copy(payload->str, payload->len);
        AUTO_SNAPSHOT *forged = nmt_snapshot_new();
        struct nmt_cursor reader = {
            .next = damaged->data, .end = damaged->data + damaged->len, .allowance = UINT64_MAX};

        nmt_tagged_read(&reader, forged);
        if (!reader.fault && !nmt_references_check(forged, &(uint64_t){0})) {
            check_every_format(random_below(2) ? sample : NULL, forged);
            accepted++;
        }
    }
    assert_in_range(accepted, 100, UINT32_MAX);
}

int main(void)
{
    return RUN_TESTS(names_in_a_census_stay_text, a_saved_census_gives_the_same_reports,
                     a_diff_lists_only_the_group_that_changed,
                     whatever_a_forged_census_holds_is_written_soundly);
}
