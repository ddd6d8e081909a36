#include "heap/memory.h"

#include <string.h>

/* Past a gap this large, a new small read is cheaper than copying what lies between. */
#define WORTH_SKIPPING (16 * NMT_KIB)

bool nmt_target_hides(const struct nmt_target_memory *memory, uint64_t start, uint64_t end)
{
    if (memory->missing && nmt_spans_measure(memory->missing, start, end))
        return true;
    for (guint i = nmt_ranges_search(memory->vmas, start); i < memory->vmas->len; i++) {
        const struct nmt_vma *vma = &g_array_index(memory->vmas, struct nmt_vma, i);
        uint64_t from = MAX(start, vma->start);
        uint64_t to = MIN(end, vma->end);

        if (from >= to)
            break;
        if (vma->swap && nmt_spans_measure(memory->resident, from, to) != to - from)
            return true;
    }
    return false;
}

bool nmt_target_is_private(const struct nmt_target_memory *memory, uint64_t start, uint64_t end)
{
    if (start >= end)
        return false;
    for (guint i = nmt_ranges_search(memory->vmas, start); start < end; i++) {
        const struct nmt_vma *vma =
            i < memory->vmas->len ? &g_array_index(memory->vmas, struct nmt_vma, i) : NULL;

        if (!vma || vma->start > start || vma->shared ||
            (nmt_vma_is_file(vma) && !(vma->prot & PROT_WRITE)))
            return false;
        start = vma->end;
    }
    return true;
}

bool nmt_target_fetch(const struct nmt_target_memory *memory, uint64_t address, void *buffer,
                      size_t size)
{
    const struct nmt_vma *vma = nmt_ranges_find(memory->vmas, address);

    if (!vma || !(vma->prot & PROT_WRITE) ||
        !nmt_target_is_private(memory, address, address + size))
        return false;
    /* Reading anonymous memory that was never touched only maps the zero page. */
    if (nmt_spans_measure(memory->resident, address, address + size) != size &&
        (vma->inode || address + size > vma->end ||
         nmt_target_hides(memory, address, address + size)))
        return false;
    return memory->read(memory->data, address, buffer, size);
}

size_t nmt_target_next_piece(const struct nmt_target_memory *memory, uint64_t *at, uint64_t end)
{
    guint index = nmt_ranges_search(memory->resident, *at);

    if (index == memory->resident->len)
        return 0;
    const struct nmt_span *span = &g_array_index(memory->resident, struct nmt_span, index);
    *at = MAX(*at, span->start);
    return MIN(nmt_excess(MIN(end, span->end), *at), NMT_WINDOW_BYTES);
}

void nmt_window_init(struct nmt_window *window, const struct nmt_target_memory *memory)
{
    *window = (struct nmt_window){.memory = memory,
                                  .bytes = g_malloc(NMT_WINDOW_BYTES + 2 * NMT_PAGE_SIZE),
                                  .failed = nmt_spans_new()};
}

void nmt_window_clear(struct nmt_window *window)
{
    g_clear_pointer(&window->bytes, g_free);
    g_clear_pointer(&window->failed, g_array_unref);
}

static void read_piece(struct nmt_window *window, uint64_t at, size_t size)
{
    const struct nmt_target_memory *memory = window->memory;
    uint8_t *into = window->bytes + (at - window->start);

    if (memory->read(memory->data, at, into, size))
        return;
    for (size_t done = 0; done < size; done += NMT_PAGE_SIZE) {
        size_t part = MIN(size - done, NMT_PAGE_SIZE);

        if (memory->read(memory->data, at + done, into + done, part))
            continue;
        memset(into + done, 0, part);
        nmt_spans_add(window->failed, at + done, at + done + part);
    }
}

/* Pieces double in size while the reads follow each other. None strays into another mapping. */
void nmt_window_fill(struct nmt_window *window, uint64_t address, size_t size)
{
    const struct nmt_vma *vma = nmt_ranges_find(window->memory->vmas, address);
    bool is_near = address >= window->start && address < window->end + WORTH_SKIPPING;
    uint64_t ahead = is_near ? MIN(2 * (window->end - window->start), NMT_WINDOW_BYTES) : 0;

    window->start = nmt_page_floor(address);
    window->end =
        MAX(nmt_page_ceiling(address + size), vma ? MIN(window->start + ahead, vma->end) : 0);

    uint64_t done = window->start;
    NMT_FOR_PIECES (at, piece, window->memory, window->start, window->end) {
        memset(window->bytes + (done - window->start), 0, at - done);
        read_piece(window, at, piece);
        done = at + piece;
    }
    memset(window->bytes + (done - window->start), 0, window->end - done);
}
