#include "census/disguises.h"

#include <string.h>

#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)
#define AREA_SHIFT 40

typedef uint8_t bytes_16 __attribute__((vector_size(16)));
typedef uint64_t words_2 __attribute__((vector_size(16)));

void nmt_disguises_init(struct nmt_disguises *disguises)
{
    const GArray *zones = disguises->blocks->zones;
    size_t count = 1;

    memset(disguises->areas, (uint8_t)(disguises->blocks->lowest >> AREA_SHIFT),
           NMT_DISGUISE_AREAS);
    for (guint i = 0; i < zones->len; i++) {
        const struct nmt_block_zone *zone = &g_array_index(zones, struct nmt_block_zone, i);

        for (uint64_t area = zone->start >> AREA_SHIFT; area <= zone->end >> AREA_SHIFT; area++) {
            if (area != disguises->areas[count - 1] && count < NMT_DISGUISE_AREAS)
                disguises->areas[count++] = (uint8_t)area;
            disguises->has_more_areas |= area != disguises->areas[count - 1];
        }
    }
}

static inline bytes_16 load(const uint8_t *bytes)
{
    bytes_16 vector;

    memcpy(&vector, bytes, sizeof(vector));
    return vector;
}

/* For each of 16 places, whether such a pointer could begin there. This is most of a pass's work.
 */
static inline words_2 possible_places(const struct nmt_disguises *disguises, const uint8_t *bytes)
{
    const bytes_16 is_aligned = (bytes_16)(words_2){0xff, 0xff};
    bytes_16 area = load(bytes + 5);
    bytes_16 in_area = (bytes_16)((area == disguises->areas[0]) | (area == disguises->areas[1]) |
                                  (area == disguises->areas[2])) |
                       (uint8_t)(disguises->has_more_areas ? 0xff : 0);
    bytes_16 has_no_tag = (bytes_16)((load(bytes + 6) | load(bytes + 7)) == 0);
    bytes_16 is_not_small = (bytes_16)((load(bytes + 2) | load(bytes + 3) | area) != 0);

    return (words_2)(in_area & is_not_small & (bytes_16)((load(bytes) & 7) == 0) &
                     (has_no_tag ^ is_aligned));
}

static void try_place(const struct nmt_disguises *disguises, const uint8_t *bytes)
{
    uint64_t word;

    memcpy(&word, bytes, sizeof(word));
    uint32_t block = nmt_block_list_find(disguises->blocks, word & ADDRESS_MASK);
    /* An integer with zeros before it makes a round address. */
    if (block != NMT_NO_BLOCK && (uint16_t)word &&
        nmt_block_start(disguises->blocks, block) == (word & ADDRESS_MASK))
        disguises->found(block, disguises->data);
}

void nmt_disguises_find(const struct nmt_disguises *disguises, const uint64_t *words, size_t count)
{
    const uint8_t *bytes = (const uint8_t *)words;
    size_t size = count * sizeof(*words);

    for (size_t at = 0; at < size; at += sizeof(bytes_16)) {
        words_2 places = possible_places(disguises, bytes + at);

        for (size_t i = 0; places[0] | places[1] && i < sizeof(bytes_16); i++)
            if (((bytes_16)places)[i] && at + i + sizeof(*words) <= size)
                try_place(disguises, bytes + at + i);
    }
}
