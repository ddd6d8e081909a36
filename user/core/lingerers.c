#include "core/lingerers.h"

#include "base/arithmetic.h"
#include "base/clock.h"

/* Bursts are further apart than this. A silence within one only cuts its samples' lives short. */
#define SILENCE (20 * NMT_MILLISECOND)
#define MOST_BORN 65536
#define LEAST_LIVES 10
#define LIVES_TO_LINGER 10

struct lives {
    uint64_t count;
    uint64_t time;
};

struct nmt_lingerers {
    GHashTable *lives; /* by site: of the samples that were freed within their burst */
    GArray *born;      /* the addresses of this burst's samples */
    uint64_t began;
    uint64_t latest;
};

struct nmt_lingerers *nmt_lingerers_new(void)
{
    struct nmt_lingerers *lingerers = g_new0(struct nmt_lingerers, 1);

    lingerers->lives = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    lingerers->born = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    return lingerers;
}

void nmt_lingerers_free(struct nmt_lingerers *lingerers)
{
    g_hash_table_unref(lingerers->lives);
    g_array_unref(lingerers->born);
    g_free(lingerers);
}

static bool lingers(const struct nmt_lingerers *lingerers, const struct nmt_block *sample)
{
    const struct lives *lives =
        g_hash_table_lookup(lingerers->lives, GUINT_TO_POINTER(sample->site));

    return lives && lives->count >= LEAST_LIVES &&
           nmt_excess(lingerers->latest, sample->born) >
               LIVES_TO_LINGER * lives->time / lives->count;
}

void nmt_lingerers_advance(struct nmt_lingerers *lingerers, struct nmt_blocks *samples,
                           uint64_t time)
{
    if (time > lingerers->latest + SILENCE || lingerers->born->len == MOST_BORN) {
        for (guint i = 0; samples && i < lingerers->born->len; i++) {
            struct nmt_block *sample =
                nmt_blocks_find(samples, g_array_index(lingerers->born, uint64_t, i));

            if (!sample || !lingers(lingerers, sample))
                continue;
            struct nmt_block marked = *sample;
            marked.site |= NMT_SAMPLE_LINGERS;
            nmt_blocks_remove(samples, sample);
            nmt_blocks_add(samples, &marked);
        }
        g_array_set_size(lingerers->born, 0);
        lingerers->began = time;
    }
    lingerers->latest = MAX(lingerers->latest, time);
}

void nmt_lingerers_note_birth(struct nmt_lingerers *lingerers, const struct nmt_block *sample)
{
    g_array_append_val(lingerers->born, sample->address);
}

void nmt_lingerers_note_free(struct nmt_lingerers *lingerers, const struct nmt_block *sample)
{
    if (sample->born < lingerers->began)
        return;
    struct lives *lives = g_hash_table_lookup(lingerers->lives, GUINT_TO_POINTER(sample->site));

    if (!lives)
        g_hash_table_insert(lingerers->lives, GUINT_TO_POINTER(sample->site),
                            lives = g_new0(struct lives, 1));
    lives->count++;
    lives->time += nmt_excess(lingerers->latest, sample->born);
}
