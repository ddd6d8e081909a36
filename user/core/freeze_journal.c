#include "core/freeze_journal.h"

static void copy_entry(const struct nmt_journal *journal, struct nmt_symboliser *symboliser,
                       const struct nmt_journal_entry *entry, const struct nmt_site_info *stack)
{
    GStringChunk *strings = symboliser->info->strings;
    struct nmt_timed_info event = {
        .kind = entry->kind,
        .end = stack->end,
        .tid = entry->tid,
        .start = nmt_excess(entry->start, journal->context->started),
        .duration = entry->duration,
        .address = entry->address,
        .bytes = entry->bytes,
        .call = entry->call,
        .thread = nmt_snapshot_string(strings, entry->thread),
        .category = nmt_snapshot_string(
            strings, nmt_classifier_category_name(journal->classifier, entry->category)),
        .first_frame = stack->first_frame,
        .frame_count = stack->frame_count};

    g_array_append_val(symboliser->info->timeline.events, event);
}

void nmt_freeze_journal(const struct nmt_journal *journal, struct nmt_symboliser *symboliser,
                        bool only_last)
{
    struct nmt_process_info *info = symboliser->info;
    guint intervals = journal->timeline.intervals->len;
    g_autoptr(GHashTable) stacks = g_hash_table_new_full(NULL, NULL, NULL, g_free);

    for (guint i = only_last ? intervals - 1 : 0; i < intervals; i++)
        nmt_timeline_copy(&info->timeline, info->strings, &journal->timeline, i);
    for (guint i = only_last ? journal->entries->len - journal->fresh_entries : 0;
         i < journal->entries->len; i++) {
        const struct nmt_journal_entry *entry =
            &g_array_index(journal->entries, struct nmt_journal_entry, i);
        struct nmt_site_info *stack = g_hash_table_lookup(stacks, GUINT_TO_POINTER(entry->stack));

        if (!stack) {
            stack = g_new0(struct nmt_site_info, 1);
            nmt_symbolise_site(symboliser, entry->stack, stack);
            g_hash_table_insert(stacks, GUINT_TO_POINTER(entry->stack), stack);
        }
        copy_entry(journal, symboliser, entry, stack);
    }
}
