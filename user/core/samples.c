#include "core/samples.h"

#include "base/arithmetic.h"
#include "census/language.h"

#define MAX_SAMPLES 200000
/* Allocators round up by at most a half, and a few words. */
#define ROUNDING_BYTES 32
/* No allocation and its free take less, so this bounds how many went unseen. */
#define QUICKEST_PAIR 12.0
#define COST_ERROR 1.5

void nmt_burst_tally_add(struct nmt_burst_tally *sum, const struct nmt_burst_tally *part)
{
    sum->bursts += part->bursts;
    sum->gaps += part->gaps;
    sum->probed_time += part->probed_time;
    sum->cost += part->cost;
    if (*part->failure)
        g_strlcpy(sum->failure, part->failure, sizeof(sum->failure));
}

struct nmt_samples *nmt_samples_new(void)
{
    struct nmt_samples *samples = g_new(struct nmt_samples, 1);

    *samples = (struct nmt_samples){.blocks = nmt_blocks_new(),
                                    .touches = nmt_blocks_new(),
                                    .births = nmt_blocks_new(),
                                    .deaths = g_hash_table_new(NULL, NULL),
                                    .lingerers = nmt_lingerers_new()};
    return samples;
}

void nmt_samples_free(struct nmt_samples *samples)
{
    if (!samples)
        return;
    nmt_blocks_free(samples->blocks);
    nmt_blocks_free(samples->touches);
    nmt_blocks_free(samples->births);
    g_hash_table_unref(samples->deaths);
    nmt_lingerers_free(samples->lingerers);
    g_free(samples);
}

static void count_death(GHashTable *deaths, const struct nmt_block *sample)
{
    void *key = nmt_sample_key(sample->site, sample->size);

    g_hash_table_insert(deaths, key,
                        GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_hash_table_lookup(deaths, key)) + 1));
}

static void bury(struct nmt_samples *samples, struct nmt_blocks *table, uint64_t address)
{
    struct nmt_block *sample = nmt_blocks_find(table, address);

    if (sample) {
        count_death(samples->deaths, sample);
        nmt_blocks_remove(table, sample);
    }
}

/* Makes a new table of the samples that `keeps`. */
struct sieve {
    struct nmt_samples *samples;
    const struct nmt_census *census;
    bool (*keeps)(const struct sieve *sieve, const struct nmt_block *sample);
    struct nmt_blocks *kept;
};

static void sift_one(const struct nmt_block *sample, void *data)
{
    const struct sieve *sieve = data;

    if (sieve->keeps(sieve, sample))
        nmt_blocks_add(sieve->kept, sample);
    else if (sieve->census)
        count_death(sieve->samples->deaths, sample);
}

static void sift(struct sieve sieve, struct nmt_blocks **table)
{
    sieve.kept = nmt_blocks_new();
    nmt_blocks_each(*table, sift_one, &sieve);
    nmt_blocks_free(*table);
    *table = sieve.kept;
}

static bool is_lucky(const struct sieve *sieve, const struct nmt_block *sample)
{
    return nmt_hash_word(sample->born + sieve->samples->halvings) & 1;
}

static void make_room(struct nmt_samples *samples)
{
    GHashTableIter iterator;

    if (nmt_blocks_count(samples->blocks) + nmt_blocks_count(samples->touches) +
            nmt_blocks_count(samples->births) <
        MAX_SAMPLES)
        return;
    samples->halvings++;
    samples->tally.probed_time /= 2;
    samples->count /= 2;
    sift((struct sieve){samples, .keeps = is_lucky}, &samples->blocks);
    sift((struct sieve){samples, .keeps = is_lucky}, &samples->touches);
    sift((struct sieve){samples, .keeps = is_lucky}, &samples->births);
    g_hash_table_iter_init(&iterator, samples->deaths);
    for (void *count; g_hash_table_iter_next(&iterator, NULL, &count);)
        g_hash_table_iter_replace(&iterator, GSIZE_TO_POINTER(GPOINTER_TO_SIZE(count) / 2));
}

