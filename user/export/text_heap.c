#include "export/text_heap.h"

#include <inttypes.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "diagnose/heap.h"

#define BRIEF_GROUPS 20
#define BRIEF_CLASSES 5
#define NOTE_INDENT "                             "

static struct nmt_label scaled(const struct nmt_text *text, uint64_t bytes)
{
    return nmt_scaled_label(bytes, text->scale);
}

/* glibc's figures are those of its mallinfo2. */
static void put_heap(const struct nmt_text *text, const struct nmt_heap_info *heap)
{
    fputs("       ", text->stream);
    nmt_text_untrusted(text, heap->allocator);
    if (heap->arenas)
        fprintf(
            text->stream,
            " heap: in use=%s, free=%s, free but resident=%s, mmapped=%s, arenas #%" PRIu64 "\n",
            scaled(text, heap->in_use).text, scaled(text, heap->free_bytes).text,
            scaled(text, heap->free_resident).text, scaled(text, heap->mmapped).text, heap->arenas);
    else
        fprintf(text->stream,
                " heap: in use=%s #%" PRIu64 ", free but resident=%s, thread caches=%s\n",
                scaled(text, nmt_heap_live_bytes(heap)).text, heap->blocks,
                scaled(text, heap->free_resident).text, scaled(text, heap->cached).text);
}

void nmt_text_heaps(const struct nmt_text *text, const struct nmt_process_info *process)
{
    size_t count;
    const struct nmt_heap_info *heaps = nmt_process_heaps(process, &count);

    for (size_t i = 0; i < count; i++)
        if (nmt_heap_state_has_figures(heaps[i].state))
            put_heap(text, &heaps[i]);
}

static void put_classes(const struct nmt_text *text, const struct nmt_heap_info *heap,
                        bool is_whole)
{
    const struct nmt_size_class *classes = (const struct nmt_size_class *)heap->classes->data;

    if (!heap->classes->len ||
        classes->free_resident < (is_whole ? text->scale : MAX(text->scale, NMT_MIB)))
        return;
    fputs("Size classes of ", text->stream);
    nmt_text_untrusted(text, heap->allocator);
    fputs(" that waste most, as free but resident:\n\n", text->stream);
    for (guint i = 0; i < heap->classes->len && (is_whole || i < BRIEF_CLASSES) &&
                      classes[i].free_resident >= text->scale;
         i++) {
        fprintf(text->stream, "%14s  ", scaled(text, classes[i].free_resident).text);
        if (classes[i].is_range)
            fprintf(text->stream, "in holes of up to %s\n", nmt_size_label(classes[i].size).text);
        else
            fprintf(text->stream, "among %" PRIu64 " live blocks of %" PRIu64 " bytes\n",
                    classes[i].blocks, classes[i].size);
    }
    fputc('\n', text->stream);
}

static void put_note(const struct nmt_text *text, const char *label, const char *note)
{
    if (!note)
        return;
    fprintf(text->stream, NOTE_INDENT "(%s", label);
    nmt_text_untrusted(text, note);
    fputs(")\n", text->stream);
}

static void put_identity(const struct nmt_text *text, const struct nmt_census_group *group)
{
    nmt_text_untrusted(text, group->type);
    fputs(group->is_lost ? ", LOST" : group->holder ? ", held by " : "", text->stream);
    nmt_text_untrusted(text, group->holder ? group->holder : "");
    fputc('\n', text->stream);
}

static void put_group(const struct nmt_text *text, const struct nmt_process_info *process,
                      const struct nmt_census_group *group)
{
    g_autofree char *origin = nmt_group_origin(text->own, process, group);

    fprintf(text->stream, "%14s  #%-10" PRIu64 "  ", scaled(text, group->bytes).text, group->count);
    put_identity(text, group);
    if (group->indirect_count)
        fprintf(text->stream,
                NOTE_INDENT "(%s #%" PRIu64 " of that is what the lost blocks hold)\n",
                scaled(text, group->indirect_bytes).text, group->indirect_count);
    put_note(text, "from ", origin);
    put_note(text, "sample: ", group->sample);
}

