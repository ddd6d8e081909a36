#include "runtime/hotspot/arenas.h"

#define MAX_ARENAS 200000
#define NMT_HEADER_BYTES 16
#define MAX_CHUNK_HEADER_BYTES 64
#define TRIES 3

void nmt_jvm_arenas_handle(struct nmt_process *process, const struct nmt_event *event)
{
    GHashTable *arenas = nmt_jvm_of(process)->arenas;

    g_hash_table_insert(nmt_jvm_of(process)->arena_tags, GUINT_TO_POINTER(event->tid),
                        GUINT_TO_POINTER(event->tag));
    if (!event->tag)
        g_hash_table_remove(arenas, GSIZE_TO_POINTER(event->address));
    else if (g_hash_table_size(arenas) < MAX_ARENAS)
        g_hash_table_add(arenas, GSIZE_TO_POINTER(event->address));
}

static void reassign(struct nmt_process *process, const struct nmt_block *block, uint16_t owner,
                     uint64_t bytes)
{
    struct nmt_site_key key = nmt_account_site(process->account, block->site)->key;

    if (owner && owner != key.category && key.category == nmt_jvm_of(process)->chunk_category)
        nmt_account_reassign(process->account, block, nmt_jvm_site(process, key, owner), bytes);
}

void nmt_jvm_arenas_note_block(struct nmt_process *process, const struct nmt_event *event,
                               const struct nmt_allocation *allocation)
{
    const struct nmt_jvm *jvm = nmt_jvm_of(process);

    if (nmt_account_site(process->account, allocation->site)->key.category != jvm->chunk_category)
        return;
    const struct nmt_block *block = nmt_blocks_find(process->account->blocks, allocation->address);
    guint tag =
        GPOINTER_TO_UINT(g_hash_table_lookup(jvm->arena_tags, GUINT_TO_POINTER(event->tid)));
    if (block)
        reassign(process, block, jvm->category_of_tag[tag],
                 nmt_excess(block->size, jvm->chunk_header_bytes));
}

/* NULL for a chunk from before the attach. */
static const struct nmt_block *block_of(const struct nmt_process *process,
                                        const struct nmt_hotspot_chunk *chunk)
{
    uint64_t address = chunk->address - (nmt_jvm_of(process)->header_bytes ? NMT_HEADER_BYTES : 0);
    const struct nmt_block *block = nmt_blocks_find(process->account->blocks, address);

    return block && block->size - chunk->length <= MAX_CHUNK_HEADER_BYTES ? block : NULL;
}

static void read_arena(struct nmt_process *process, uint64_t arena, GArray *chunks,
                       GHashTable *held)
{
    struct nmt_jvm *jvm = nmt_jvm_of(process);
    uint8_t tag;

    for (int tries = 1; !nmt_hotspot_arena(jvm->vm, arena, &tag, chunks); tries++)
        if (tries == TRIES)
            return;
    uint16_t owner = jvm->category_of_tag[(uint8_t)(tag + 1)];
    if (owner >= jvm->arena_counts->len)
        g_array_set_size(jvm->arena_counts, owner + 1U);
    g_array_index(jvm->arena_counts, uint64_t, owner)++;

    for (guint i = 0; i < chunks->len; i++) {
        const struct nmt_hotspot_chunk *chunk = &g_array_index(chunks, struct nmt_hotspot_chunk, i);
        const struct nmt_block *block = block_of(process, chunk);

        if (block && g_hash_table_add(held, GSIZE_TO_POINTER(block->address))) {
            jvm->chunk_header_bytes = block->size - chunk->length;
            reassign(process, block, owner, chunk->length);
        }
    }
}

void nmt_jvm_arenas_read(struct nmt_process *process)
{
    struct nmt_jvm *jvm = nmt_jvm_of(process);
    g_autoptr(GArray) chunks = g_array_new(FALSE, FALSE, sizeof(struct nmt_hotspot_chunk));
    g_autoptr(GHashTable) held = g_hash_table_new(NULL, NULL);
    GHashTableIter iterator;
    void *arena;

    /* Once the process is gone nothing can be read, and what was last known stands. */
    jvm->vm->failed = false;
    if (!g_hash_table_size(jvm->arenas) || !nmt_hotspot_global(jvm->vm, "gHotSpotVMStructs"))
        return;
    g_array_set_size(jvm->arena_counts, 0);
    g_hash_table_iter_init(&iterator, jvm->arenas);
    while (g_hash_table_iter_next(&iterator, &arena, NULL))
        read_arena(process, GPOINTER_TO_SIZE(arena), chunks, held);
    nmt_account_end_reassignments(process->account, held);
}
