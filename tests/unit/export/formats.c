#include "exported.h"
#include "snapshot/references.h"
#include "snapshot/tagged.h"

static const char *const exports[] = {"pprof", "folded", "jfr", "perfetto", "openmetrics"};

static void an_unknown_format_is_answered_with_the_known_ones(void)
{
    g_autoptr(GError) error = NULL;

    assert_null(nmt_format_find("svg", &error));
    FOR_EACH (name, exports)
        assert_contains(error->message, *name);
}

static void check_exports(const struct nmt_snapshot *sample, const struct nmt_snapshot *forged)
{
    enum nmt_weight weight = random_below(NMT_WEIGHT_RESIDENT + 1);

    for (size_t i = 0; i < G_N_ELEMENTS(exports); i++) {
        const struct nmt_format *format = nmt_format_find(exports[i], NULL);
        const char *path = export_weighed(
            format->name, format->write_diff && random_below(2) ? sample : NULL, forged, weight);
        size_t size;
        const char *text = file_contents(path, &size);

        assert_true(format->binary || (g_utf8_validate(text, (gssize)size, NULL) &&
                                       !strpbrk(text, "\x1b\r\b\a\x7f")));
        if (g_str_equal(format->name, "perfetto")) {
            g_autoptr(json_t) document = json_loads(text, JSON_DECODE_INT_AS_REAL, NULL);

            assert_non_null(document);
        }
    }
}

static void whatever_a_forged_snapshot_holds_is_exported_soundly(void)
{
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);
    unsigned accepted = 0;

    add_intervals(sample_process(sample), 3, "Cache");
    add_timed_events(sample_process(sample), "worker");
    add_sample_process(sample, 7, "child")->exited = true;
    g_autoptr(GString) payload = nmt_tagged_write(sample);
    FOR_ROUNDS (1500) {
        g_autoptr(GByteArray) damaged = mutated_copy(payload->str, payload->len);
        AUTO_SNAPSHOT *forged = nmt_snapshot_new();
        struct nmt_cursor reader = {
            .next = damaged->data, .end = damaged->data + damaged->len, .allowance = UINT64_MAX};

        nmt_tagged_read(&reader, forged);
        if (!reader.fault && !nmt_references_check(forged, &(uint64_t){0})) {
            check_exports(sample, forged);
            accepted++;
        }
    }
    assert_in_range(accepted, 100, UINT32_MAX);
}

int main(void)
{
    return RUN_TESTS(an_unknown_format_is_answered_with_the_known_ones,
                     whatever_a_forged_snapshot_holds_is_exported_soundly);
}
