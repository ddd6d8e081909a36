#include "census/suspects.h"

#include "census/disguises.h"
#include "census/pointers.h"
#include "census/reader.h"

#define HEADER_BYTES 16

struct review {
    struct nmt_suspects *suspects;
    struct nmt_word_reader reader;
    uint32_t source; /* the suspect that is being read, or NMT_NO_BLOCK */
    bool is_repeat;
    uint16_t digest;
    struct nmt_disguises disguises;
};

static void note(const struct review *review, uint32_t suspect, enum nmt_verdict verdict)
{
    struct nmt_suspects *suspects = review->suspects;

    if (review->source != NMT_NO_BLOCK && suspect != review->source)
        g_array_append_val(suspects->pointers, suspect);
    else if (review->source == NMT_NO_BLOCK && suspects->verdicts[suspect] == NMT_SUSPECTED)
        suspects->verdicts[suspect] = verdict;
}

static void note_disguised(uint32_t suspect, void *review)
{
    note(review, suspect, NMT_FOUND_DISGUISED);
}

static void find_plain(const struct review *review, const uint64_t *words, size_t count,
                       uint64_t index)
{
    const struct nmt_block_list *blocks = review->suspects->blocks;

    for (size_t i = 0; i < count; i++) {
        uint32_t suspect = nmt_block_list_find(blocks, words[i]);

        if (suspect == NMT_NO_BLOCK)
            continue;
        /* A busy allocator leaves new links anywhere, and each pass would clear more by them. */
        if (review->is_repeat ? !nmt_pointer_is_old_link(blocks, suspect, words[i], index + i)
                              : !nmt_pointer_may_be_link(blocks, suspect, words[i]))
            note(review, suspect, NMT_FOUND_MOVING);
    }
}

static void review_words(const uint64_t *words, size_t count, uint64_t index, void *data)
{
    struct review *review = data;

    if (review->source != NMT_NO_BLOCK)
        review->digest = nmt_words_digest(review->digest, words, count);
    if (review->source != NMT_NO_BLOCK || !review->is_repeat)
        find_plain(review, words, count, index);
    nmt_disguises_find(&review->disguises, words, count);
}

static void pass_suspect(struct nmt_suspects *suspects, uint32_t suspect, enum nmt_verdict verdict)
{
    if (suspects->verdicts[suspect] == NMT_SUSPECTED)
        suspects->verdicts[suspect] = verdict;
    suspects->first_pointers[suspect + 1] = suspects->pointers->len;
}

/* Neighbours up to the next suspect can be read as one. */
static uint32_t last_in_row(const struct nmt_block_list *live, uint32_t block,
                            uint64_t packed_suspect)
{
    while (block + 1 < live->count && live->packed[block + 1] < packed_suspect &&
           nmt_block_start(live, block + 1) - nmt_block_start(live, block) <=
               nmt_block_size(live, block) + HEADER_BYTES)
        block++;
    return block;
}

static void review_blocks(struct review *review, const struct nmt_block_list *live)
{
    struct nmt_suspects *suspects = review->suspects;
    const struct nmt_block_list *blocks = suspects->blocks;
    uint32_t next = 0;

    for (uint32_t block = 0; block < live->count; block++) {
        while (next < blocks->count && blocks->packed[next] < live->packed[block])
            pass_suspect(suspects, next++, NMT_FOUND_FREED);
        bool is_suspect = next < blocks->count && blocks->packed[next] == live->packed[block];

        review->source = is_suspect ? next : NMT_NO_BLOCK;
        review->digest = 0;
        uint64_t start = nmt_block_start(live, block);
        if (review->is_repeat && !is_suspect)
            block =
                last_in_row(live, block, next < blocks->count ? blocks->packed[next] : UINT64_MAX);
        nmt_word_reader_visit(&review->reader, start,
                              nmt_block_start(live, block) + nmt_block_size(live, block) - start,
                              review_words, review);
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

void nmt_suspects_review(struct nmt_suspects *suspects, const struct nmt_pass *pass)
{
    struct review review = {
        .suspects = suspects, .source = NMT_NO_BLOCK, .is_repeat = pass->is_repeat};
    const GArray *roots = pass->roots;

    review.disguises = (struct nmt_disguises){
        .blocks = suspects->blocks, .found = note_disguised, .data = &review};
    nmt_disguises_init(&review.disguises);
    g_array_set_size(suspects->pointers, 0);
    nmt_word_reader_init(&review.reader, pass->memory);
    for (guint i = 0; i < roots->len; i++)
        nmt_word_reader_visit_root(&review.reader, &g_array_index(roots, struct nmt_root, i),
                                   review_words, &review);
    review_blocks(&review, pass->live);
    spread_verdicts(suspects);

    g_autoptr(GArray) earlier = suspects->unreadable;
    nmt_spans_seal(review.reader.window.failed);
    suspects->unreadable = nmt_spans_intersect(earlier, review.reader.window.failed);
    suspects->hidden_bytes = review.reader.hidden_bytes;
    nmt_word_reader_clear(&review.reader);
}
