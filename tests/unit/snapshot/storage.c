#include "snapshot/storage.h"

#include <errno.h>
#include <zlib.h>

#include "sample.h"
#include "snapshot/allowance.h"
#include "snapshot/load.h"
#include "snapshot/tagged.h"

/* The magic, then three 32-bit numbers. */
#define VERSION_AT 8
#define SIZES_AT 12
#define HEADER_BYTES 20

static GByteArray *sample_file(void)
{
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);

    return g_bytes_unref_to_array(nmt_snapshot_encode(sample, NULL));
}

static void expect_refusal(const uint8_t *bytes, size_t size, int code, const char *words)
{
    g_autofree uint8_t *exact_fit = g_memdup2(bytes, size);
    g_autoptr(GError) error = NULL;

    assert_null(nmt_snapshot_decode(exact_fit, size, &error));
    assert_int_equal(error->code, code);
    assert_contains(error->message, words);
}

static void a_saved_snapshot_gives_the_same_reports(void)
{
    static const char *const names[] = {NULL, "", "caf\xc3\xa9\n\x1b"};

    FOR_EACH (name, names) {
        AUTO_SNAPSHOT *sample = sample_snapshot(*name);
        struct nmt_report_options options = {.scale = 1, .detail = true, .grouping = NMT_BY_THREAD};

        sample_site(sample, SAMPLE_TINY)->growth = INT64_MIN;
        sample_site(sample, SAMPLE_TINY)->usage.resident = UINT64_MAX;
        assert_true(nmt_snapshot_save(sample, scratch_path("saved.nmt"), NULL));
        AUTO_SNAPSHOT *loaded = nmt_snapshot_load(scratch_path("saved.nmt"), NULL);
        for (enum report_format format = AS_TEXT; format <= AS_JSON; format++)
            assert_string_equal(freed_later(render(format, NULL, loaded, options)),
                                freed_later(render(format, NULL, sample, options)));
    }
}

static void each_kind_of_bad_file_is_told_apart(void)
{
    g_autoptr(GByteArray) file = sample_file();
    g_autoptr(GError) error = NULL;

    expect_refusal(file->data, 0, EBADMSG, "is empty");
    for (size_t size = 1; size < file->len; size++)
        expect_refusal(file->data, size, EBADMSG, "is truncated");
    file->data[file->len - 1] ^= 1;
    expect_refusal(file->data, file->len, EBADMSG, "is corrupt");
    file->data[file->len - 1] ^= 1;
    g_byte_array_append(file, (const uint8_t *)"\n", 1);
    expect_refusal(file->data, file->len, EBADMSG, "is corrupt");
    file->data[VERSION_AT]++;
    expect_refusal(file->data, file->len, ENOTSUP, "newer");
    assert_null(
        nmt_snapshot_load(scratch_file("report.json", "{\"format\": \"nmtrace\"}"), &error));
    assert_contains(error->message, "report.json is not an nmtrace snapshot");
}

static void damage_to_a_file_is_noticed_or_changes_nothing(void)
{
    g_autoptr(GByteArray) file = sample_file();

    FOR_ROUNDS (2000) {
        g_autoptr(GByteArray) damaged = mutated_copy(file->data, file->len);
        g_autoptr(GError) error = NULL;
        AUTO_SNAPSHOT *snapshot = nmt_snapshot_decode(damaged->data, damaged->len, &error);

        assert_int_equal(!snapshot, error != NULL);
        if (snapshot)
            assert_int_equal(sample_process(snapshot)->total.malloc.peak_bytes, KB(9120));
    }
}

/* With a valid header and checksum, as someone who forges a file would. */
static struct nmt_snapshot *decode_payload(const GByteArray *payload, char version, GError **error)
{
    uLongf size = compressBound(payload->len);
    g_autofree uint8_t *file = g_malloc(HEADER_BYTES + size);
    const char start[SIZES_AT] = {'N', 'M', 'T', 'R', 'A', 'C', 'E', '\n', version};

