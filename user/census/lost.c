#include "census/lost.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "heap/allocators.h"

#define PASSES 5
#define MOST_PASSES 50
#define TIME_FOR_MORE_PASSES (3 * NMT_SECOND)
#define TIME_FOR_CALM NMT_SECOND
/* What a pass clears, as one part in this many of the suspects that it leaves. */
#define CALM_SHARE 1000
#define UNSETTLED_SHARE 20

static const char *const holders[NMT_VERDICT_COUNT] = {
    [NMT_FOUND_FREED] = "(freed during the census)",
    [NMT_FOUND_MOVING] = "(changed or moved during the census)",
    [NMT_FOUND_DISGUISED] = "an unaligned or tagged pointer"};

/* Returns the number of each suspect among all blocks. */
static uint32_t *gather(const struct nmt_lost_search *search, struct nmt_suspects *suspects)
{
    const struct nmt_block_list *all = search->graph->blocks;
    struct nmt_block_list *blocks = nmt_block_list_new(all->count);

    for (uint32_t block = 0; block < all->count; block++)
        if (!search->path_of[block])
            nmt_block_list_add(blocks, nmt_block_start(all, block), nmt_block_size(all, block));
    nmt_block_list_seal(blocks);
    *suspects = (struct nmt_suspects){.blocks = blocks,
                                      .digests = g_new(uint16_t, blocks->count + 1),
                                      .verdicts = g_malloc0(blocks->count + 1),
                                      .first_pointers = g_new0(uint32_t, blocks->count + 1),
                                      .pointers = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                                      .unreadable = g_array_ref(search->graph->unreadable)};

    uint32_t *numbers = g_new0(uint32_t, blocks->count + 1);
    for (uint32_t block = 0, next = 0; block < all->count; block++) {
        if (!search->path_of[block]) {
            suspects->digests[next] = search->graph->digests[block];
            numbers[next++] = block;
        }
    }
    return numbers;
}

static uint64_t bytes_of(const struct nmt_suspects *suspects, enum nmt_verdict verdict)
{
    uint64_t bytes = 0;

    for (uint32_t suspect = 0; suspect < suspects->blocks->count; suspect++)
        bytes +=
            suspects->verdicts[suspect] == verdict ? nmt_block_size(suspects->blocks, suspect) : 0;
    return bytes;
}

static uint64_t restless_bytes(const struct nmt_suspects *suspects)
{
    return bytes_of(suspects, NMT_FOUND_FREED) + bytes_of(suspects, NMT_FOUND_MOVING);
}

/* The allocator cannot say whether these are live, but freeing one would change its contents. */
static void add_unlisted(struct nmt_block_list *live, const struct nmt_block_list *suspects,
                         const GArray *heaps)
{
    g_autoptr(GArray) unread = nmt_heaps_unread(heaps);

    for (uint32_t i = 0; unread->len && i < suspects->count; i++)
        if (nmt_ranges_find(unread, nmt_block_start(suspects, i)))
            nmt_block_list_add(live, nmt_block_start(suspects, i), nmt_block_size(suspects, i));
}

static bool look_again(struct nmt_lost_search *search, struct nmt_suspects *suspects)
{
    struct nmt_census_target *target = search->target;
    const struct nmt_pass *first = g_steal_pointer(&search->first_pass);

    /* A process that has slept throughout, or a core file, still has the blocks of the first look.
     */
    if (first && !target->has_run(target)) {
        nmt_suspects_review(suspects, first);
        if (!target->has_run(target))
            return true;
    }
    const struct nmt_census_view *view = NULL;
    struct nmt_block_list *live = NULL;
    g_autoptr(GArray) heaps = NULL;

    /* A torn heap lists too few blocks, and the rest would pass for freed. */
    for (int tries = 0; !heaps || nmt_allocators_any_torn(heaps); tries++) {
        g_clear_pointer(&heaps, g_array_unref);
        nmt_block_list_free(live);
        if (tries == 2 * NMT_HEAP_TRIES)
            return nmt_fail(&search->error, EAGAIN, "its heap kept changing");
        view = target->look(target, &search->error);
        if (!view)
            return false;
        live = nmt_block_list_new(search->graph->blocks->limit);
        heaps = nmt_allocators_read_heaps(&view->memory, live, true);
    }
    g_autoptr(GArray) roots = nmt_roots_find(view, heaps, search->modules);

    add_unlisted(live, suspects->blocks, heaps);
    g_array_set_size(heaps, 0);
    nmt_block_list_seal(live);
    if (live->overflowed)
        nmt_fail(&search->error, ENOMEM, "the heap outgrew the cap on memory");
    else
        nmt_suspects_review(suspects, &(struct nmt_pass){&view->memory, live, roots, false});
    nmt_block_list_free(live);
    return !search->error;
}

/*
 * Goes on until a pass finds next to nothing that has changed. A busy process may only have been
 * off its core for that long, so while there is time it must be two in a row.
 */
