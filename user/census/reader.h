/* Reading the words of blocks and roots, and keeping count of what could not be read. */
#pragma once

#include "census/roots.h"

/* `index` is that of the first word, within the whole range. Four more can be read. */
typedef void nmt_words_visitor(const uint64_t *words, size_t count, uint64_t index, void *data);

struct nmt_word_reader {
    struct nmt_window window;
    bool may_hide;
    uint64_t hidden_bytes; /* in swap, or cut off a core file */
};

void nmt_word_reader_init(struct nmt_word_reader *reader, const struct nmt_target_memory *memory);
void nmt_word_reader_clear(struct nmt_word_reader *reader);

/* Visits the resident words of the range, a piece at a time. A small range is one piece. */
void nmt_word_reader_visit_slowly(struct nmt_word_reader *reader, uint64_t start, uint64_t size,
                                  nmt_words_visitor *visit, void *data);

static inline void nmt_word_reader_visit(struct nmt_word_reader *reader, uint64_t start,
                                         uint64_t size, nmt_words_visitor *visit, void *data)
{
    if (size > NMT_PAGE_SIZE || reader->may_hide)
        nmt_word_reader_visit_slowly(reader, start, size, visit, data);
    else
        visit(nmt_window_at(&reader->window, start, size), size / sizeof(uint64_t), 0, data);
}

void nmt_word_reader_visit_root(struct nmt_word_reader *reader, const struct nmt_root *root,
                                nmt_words_visitor *visit, void *data);

/* A short digest of a block's words, continued from `digest`. */
static inline uint16_t nmt_words_digest(uint16_t digest, const uint64_t *words, size_t count)
{
    uint64_t sum = digest;

    for (size_t i = 0; i < count; i++)
        sum = (sum << 7 | sum >> 57) + words[i];
    return (uint16_t)(sum * UINT64_C(0x9e3779b97f4a7c15) >> 48);
}