    assert_int_equal(compress2(file + HEADER_BYTES, &size, payload->data, payload->len, 0), Z_OK);
    memcpy(file, start, sizeof(start));
    memcpy(file + SIZES_AT, (uint32_t[]){payload->len, (uint32_t)size}, HEADER_BYTES - SIZES_AT);
    return nmt_snapshot_decode(file, HEADER_BYTES + size, error);
}

/* Changes one number for another of any length, which leaves what follows it readable. */
static GByteArray *with_extreme_number(const GByteArray *payload)
{
    GByteArray *forged = g_byte_array_new();
    struct nmt_cursor reader = {.next = payload->data + random_below(payload->len),
                                .end = payload->data + payload->len};

    g_byte_array_append(forged, payload->data, reader.next - payload->data);
    nmt_cursor_varint(&reader);
    for (uint64_t rest = random_extreme(), first = true; rest || first; rest >>= 7, first = false)
        g_byte_array_append(forged, &(uint8_t){(uint8_t)(rest | (rest >> 7 ? 0x80 : 0))}, 1);
    return g_byte_array_append(forged, reader.next, reader.end - reader.next);
}

static GByteArray *payload_of(const struct nmt_snapshot *snapshot)
{
    return g_bytes_unref_to_array(g_string_free_to_bytes(nmt_tagged_write(snapshot)));
}

static GByteArray *version_1_payload(void)
{
    size_t size;
    const uint8_t *file = (const uint8_t *)file_contents("tests/fixtures/version-1.nmt", &size);
    GByteArray *payload = g_byte_array_set_size(g_byte_array_new(), NMT_MIB);
    uLongf length = payload->len;

    assert_int_equal(uncompress(payload->data, &length, file + HEADER_BYTES, size - HEADER_BYTES),
                     Z_OK);
    return g_byte_array_set_size(payload, length);
}

static void check_reports(const struct nmt_snapshot *old, const struct nmt_snapshot *snapshot)
{
    struct nmt_report_options options = {.scale = UINT64_C(1) << 10 * random_below(4)};

    options.detail = random_below(4);
    options.leaks = random_below(2);
    options.grouping = random_below(NMT_BY_NOTHING + 1);
    g_autofree char *text = render(AS_TEXT, old, snapshot, options);
    g_autofree char *json = render(AS_JSON, old, snapshot, options);
    g_autoptr(json_t) document = json_loads(json, JSON_REJECT_DUPLICATES, NULL);

    assert_true(g_utf8_validate(text, -1, NULL));
    assert_null(strpbrk(text, "\x1b\r\b\a\x7f"));
    assert_in_range(json_array_size(json_object_get(document, "processes")),
                    snapshot->processes->len, snapshot->processes->len + 2);
}

static void forge(const struct nmt_snapshot *sample, const GByteArray *payload, char version)
{
    unsigned accepted = 0;

    FOR_ROUNDS (2000) {
        g_autoptr(GByteArray) forged = random_below(2) ? mutated_copy(payload->data, payload->len)
                                                       : with_extreme_number(payload);
        AUTO_SNAPSHOT *snapshot = decode_payload(forged, version, NULL);

        if (!snapshot)
            continue;
        accepted++;
        check_reports(NULL, snapshot);
        if (random_below(2))
            check_reports(sample, snapshot);
        else
            check_reports(snapshot, sample);
    }
    assert_in_range(accepted, 200, UINT32_MAX);
}

static void a_forged_payload_is_refused_or_prints_soundly(void)
{
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);
    g_autoptr(GByteArray) old = version_1_payload();

    sample_process(sample)->has_start = true;
    g_autoptr(GByteArray) payload = payload_of(sample);
    forge(sample, payload, 2);
    forge(sample, old, 1);
}