static bool review(struct nmt_lost_search *search, struct nmt_suspects *suspects)
{
    uint64_t began = nmt_clock_now();
    uint64_t left = bytes_of(suspects, NMT_SUSPECTED);
    unsigned calm_passes = 0;

    for (int pass = 1; left && !search->hidden_bytes; pass++) {
        uint64_t before = restless_bytes(suspects);

        if (!look_again(search, suspects))
            return false;
        uint64_t cleared = restless_bytes(suspects) - before;
        uint64_t elapsed = nmt_clock_now() - began;

        search->hidden_bytes = suspects->hidden_bytes;
        left = bytes_of(suspects, NMT_SUSPECTED);
        /* A mapping that has gone away fails only once or twice. */
        calm_passes =
            cleared <= left / CALM_SHARE && !suspects->unreadable->len ? calm_passes + 1 : 0;
        if (calm_passes > (before + cleared && elapsed < TIME_FOR_CALM))
            break;
        if (pass >= PASSES && (elapsed > TIME_FOR_MORE_PASSES || pass == MOST_PASSES)) {
            search->is_unsettled = left && cleared > left / UNSETTLED_SHARE;
            break;
        }
    }
    search->hidden_bytes =
        left ? search->hidden_bytes + nmt_spans_measure(suspects->unreadable, 0, UINT64_MAX) : 0;
    return !search->hidden_bytes && !search->is_unsettled;
}

/* Each lost block's top, which may since have been put under another. */
struct tops {
    const struct nmt_suspects *suspects;
    uint32_t *of;
    GArray *pending;
};

static uint32_t top_of(const struct tops *tops, uint32_t suspect)
{
    while (tops->of[suspect] != suspect)
        suspect = tops->of[suspect] = tops->of[tops->of[suspect]];
    return suspect;
}

/* Takes all that it reaches, earlier tops too. A cycle so gets the block that came first. */
static void add_top(const struct tops *tops, uint32_t top)
{
    const struct nmt_suspects *suspects = tops->suspects;

    tops->of[top] = top;
    for (g_array_append_val(tops->pending, top); tops->pending->len;) {
        uint32_t source = g_array_index(tops->pending, uint32_t, tops->pending->len - 1);

        g_array_set_size(tops->pending, tops->pending->len - 1);
        for (uint32_t i = suspects->first_pointers[source];
             i < suspects->first_pointers[source + 1]; i++) {
            uint32_t next = g_array_index(suspects->pointers, uint32_t, i);

            if (suspects->verdicts[next] != NMT_SUSPECTED)
                continue;
            if (tops->of[next] == NMT_NO_BLOCK)
                g_array_append_val(tops->pending, next);
            if (tops->of[next] == NMT_NO_BLOCK || tops->of[next] == next)
                tops->of[next] = top;
        }
    }
}

static void place_lost(const struct nmt_lost_search *search, const struct nmt_suspects *suspects,
                       const uint32_t *numbers)
{
    uint32_t count = suspects->blocks->count;
    g_autofree uint32_t *of = g_new(uint32_t, count + 1);
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct tops tops = {suspects, memset(of, 0xff, count * sizeof(*of)), pending};

    for (uint32_t suspect = 0; suspect < count; suspect++)
        if (suspects->verdicts[suspect] == NMT_SUSPECTED && of[suspect] == NMT_NO_BLOCK)
            add_top(&tops, suspect);
    for (uint32_t suspect = 0; suspect < count; suspect++) {
        if (suspects->verdicts[suspect] != NMT_SUSPECTED)
            continue;
        uint32_t top = top_of(&tops, suspect);

        search->path_of[numbers[suspect]] =
            nmt_paths_lost(search->paths, numbers[top], top != suspect);
    }
}

static void place_cleared(const struct nmt_lost_search *search, const struct nmt_suspects *suspects,
                          const uint32_t *numbers)
{
    for (enum nmt_verdict verdict = NMT_SUSPECTED + 1; verdict < NMT_VERDICT_COUNT; verdict++) {
        uint32_t root = nmt_paths_root(search->paths, holders[verdict]);

        for (uint32_t suspect = 0; suspect < suspects->blocks->count; suspect++)
            if (suspects->verdicts[suspect] == verdict)
                search->path_of[numbers[suspect]] =
                    nmt_paths_below(search->paths, root, numbers[suspect]);
    }
}

bool nmt_lost_find(struct nmt_lost_search *search)
{
    struct nmt_suspects suspects;
    g_autofree uint32_t *numbers = gather(search, &suspects);
    bool is_known = !search->lacks_blocks && review(search, &suspects);

    place_cleared(search, &suspects, numbers);
    if (is_known)
        place_lost(search, &suspects, numbers);
    nmt_block_list_free(suspects.blocks);
    g_free(suspects.digests);
    g_free(suspects.verdicts);
    g_free(suspects.first_pointers);
    g_array_unref(suspects.pointers);
    g_array_unref(suspects.unreadable);
    return is_known;
}
