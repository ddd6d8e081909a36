#include "census/suspects.h"

#include <string.h>

#include "census/pointers.h"
#include "census/reader.h"
#include "heap/allocators.h"

#define UNTAGGED ((UINT64_C(1) << 48) - sizeof(uint64_t))

struct review {
    struct nmt_suspects *suspects;
    struct nmt_word_reader reader;
    uint32_t source; /* the suspect that is being read, or NMT_NO_BLOCK */
    bool is_block;
    uint16_t digest;
};

static void note(const struct review *review, uint32_t suspect, enum nmt_verdict verdict)
{
    struct nmt_suspects *suspects = review->suspects;

    if (review->source != NMT_NO_BLOCK && suspect != review->source)
        g_array_append_val(suspects->pointers, suspect);
    else if (review->source == NMT_NO_BLOCK && suspects->verdicts[suspect] == NMT_SUSPECTED)
        suspects->verdicts[suspect] = verdict;
}

/* So much looks like one of these that only the very start of a block counts. */
static inline void try_disguised(const struct review *review, uint64_t word)
{
    const struct nmt_block_list *blocks = review->suspects->blocks;
    uint32_t suspect = word % sizeof(word) ? NMT_NO_BLOCK : nmt_block_list_find(blocks, word);

    if (suspect != NMT_NO_BLOCK && nmt_block_start(blocks, suspect) == word)
        note(review, suspect, NMT_FOUND_DISGUISED);
}

/* A bit for each byte of the word that is zero. */
static inline unsigned zero_bytes(uint64_t word)
{
    const uint64_t low_bits = UINT64_C(0x7f7f7f7f7f7f7f7f);
    uint64_t high_bits = ~(((word & low_bits) + low_bits) | word | low_bits);

    return (unsigned)(high_bits * UINT64_C(0x0002040810204081) >> 56);
}

/* An address ends with two bytes of zero, and its third or its sixth byte is not zero. */
static void try_unaligned(const struct review *review, const uint64_t *words, size_t count)
{
    unsigned zeros = count ? zero_bytes(words[0]) << 8 : 0;

    for (size_t i = 0; i + 1 < count; i++) {
        zeros = zeros >> 8 | zero_bytes(words[i + 1]) << 8;
        unsigned starts =
            zeros >> 6 & zeros >> 7 & 0xfe &
            (review->suspects->blocks->lowest >> 40 ? ~zeros >> 5
                                                    : ~zeros >> 2 | ~zeros >> 3 | ~zeros >> 5);

        for (; starts; starts &= starts - 1) {
            uint64_t word;

            memcpy(&word, (const uint8_t *)(words + i) + __builtin_ctz(starts), sizeof(word));
            try_disguised(review, word);
        }
    }
}

static void review_words(const uint64_t *words, size_t count, uint64_t index, void *data)
{
    struct review *review = data;
    const struct nmt_block_list *blocks = review->suspects->blocks;

    if (review->source != NMT_NO_BLOCK)
        review->digest = nmt_words_digest(review->digest, words, count);
    for (size_t i = 0; i < count; i++) {
        uint32_t suspect = nmt_block_list_find(blocks, words[i]);

        if (words[i] >> 48)
            try_disguised(review, words[i] & UNTAGGED);
        else if (suspect != NMT_NO_BLOCK &&
                 !(review->is_block &&
                   nmt_pointer_is_old_link(blocks, suspect, words[i], index + i)))
            note(review, suspect, NMT_FOUND_MOVING);
    }
    try_unaligned(review, words, count);
}

static void pass_suspect(struct nmt_suspects *suspects, uint32_t suspect, enum nmt_verdict verdict)
{
    if (suspects->verdicts[suspect] == NMT_SUSPECTED)
        suspects->verdicts[suspect] = verdict;
    suspects->first_pointers[suspect + 1] = suspects->pointers->len;
}

static void review_blocks(struct review *review, const struct nmt_block_list *live)
{
    struct nmt_suspects *suspects = review->suspects;
    const struct nmt_block_list *blocks = suspects->blocks;
    uint32_t next = 0;

    review->is_block = true;
    for (uint32_t block = 0; block < live->count; block++) {
        while (next < blocks->count && blocks->packed[next] < live->packed[block])
            pass_suspect(suspects, next++, NMT_FOUND_FREED);
        bool is_suspect = next < blocks->count && blocks->packed[next] == live->packed[block];

        review->source = is_suspect ? next : NMT_NO_BLOCK;
        review->digest = 0;
        nmt_word_reader_visit(&review->reader, nmt_block_start(live, block),
                              nmt_block_size(live, block), review_words, review);
        if (is_suspect) {
            pass_suspect(suspects, next,
                         review->digest == suspects->digests[next] ? NMT_SUSPECTED
                                                                   : NMT_FOUND_MOVING);
            next++;
        }
    }
    while (next < blocks->count)
        pass_suspect(suspects, next++, NMT_FOUND_FREED);
}

/* What a cleared block points at is cleared too. */
static void spread_verdicts(struct nmt_suspects *suspects)
{
    g_autoptr(GArray) cleared = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (uint32_t suspect = 0; suspect < suspects->blocks->count; suspect++)
        if (suspects->verdicts[suspect] != NMT_SUSPECTED)
            g_array_append_val(cleared, suspect);
    for (guint done = 0; done < cleared->len; done++) {
        uint32_t source = g_array_index(cleared, uint32_t, done);

        for (uint32_t i = suspects->first_pointers[source];
             i < suspects->first_pointers[source + 1]; i++) {
            uint32_t suspect = g_array_index(suspects->pointers, uint32_t, i);

            if (suspects->verdicts[suspect] != NMT_SUSPECTED)
                continue;
            suspects->verdicts[suspect] = suspects->verdicts[source] == NMT_FOUND_DISGUISED
                                              ? NMT_FOUND_DISGUISED
                                              : NMT_FOUND_MOVING;
            g_array_append_val(cleared, suspect);
        }
    }
}

static GArray *list_live(const struct nmt_census_view *view,
                         const struct nmt_census_modules *modules, struct nmt_block_list *live)
{
    g_autoptr(GArray) heaps = nmt_allocators_read_heaps(&view->memory, live, true);

    nmt_block_list_seal(live);
    return nmt_roots_find(view, heaps, modules);
}

bool nmt_suspects_review(struct nmt_suspects *suspects, const struct nmt_census_view *view,
                         const struct nmt_census_modules *modules, uint32_t most_blocks)
{
    struct nmt_block_list *live = nmt_block_list_new(most_blocks);
    g_autoptr(GArray) roots = list_live(view, modules, live);
    struct review review = {.suspects = suspects, .source = NMT_NO_BLOCK};
    bool is_whole = !live->overflowed;

    g_array_set_size(suspects->pointers, 0);
    nmt_word_reader_init(&review.reader, &view->memory);
    for (guint i = 0; i < roots->len; i++)
        nmt_word_reader_visit_root(&review.reader, &g_array_index(roots, struct nmt_root, i),
                                   review_words, &review);
    review_blocks(&review, live);
    nmt_block_list_free(live);
    spread_verdicts(suspects);

    /* A mapping that went away fails once. What fails twice cannot be read. */
    nmt_spans_seal(review.reader.window.failed);
    suspects->hidden_bytes = review.reader.hidden_bytes +
                             nmt_spans_overlap(suspects->unreadable, review.reader.window.failed);
    g_array_unref(suspects->unreadable);
    suspects->unreadable = g_array_ref(review.reader.window.failed);
    nmt_word_reader_clear(&review.reader);
    return is_whole;
}