static void put_census(const struct nmt_text *text, const struct nmt_process_info *process,
                       bool is_whole)
{
    const struct nmt_census_info *census = &process->census;
    uint64_t omitted_bytes = 0;
    unsigned omitted = 0;

    fprintf(text->stream, "Heap census: %s #%" PRIu64 ", ", scaled(text, census->bytes).text,
            census->count);
    if (census->knows_lost)
        fprintf(text->stream, "lost=%s #%" PRIu64, scaled(text, census->lost_bytes).text,
                census->lost_count);
    else
        fputs("lost: unknown", text->stream);
    fprintf(text->stream,
            ", taken in %.1f s\n(Types and holders are inferred from what the blocks contain.)\n\n",
            nmt_clock_seconds(census->duration));
    for (guint i = 0, held = 0, lost = 0; i < census->groups->len; i++) {
        const struct nmt_census_group *group =
            &g_array_index(census->groups, struct nmt_census_group, i);
        guint place = group->is_lost ? lost++ : held++;

        if ((is_whole || place < (group->is_lost ? BRIEF_CLASSES : BRIEF_GROUPS)) &&
            group->bytes >= text->scale) {
            put_group(text, process, group);
        } else {
            omitted++;
            omitted_bytes += group->bytes;
        }
    }
    if (omitted)
        fprintf(text->stream,
                "(%u smaller groups with %s omitted; --detail --scale B lists all.)\n", omitted,
                scaled(text, omitted_bytes).text);
    fputc('\n', text->stream);
}

void nmt_text_heap_tables(const struct nmt_text *text, const struct nmt_process_info *process,
                          bool is_whole)
{
    for (guint i = 0; i < process->heaps->len; i++)
        put_classes(text, &g_array_index(process->heaps, struct nmt_heap_info, i), is_whole);
    if (process->census.is_taken)
        put_census(text, process, is_whole);
}

static struct nmt_label signed_label(uint64_t new, uint64_t old, uint64_t scale)
{
    struct nmt_label label;

    g_snprintf(label.text, sizeof(label.text), "%c%s", new < old ? '-' : '+',
               nmt_scaled_label(MAX(new, old) - MIN(new, old), scale).text);
    return label;
}

static void put_change(const struct nmt_text *text, const struct nmt_group_change *change)
{
    fprintf(
        text->stream, "%14s  #%-10s  ",
        signed_label(nmt_group_bytes(change->new), nmt_group_bytes(change->old), text->scale).text,
        signed_label(nmt_group_count(change->new), nmt_group_count(change->old), 1).text);
    put_identity(text, nmt_group_changed(change));
    fprintf(text->stream, NOTE_INDENT "(now %s #%" PRIu64 ")\n",
            scaled(text, nmt_group_bytes(change->new)).text, nmt_group_count(change->new));
}

void nmt_text_census_diff(const struct nmt_text *text, const struct nmt_diff *diff,
                          const struct nmt_process_diff *process, bool is_whole)
{
    const struct nmt_census_info *old = &process->sides[NMT_OLD]->census;
    const struct nmt_census_info *new = &process->sides[NMT_NEW]->census;
    unsigned omitted = 0;

    fprintf(text->stream, "Heap census, %.0f s later: %s %s", nmt_diff_seconds(diff),
            scaled(text, new->bytes).text, signed_label(new->bytes, old->bytes, text->scale).text);
    if (old->knows_lost && new->knows_lost)
        fprintf(text->stream, ", lost=%s %s", scaled(text, new->lost_bytes).text,
                signed_label(new->lost_bytes, old->lost_bytes, text->scale).text);
    fputs("\n(Groups that grew most come first. Types and holders are inferred.)\n\n",
          text->stream);
    for (guint i = 0; i < process->groups->len; i++) {
        const struct nmt_group_change *change =
            &g_array_index(process->groups, struct nmt_group_change, i);
        int64_t gain = nmt_group_gain(change);
        bool is_at_end = gain > 0 ? i < BRIEF_GROUPS : process->groups->len - i <= BRIEF_CLASSES;

        if ((is_whole || is_at_end) &&
            (text->scale == 1 || (gain < 0 ? -(uint64_t)gain : (uint64_t)gain) >= text->scale))
            put_change(text, change);
        else
            omitted++;
    }
    if (omitted)
        fprintf(text->stream, "(%u smaller changes omitted; --detail --scale B lists all.)\n",
                omitted);
    fputc('\n', text->stream);
}
