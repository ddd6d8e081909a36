#include "census/reader.h"

#include <string.h>

void nmt_word_reader_init(struct nmt_word_reader *reader, const struct nmt_target_memory *memory)
{
    *reader = (struct nmt_word_reader){.may_hide = nmt_target_hides(memory, 0, UINT64_MAX)};
    nmt_window_init(&reader->window, memory);
}

void nmt_word_reader_clear(struct nmt_word_reader *reader)
{
    nmt_window_clear(&reader->window);
}

/* The kernel says how much of a mapping is in swap, and not where. */
static uint64_t hidden_in(const struct nmt_target_memory *memory, uint64_t start, uint64_t end)
{
    const struct nmt_vma *vma = nmt_ranges_find(memory->vmas, start);
    uint64_t absent = end - start - nmt_spans_measure(memory->resident, start, end);

    return !nmt_target_hides(memory, start, end) ? 0
           : vma && vma->swap                    ? MIN(absent, vma->swap)
                                                 : absent;
}

void nmt_word_reader_visit_slowly(struct nmt_word_reader *reader, uint64_t start, uint64_t size,
                                  nmt_words_visitor *visit, void *data)
{
    const struct nmt_target_memory *memory = reader->window.memory;

    if (reader->may_hide)
        reader->hidden_bytes += hidden_in(memory, start, start + size);
    if (size <= NMT_PAGE_SIZE) {
        visit(nmt_window_at(&reader->window, start, size), size / sizeof(uint64_t), 0, data);
        return;
    }
    NMT_FOR_PIECES (at, piece, memory, start, start + size)
        visit(nmt_window_at(&reader->window, at, piece), piece / sizeof(uint64_t),
              (at - start) / sizeof(uint64_t), data);
}

void nmt_word_reader_visit_root(struct nmt_word_reader *reader, const struct nmt_root *root,
                                nmt_words_visitor *visit, void *data)
{
    uint64_t start = root->start & ~UINT64_C(7);
    uint64_t registers[NMT_GENERAL_REGISTERS + 4] = {0};

    if (root->thread)
        visit(memcpy(registers, root->thread->registers, sizeof(root->thread->registers)),
              NMT_GENERAL_REGISTERS, 0, data);
    else
        nmt_word_reader_visit_slowly(reader, start, root->end - start, visit, data);
}
