#include "runtime/v8/chunks.h"

#include "base/spans.h"

#define DESCRIPTION_WORDS 12
/* Before its objects a chunk has its header, a marking bitmap and perhaps a guard page. */
#define MAX_HEADER_BYTES (16 * NMT_KIB)
#define MAX_CHUNK_BYTES (64 * NMT_GIB)

static bool read_words(const struct nmt_target_memory *memory, uint64_t address, uint64_t *words)
{
    const size_t size = DESCRIPTION_WORDS * sizeof(*words);

    return address % sizeof(*words) == 0 && address < UINT64_MAX - size &&
           nmt_spans_measure(memory->resident, address, address + size) == size &&
           memory->read(memory->data, address, words, size);
}

/* Whether one of the words points above `low`, and no higher than `high`. */
static bool has_pointer(const uint64_t *words, uint64_t low, uint64_t high)
{
    for (size_t i = 0; i < DESCRIPTION_WORDS; i++)
        if (words[i] > low && words[i] <= high)
            return true;
    return false;
}

/* A description has the size, and where the objects begin and end, which may be a guard short. */
static bool describes(const uint64_t *words, uint64_t chunk, uint64_t size)
{
    return size >= 2 * NMT_PAGE_SIZE && size <= MAX_CHUNK_BYTES && size % NMT_PAGE_SIZE == 0 &&
           has_pointer(words, chunk, chunk + MAX_HEADER_BYTES) &&
           has_pointer(words, chunk + MAX(size - 2 * NMT_PAGE_SIZE, size / 2), chunk + size);
}

uint64_t nmt_v8_chunk_size(const struct nmt_target_memory *memory, uint64_t address)
{
    uint64_t header[DESCRIPTION_WORDS];
    uint64_t metadata[DESCRIPTION_WORDS];
    uint64_t size = 0;

    if (!read_words(memory, address, header))
        return 0;
    /* Before V8 12.4 the header is the description. Since then it has flags, and points to one. */
    if (describes(header, address, header[0]))
        return header[0];
    if (header[0] > UINT32_MAX || !read_words(memory, header[1], metadata))
        return 0;
    for (size_t i = 0; i < DESCRIPTION_WORDS; i++)
        if (metadata[i] > size && describes(metadata, address, metadata[i]))
            size = metadata[i];
    return size;
}
