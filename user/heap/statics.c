#include "heap/statics.h"

/* Of a larger mapping only the two ends are taken. A linker puts libraries' variables last. */
#define END_BYTES (4 * NMT_MIB)
#define MAX_BYTES (64 * NMT_MIB)

struct loading {
    const struct nmt_target_memory *memory;
    GArray *statics;
    uint64_t bytes;
    unsigned module;
};

static void clear_data(void *data)
{
    g_free(((struct nmt_static_data *)data)->words);
}

static void load_range(struct loading *loading, uint64_t start, uint64_t end)
{
    const struct nmt_target_memory *memory = loading->memory;

    for (uint64_t at = start;
         loading->bytes < MAX_BYTES && nmt_target_next_piece(memory, &at, end);) {
        const struct nmt_span *resident = nmt_ranges_find(memory->resident, at);
        struct nmt_static_data data = {at, MIN(resident->end, end), NULL, loading->module};

        data.words = g_malloc0(data.end - at + sizeof(uint64_t));
        if (memory->read(memory->data, at, data.words, data.end - at))
            g_array_append_val(loading->statics, data);
        else
            g_free(data.words);
        loading->bytes += data.end - at;
        at = data.end;
    }
}

static bool is_data(const struct nmt_vma *vma)
{
    return vma->prot & PROT_WRITE && !vma->shared;
}

/* A module's data follows its other segments, and its .bss may go on in anonymous memory. */
GArray *nmt_statics_load(const struct nmt_target_memory *memory)
{
    const struct nmt_vma *vmas = (const struct nmt_vma *)memory->vmas->data;
    struct loading loading = {.memory = memory,
                              .statics = g_array_new(FALSE, FALSE, sizeof(struct nmt_static_data))};

    g_array_set_clear_func(loading.statics, clear_data);
    for (guint i = 1; i < memory->vmas->len; i++) {
        if (!is_data(&vmas[i]) || !nmt_vma_is_file(&vmas[i]) ||
            g_strcmp0(vmas[i - 1].path, vmas[i].path) != 0)
            continue;
        bool has_more = i + 1 < memory->vmas->len && vmas[i + 1].start == vmas[i].end &&
                        !vmas[i + 1].inode && is_data(&vmas[i + 1]);
        uint64_t end = vmas[i + has_more].end;
        uint64_t head_end = MIN(end, vmas[i].start + END_BYTES);

        loading.module++;
        load_range(&loading, vmas[i].start, end - head_end > END_BYTES ? head_end : end);
        if (end - head_end > END_BYTES)
            load_range(&loading, end - END_BYTES, end);
    }
    return loading.statics;
}
