#include <errno.h>

#include "api/bridge.h"
#include "sample.h"

static struct nmtrace_view view_of(struct nmt_snapshot *frozen, uint32_t parts)
{
    struct nmtrace_snapshot *snapshot = nmt_api_wrap(frozen, parts);
    NMTRACE_INIT(nmtrace_view, view);

    assert_int_equal(nmtrace_snapshot_process_count(snapshot), 1);
    assert_int_equal(nmtrace_snapshot_view(snapshot, 1, &view), -ERANGE);
    assert_int_equal(nmtrace_snapshot_view(snapshot, 0, &view), 0);
    nmtrace_snapshot_free(snapshot);
    return view;
}

/* The sample against the later sample. */
static struct nmtrace_view changes_of(uint32_t new_parts)
{
    struct nmtrace_snapshot *old = nmt_api_wrap(sample_snapshot(NULL), NMTRACE_ALL);
    struct nmtrace_snapshot *new = nmt_api_wrap(later_sample_snapshot(), new_parts);
    struct nmtrace_diff *diff;
    NMTRACE_INIT(nmtrace_view, view);

    assert_int_equal(nmtrace_diff_new(old, new, &diff), 0);
    nmtrace_snapshot_free(old);
    nmtrace_snapshot_free(new);
    assert_int_equal(nmtrace_diff_process_count(diff), 1);
    assert_int_equal(nmtrace_diff_view(diff, 1, &view), -ERANGE);
    assert_int_equal(nmtrace_diff_view(diff, 0, &view), 0);
    nmtrace_diff_free(diff);
    return view;
}

static void a_view_has_every_figure_and_outlives_its_snapshot(void)
{
    struct nmtrace_view view = view_of(sample_snapshot(NULL), NMTRACE_ALL);
    const struct nmtrace_usage sqlite = {
        KB(5140), KB(5140), KB(5096), {KB(5140), 4936, KB(6200), 5011, 9000, KB(9999)}, {0}};
    const struct nmtrace_usage thread = {
        KB(8196), KB(8192), KB(132), {0}, {KB(8196), KB(8192), KB(8192)}};

    assert_int_equal(view.present,
                     NMTRACE_RESIDENCY | NMTRACE_THREAD_STACKS | NMTRACE_SITES | NMTRACE_MALLOC);
    assert_int_equal(view.level, NMTRACE_LEVEL_DETAIL);
    assert_int_equal(view.pid, 4242);
    assert_string_equal(view.warnings[0], "attached late");
    assert_int_equal(view.total.reserved, 14708836);
    assert_int_equal(view.total.malloc.peak_bytes, KB(9120));
    assert_int_equal(view.thread_count, 2);
    assert_int_equal(view.thread_stacks.reserved, KB(8196));
    assert_int_equal(view.thread_stacks.committed, KB(8192));
    assert_int_equal(view.thread_stacks.resident, KB(132));
    assert_int_equal(view.category_count, SAMPLE_ROW_COUNT);
    assert_string_equal(view.categories[SAMPLE_SQLITE]->name, "SQLite");
    assert_memory_equal(&view.categories[SAMPLE_SQLITE]->usage, &sqlite, sizeof(sqlite));
    assert_memory_equal(&view.categories[SAMPLE_THREAD]->usage, &thread, sizeof(thread));
    nmtrace_view_release(&view);
    assert_int_equal(view.category_count, 0);
    nmtrace_view_release(&view);
}

static void what_is_skipped_or_unmeasured_is_flagged_and_zero(void)
{
    static const struct {
        uint32_t asked;
        enum nmt_level level;
        bool was_read;
        uint32_t present;
    } cases[] = {
        {0, NMT_LEVEL_DETAIL, true, NMTRACE_MALLOC},
        {NMTRACE_RESIDENCY, NMT_LEVEL_DETAIL, true, NMTRACE_MALLOC | NMTRACE_RESIDENCY},
        {NMTRACE_THREAD_STACKS, NMT_LEVEL_DETAIL, true, NMTRACE_MALLOC | NMTRACE_THREAD_STACKS},
        {NMTRACE_ALL, NMT_LEVEL_DETAIL, false, NMTRACE_MALLOC | NMTRACE_SITES},
        {NMTRACE_SITES, NMT_LEVEL_SUMMARY, true, NMTRACE_MALLOC},
        {NMTRACE_SITES, NMT_LEVEL_PAGES, true, NMTRACE_SITES}};

    FOR_EACH (row, cases) {
        struct nmt_snapshot *frozen = sample_snapshot(NULL);

        sample_set_level(frozen, row->level);
        sample_process(frozen)->kernel.known = row->was_read;
        sample_process(frozen)->total.malloc.allocations = 0;
        struct nmtrace_view view = view_of(frozen, row->asked);
        assert_int_equal(view.present, row->present);
        assert_int_equal(!view.total.resident, !(row->present & NMTRACE_RESIDENCY));
        assert_int_equal(!view.thread_count, !(row->present & NMTRACE_THREAD_STACKS));
        assert_int_equal(!view.site_count, !(row->present & NMTRACE_SITES));
        nmtrace_view_release(&view);
    }
}