static void what_a_later_release_adds_is_skipped_or_named(void)
{
    /* Tag 99 as each kind of value, at the top and in a second process. */
    static const char unknown[] = "\x98\x06\x05"
                                  "\x99\x06zzzzzzzz"
                                  "\x9a\x06\x02zz"
                                  "\x9d\x06zzzz"
                                  "\x42\x05\x98\x06\x01\x08\x07";
    static const char unknown_site_kind[] = "\x42\x05\xaa\x01\x02\x08\x63";
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);
    g_autoptr(GError) error = NULL;

    sample->level_name = "psychic";
    sample->figures |= 1U << 30;
    nmt_section_add_table(nmt_process_add_section(sample_process(sample), "cobol", "85"), "rows");
    g_autoptr(GByteArray) payload = payload_of(sample);
    g_byte_array_append(payload, (const uint8_t *)unknown, sizeof(unknown) - 1);
    AUTO_SNAPSHOT *later = decode_payload(payload, 2, NULL);
    assert_int_equal(later->level, NMT_LEVEL_DETAIL);
    assert_int_equal(((struct nmt_process_info *)later->processes->pdata[1])->pid, 7);
    assert_string_equal(nmt_process_section(sample_process(later), "cobol")->version, "85");
    g_ptr_array_set_size(later->processes, 1);
    assert_string_equal(freed_later(render(AS_JSON, NULL, later, DETAIL_AT(1))),
                        freed_later(render(AS_JSON, NULL, sample, DETAIL_AT(1))));

    g_byte_array_append(payload, (const uint8_t *)unknown_site_kind, sizeof(unknown_site_kind) - 1);
    assert_null(decode_payload(payload, 2, &error));
    assert_contains(error->message, "upgrade nmtrace");
}

static void rows_of_two_bytes_cannot_claim_memory_without_end(void)
{
    AUTO_SNAPSHOT *snapshot = nmt_snapshot_new();
    g_autoptr(GByteArray) payload = g_byte_array_new();

    for (int i = 0; i < 1000; i++)
        g_byte_array_append(payload, (const uint8_t *)"\x3a\0", 2);
    struct nmt_cursor cursor = {payload->data, payload->data + payload->len,
                                .allowance = 100 * sizeof(struct nmt_exits_info)};
    nmt_tagged_read(&cursor, snapshot);
    assert_int_equal(cursor.fault, NMT_CURSOR_TOO_LARGE);
    assert_int_equal(snapshot->exits->len, 100);
}

/* Recursion makes the most compressible tables. If these fit by their size, so do any number. */
static void the_deepest_stacks_fit_the_allowance(void)
{
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);
    struct nmt_process_info *process = sample_process(sample);
    struct nmt_site_info site = *sample_site(sample, SAMPLE_TINY);

    site.frame_count = 256;
    for (unsigned i = 0; i < 10000; i++) {
        site.first_frame = process->stack_frames->len;
        site.oldest_age = site.mean_age += 3000 + random_below(1000);
        g_array_set_size(process->stack_frames, site.first_frame + site.frame_count);
        g_array_append_val(process->sites, site);
    }
    g_autoptr(GByteArray) file = g_bytes_unref_to_array(nmt_snapshot_encode(sample, NULL));
    uint64_t allowance = nmt_allowance_for_file(file->len) - nmt_allowance_for_file(0);
    AUTO_SNAPSHOT *loaded = nmt_snapshot_decode_within(file->data, file->len, &allowance, NULL);
    assert_non_null(loaded);
    assert_int_equal(sample_process(loaded)->stack_frames->len, process->stack_frames->len);
}

int main(void)
{
    return RUN_TESTS(a_saved_snapshot_gives_the_same_reports, each_kind_of_bad_file_is_told_apart,
                     damage_to_a_file_is_noticed_or_changes_nothing,
                     a_forged_payload_is_refused_or_prints_soundly,
                     what_a_later_release_adds_is_skipped_or_named,
                     rows_of_two_bytes_cannot_claim_memory_without_end,
                     the_deepest_stacks_fit_the_allowance);
}
