#include "runtime/go/profile.h"

#include <math.h>

#define MAX_BUCKETS (2 * 1000 * 1000)
#define MAX_FRAMES (32 * 1000 * 1000)
#define MAX_DEPTH 1100
#define MOST (UINT64_C(1) << 48)
#define MEMORY_BUCKET 1
#define CYCLES 3

/* The runtime's bucket. Its stack follows, and then its record. */
struct header {
    uint64_t next_of_hash;
    uint64_t next;
    uint64_t type;
    uint64_t hash;
    uint64_t size;
    uint64_t depth;
};

struct cycle {
    uint64_t allocations;
    uint64_t frees;
    uint64_t bytes[2];
};

/* A collection's figures are published once the next one has ended. */
struct record {
    struct cycle published;
    struct cycle pending[CYCLES];
};

static uint64_t bounded(uint64_t number)
{
    return MIN(number, MOST);
}

static void count(struct nmt_go_bucket *bucket, const struct record *record, uint64_t collections,
                  bool is_swept)
{
    const struct cycle *due = &record->pending[collections % CYCLES];
    const struct cycle *last = &record->pending[(collections + 1) % CYCLES];

    bucket->allocations = bounded(record->published.allocations + due->allocations);
    bucket->frees = MIN(record->published.frees + due->frees, bucket->allocations);
    bucket->judged = bucket->allocations + (is_swept ? bounded(last->allocations) : 0);
    bucket->survivors = nmt_excess(bucket->judged, bucket->frees + (is_swept ? last->frees : 0));
    bucket->recent = bounded(record->pending[(collections + 2) % CYCLES].allocations) +
                     (is_swept ? 0 : bounded(last->allocations));
}

/* Returns the next one's address in *address. */
static bool read_bucket(const struct nmt_go_target *target, struct nmt_go_profile *profile,
                        uint64_t *address, struct record *record)
{
    uint64_t words[MAX_DEPTH + sizeof(*record) / sizeof(uint64_t)];
    struct header header;

    if (!nmt_go_is_address(*address) ||
        !nmt_target_fetch(&target->memory, *address, &header, sizeof(header)) ||
        header.type != MEMORY_BUCKET || header.depth > MAX_DEPTH || !header.size ||
        header.size > MOST ||
        !nmt_target_fetch(&target->memory, *address + sizeof(header), words,
                          header.depth * sizeof(*words) + sizeof(*record)))
        return false;
    struct nmt_go_bucket bucket = {*address, header.size, profile->frames->len,
                                   .depth = (guint)header.depth};
    g_array_append_val(profile->buckets, bucket);
    g_array_append_vals(profile->frames, words, bucket.depth);
    memcpy(record, words + header.depth, sizeof(*record));
    *address = header.next;
    return true;
}

/* So does the runtime, for a program that has yet to be collected. */
static void publish_all_if_none(GArray *buckets)
{
    struct nmt_go_bucket *all = (struct nmt_go_bucket *)buckets->data;

    for (guint i = 0; i < buckets->len; i++)
        if (all[i].allocations)
            return;
    for (guint i = 0; i < buckets->len; i++) {
        all[i].allocations = all[i].judged + all[i].recent;
        all[i].frees = all[i].judged - all[i].survivors;
    }
}

struct nmt_go_profile *nmt_go_profile_read(const struct nmt_go_target *target, uint64_t collections,
                                           bool is_swept)
{
    const struct nmt_go_globals *globals = &target->binary->globals;
    struct nmt_go_profile *profile = g_new(struct nmt_go_profile, 1);
    uint64_t next = 0;
    uint64_t milestone = 0; /* a list that comes back to this is a circle */
    struct record record;

    *profile = (struct nmt_go_profile){0, g_array_new(FALSE, FALSE, sizeof(struct nmt_go_bucket)),
                                       g_array_new(FALSE, FALSE, sizeof(uint64_t))};
    bool is_sound =
        nmt_go_read_global(target, globals->profile_rate, &profile->rate, sizeof(profile->rate)) &&
        nmt_go_read_global(target, globals->buckets, &next, sizeof(next));
    if (profile->rate > MOST)
        profile->rate = 0;
    while (is_sound && profile->rate && next) {
        guint index = profile->buckets->len;

        is_sound = next != milestone && index < MAX_BUCKETS && profile->frames->len < MAX_FRAMES;
        milestone = index & (index - 1) ? milestone : next;
        is_sound = is_sound && read_bucket(target, profile, &next, &record);
        if (is_sound)
            count(&g_array_index(profile->buckets, struct nmt_go_bucket, index), &record,
                  collections, is_swept);
    }
    publish_all_if_none(profile->buckets);
    if (!is_sound)
        g_clear_pointer(&profile, nmt_go_profile_free);
    return profile;
}

void nmt_go_profile_free(struct nmt_go_profile *profile)
{
    if (!profile)
        return;
    g_array_unref(profile->buckets);
    g_array_unref(profile->frames);
    g_free(profile);
}

double nmt_go_profile_scale(const struct nmt_go_profile *profile, uint64_t size)
{
    return profile->rate > 1 ? 1 / (1 - exp(-(double)size / (double)profile->rate)) : 1;
}
