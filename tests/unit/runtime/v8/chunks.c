#include "runtime/v8/chunks.h"

#include "base/spans.h"
#include "unit.h"

#define CHUNK UINT64_C(0x396e0600000)
#define METADATA UINT64_C(0x564dd1063ee0)
#define WORDS 12

struct row {
    uint64_t size;
    uint64_t header[WORDS];
    uint64_t metadata[WORDS];
    bool is_swapped; /* the metadata */
};

static bool read_row(void *data, uint64_t address, void *buffer, size_t size)
{
    const struct row *row = data;

    assert_true(address == CHUNK || (address == METADATA && !row->is_swapped));
    memcpy(buffer, address == CHUNK ? row->header : row->metadata, size);
    return true;
}

static uint64_t size_of(const struct row *row)
{
    g_autoptr(GArray) resident = nmt_spans_new();

    nmt_spans_add(resident, CHUNK, CHUNK + sizeof(row->header));
    if (!row->is_swapped)
        nmt_spans_add(resident, METADATA, METADATA + sizeof(row->metadata));
    nmt_spans_seal(resident);
    return nmt_v8_chunk_size(
        &(struct nmt_target_memory){.read = read_row, .data = (void *)row, .resident = resident},
        CHUNK);
}

static void chunks_of_each_layout_are_told_from_other_memory(void)
{
    static const struct row rows[] = {
        /* V8 10 and 11: a page, code with a guard page at each end, and a large object. */
        {0x40000, .header = {0x40000, 0x12, 0x1236d990, CHUNK + 0x1130, CHUNK + 0x40000}},
        {0x33000, .header = {0x33000, 0x85, 0x1236d990, CHUNK + 0x3000, CHUNK + 0x32000}},
        {0x24c000, .header = {0x24c000, 0x32, 0x1236d990, CHUNK + 0x1130, CHUNK + 0x24b040}},
        /* V8 12.4, whose header is its own metadata, and 14. */
        {0xf000, .header = {0x204, CHUNK, 0xf000, 0x1236d990, CHUNK + 0x1140, CHUNK + 0xf000}},
        {0x40000, .header = {4, METADATA},
         .metadata = {1, CHUNK, 0x40000, 0x3f000, 8, 0x3fff8, 0x40000, CHUNK + 0x40000, 2,
                      CHUNK + 0x10}},
        {0, .header = {4, METADATA}, .is_swapped = true},
        /* The metadata of a chunk that was freed, and is now another's. */
        {0, .header = {4, METADATA},
         .metadata = {1, 0x80000, 0x40000, 0, 0, 0, 0x40000, 0xc0000, 2, 0x80010}},
        /* An arena of glibc's, a pointer that wraps, and zeroes. */
        {0, .header = {CHUNK + 0x30, 0, 0x21000, 0x21000, 0x1000}},
        {0, .header = {4, UINT64_MAX - 7}},
        {0}};

    FOR_EACH (row, rows)
        assert_int_equal(size_of(row), row->size);
}

static void random_words_are_no_chunk(void)
{
    FOR_ROUNDS (5000) {
        struct row row = {0};

        for (size_t i = 0; i < WORDS; i++) {
            row.header[i] = i == 1 && random_below(2) ? METADATA : random_extreme();
            row.metadata[i] = random_extreme();
        }
        assert_int_equal(size_of(&row), 0);
    }
}

int main(void)
{
    return RUN_TESTS(chunks_of_each_layout_are_told_from_other_memory, random_words_are_no_chunk);
}