/* While the probes stay in, every sample is believed, and none needs to be told apart. */
static void advance(struct nmt_samples *samples, uint64_t time)
{
    nmt_lingerers_advance(samples->lingerers, samples->tally.gaps ? samples->blocks : NULL, time);
}

void nmt_samples_add_block(struct nmt_samples *samples, const struct nmt_block *block)
{
    make_room(samples);
    advance(samples, block->born);
    nmt_lingerers_note_birth(samples->lingerers, block);
    bury(samples, samples->blocks, block->address);
    nmt_blocks_add(samples->blocks, block);
    samples->count++;
}

void nmt_samples_add_touch(struct nmt_samples *samples, const struct nmt_block *page)
{
    make_room(samples);
    bury(samples, samples->touches, page->address);
    nmt_blocks_add(samples->touches, page);
}

void nmt_samples_add_birth(struct nmt_samples *samples, uint64_t address, uint64_t time,
                           uint32_t site)
{
    make_room(samples);
    bury(samples, samples->births, address);
    nmt_blocks_add(samples->births,
                   &(struct nmt_block){.address = address, .size = 1, .born = time, .site = site});
    samples->count++;
}

void nmt_samples_release(struct nmt_samples *samples, uint64_t address, uint64_t time)
{
    advance(samples, time);
    const struct nmt_block *sample = nmt_blocks_find(samples->blocks, address);

    if (sample)
        nmt_lingerers_note_free(samples->lingerers, sample);
    bury(samples, samples->blocks, address);
}

static bool may_be_live(const struct sieve *sieve, const struct nmt_block *sample)
{
    struct nmt_census_place place = nmt_census_place_of(sieve->census, sample->address);
    uint64_t size = sample->size;

    if (sample->born >= sieve->census->started ||
        nmt_ranges_find(sieve->census->unread, sample->address))
        return true;
    if (!size)
        return place.size >= NMT_CENSUS_LARGE_BYTES || place.group == NMT_CENSUS_OUTSIDE;
    return place.start == sample->address && place.size >= size &&
           place.size <= size + size / 2 + ROUNDING_BYTES;
}

const struct nmt_block *nmt_samples_last_birth(const struct nmt_samples *samples,
                                               const struct nmt_census_place *place)
{
    const struct nmt_block *block =
        place->object ? nmt_blocks_find(samples->blocks, place->start) : NULL;
    const struct nmt_block *last = NULL;

    for (uint64_t at = place->start; place->object && at <= place->object; at += NMT_OBJECT_STEP) {
        const struct nmt_block *birth = nmt_blocks_find(samples->births, at);

        last = birth && (!last || birth->born > last->born) ? birth : last;
    }
    return last && (last->address == place->start || last->address == place->object) &&
                   (!block || block->born <= last->born)
               ? last
               : NULL;
}

static bool may_be_live_object(const struct sieve *sieve, const struct nmt_block *birth)
{
    struct nmt_census_place place = nmt_census_place_of(sieve->census, birth->address);

    return birth->born >= sieve->census->started ||
           nmt_ranges_find(sieve->census->unread, birth->address) ||
           nmt_samples_last_birth(sieve->samples, &place) == birth;
}

void nmt_samples_check(struct nmt_samples *samples, const struct nmt_census *census)
{
    advance(samples, census->started);
    sift((struct sieve){samples, census, may_be_live, NULL}, &samples->blocks);
    sift((struct sieve){samples, census, may_be_live, NULL}, &samples->touches);
    sift((struct sieve){samples, census, may_be_live_object, NULL}, &samples->births);
}

struct nmt_evidence nmt_evidence_of_samples(const struct nmt_samples *samples, uint64_t elapsed)
{
    double time = (double)MAX(elapsed, 1);
    double probed = (double)samples->tally.probed_time;

    /* A target that the probes slow down does less in a burst than in as much time outside. */
    return (struct nmt_evidence){samples->blocks, samples,
                                 MAX(probed - COST_ERROR * (double)samples->tally.cost,
                                     (double)samples->count * QUICKEST_PAIR) /
                                     time,
                                 probed / time};
}