static void sites_come_by_kind_and_size_with_their_frames(void)
{
    static const char *const order[] = {"SQLite", "Cache", "Tiny", "Burst", "Thread"};
    struct nmtrace_view view = view_of(sample_snapshot(NULL), NMTRACE_ALL);
    NMTRACE_INIT(nmtrace_site, site);
    NMTRACE_INIT(nmtrace_frame, frame);

    FOR_EACH (name, order) {
        assert_int_equal(nmtrace_view_site(&view, (size_t)(name - order), &site), 0);
        assert_string_equal(site.category, *name);
        assert_int_equal(site.truncated, g_str_equal(*name, "Tiny"));
    }
    assert_int_equal(nmtrace_view_site(&view, G_N_ELEMENTS(order), &site), -ERANGE);
    assert_int_equal(site.kind, NMTRACE_SITE_MMAP);
    assert_int_equal(nmtrace_site_frame(&site, 0, &frame), 0);
    assert_string_equal(formatted("%s %s %s:%u %d", frame.function, frame.module, frame.file,
                                  frame.line, frame.inlined),
                        "spawn server pool.c:7 1");
    assert_int_equal(nmtrace_site_frame(&site, 2, &frame), -ERANGE);

    assert_int_equal(nmtrace_view_site(&view, 3, &site), 0);
    assert_int_equal(nmtrace_site_frame(&site, 0, &frame), 0);
    assert_null(frame.function);
    assert_int_equal(frame.offset, 0x1300);
    nmtrace_view_release(&view);
}

static void a_diff_has_both_sides_and_the_frames_of_a_vanished_site(void)
{
    struct nmtrace_view view = changes_of(NMTRACE_ALL);
    NMTRACE_INIT(nmtrace_site, site);
    NMTRACE_INIT(nmtrace_frame, frame);

    assert_true(view.present & NMTRACE_OLD);
    assert_int_equal(view.old_total.malloc.bytes - view.total.malloc.bytes, KB(1028 - 11));
    assert_int_equal(view.categories[SAMPLE_SQLITE]->old_usage.malloc.bytes, KB(5140));
    assert_int_equal(view.categories[SAMPLE_SQLITE]->usage.malloc.bytes, KB(5151));
    assert_string_equal(view.warnings[0], "old snapshot: attached late");
    assert_int_equal(view.site_count, 2);
    assert_int_equal(nmtrace_view_site(&view, 1, &site), 0);
    assert_int_equal(site.old_usage.malloc.count, 19184);
    assert_int_equal(site.usage.malloc.count, 0);
    assert_int_equal(nmtrace_site_frame(&site, 0, &frame), 0);
    assert_string_equal(frame.function, "cache_put");
    nmtrace_view_release(&view);
}

static void sites_that_one_side_skipped_have_not_vanished(void)
{
    struct nmtrace_view view = changes_of(NMTRACE_RESIDENCY);

    assert_int_equal(view.present, NMTRACE_RESIDENCY | NMTRACE_MALLOC | NMTRACE_OLD);
    assert_int_equal(view.site_count, 0);
    nmtrace_view_release(&view);
}

static void a_site_lists_the_fields_that_apply_to_it(void)
{
    struct nmtrace_view view = view_of(sample_snapshot(NULL), NMTRACE_ALL);
    g_autoptr(GString) listed = g_string_new(NULL);
    NMTRACE_INIT(nmtrace_site, site);
    NMTRACE_INIT(nmtrace_field, field);

    assert_int_equal(nmtrace_site_field(&site, 0, &field), -EINVAL);
    assert_int_equal(nmtrace_view_site(&view, 1, &site), 0);
    for (size_t i = 0; nmtrace_site_field(&site, i, &field) == 0; i++)
        g_string_append_printf(listed, "%s=%s ", field.name,
                               field.text ? field.text : formatted("%d", (int)field.number));
    assert_string_equal(listed->str, "kind=malloc origin=builtin stack_end=entry trend=growing "
                                     "age.oldest=0 age.mean=0 growth=2048 ");
    nmtrace_view_release(&view);
}

int main(void)
{
    return RUN_TESTS(a_view_has_every_figure_and_outlives_its_snapshot,
                     what_is_skipped_or_unmeasured_is_flagged_and_zero,
                     sites_come_by_kind_and_size_with_their_frames,
                     a_diff_has_both_sides_and_the_frames_of_a_vanished_site,
                     sites_that_one_side_skipped_have_not_vanished,
                     a_site_lists_the_fields_that_apply_to_it);
}
