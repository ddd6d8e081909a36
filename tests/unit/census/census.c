#include "census/census.h"

#include "census_child.h"
#include "unit.h"

#define WORKLOADS BUILD_DIRECTORY "/workloads/"

static const struct nmt_census_group *group_of(const struct nmt_census *census, const char *type)
{
    for (guint i = 0; i < census->info.groups->len; i++)
        if (g_str_equal(g_array_index(census->info.groups, struct nmt_census_group, i).type, type))
            return &g_array_index(census->info.groups, struct nmt_census_group, i);
    fail_msg("no group of %s", type);
    return NULL;
}

static uint64_t random_heap_word(const struct child *child)
{
    for (;;) {
        const struct nmt_vma *vma =
            &g_array_index(child->vmas, struct nmt_vma, random_below(child->vmas->len));

        if (g_strcmp0(vma->path, "[heap]") == 0 ||
            (vma->path && strstr(vma->path, WORKLOADS) && vma->resident))
            return vma->start + random_below(vma->end - vma->start) / 8 * 8;
    }
}

static void stray_pointers_never_change_what_the_groups_add_up_to(void)
{
    struct child child;

    child_start(&child, WORKLOADS "service serve 600");
    struct nmt_census *sound = child_census(&child);
    assert_string_equal(group_of(sound, "Audit")->holder, "audits → list node");
    assert_int_equal(group_of(sound, "Audit")->count, 200);
    FOR_ROUNDS (25) {
        uint64_t count = 0;

        child.flickers = random_below(2);
        for (size_t i = 0; i < MAX_PATCHES; i++) {
            child.patches[i].address = random_heap_word(&child);
            child.patches[i].value = random_heap_word(&child);
        }
        struct nmt_census *census = child_census(&child);
        for (guint i = 0; i < census->info.groups->len; i++)
            count += g_array_index(census->info.groups, struct nmt_census_group, i).count;
        assert_int_equal(count, census->info.count);
        nmt_census_free(census);
    }
    nmt_census_free(sound);
    child_end(&child);
}

static uint64_t first_lost(const struct nmt_census *census)
{
    for (uint32_t block = 0;; block++)
        if (g_array_index(census->info.groups, struct nmt_census_group, census->groups[block])
                .is_lost)
            return nmt_block_start(census->blocks, block);
}

/* One for its globals, and one for its blocks. */
#define LOOKS_OF_FIRST_PASS 2

static unsigned looks;
static uint64_t to_change;

static const struct nmt_census_view *look_and_change(struct nmt_census_target *target,
                                                     G_GNUC_UNUSED GError **error)
{
    struct child *child = (struct child *)target;

    child->patches[0].address = looks++ >= LOOKS_OF_FIRST_PASS ? to_change : 0;
    return &child->view;
}

static bool always(G_GNUC_UNUSED struct nmt_census_target *target)
{
    return true;
}

static void a_block_that_changes_between_the_passes_is_not_lost(void)
{
    struct child child;

    child_start(&child, WORKLOADS "service old_leak 100 0");
    struct nmt_census *still =
        nmt_census_take(&child.target, &(struct nmt_census_options){.keeps_blocks = true}, NULL);
    to_change = first_lost(still) + 8;
    child.target.look = look_and_change;
    child.target.has_run = always;
    struct nmt_census *changing = child_census(&child);

    assert_in_range(still->info.lost_count, 98, 100);
    assert_int_equal(changing->info.lost_count, still->info.lost_count - 1);
    nmt_census_free(changing);
    nmt_census_free(still);
    child_end(&child);
}

static void the_cap_follows_the_memory_that_is_available(void)
{
    struct child child;

    child_start(&child, WORKLOADS "service old_leak 100 20000");
    child.target.spare_memory = NMT_MIB;
    struct nmt_census *census = child_census(&child);

    assert_false(census->info.has_holders);
    assert_contains(census->warnings->pdata[0],
                    "gave up holders and lost blocks, to stay within 512.0 KiB");
    assert_int_equal(group_of(census, "Route")->count, 20000);
    nmt_census_free(census);
    child_end(&child);
}

int main(void)
{
    return RUN_TESTS(stray_pointers_never_change_what_the_groups_add_up_to,
                     a_block_that_changes_between_the_passes_is_not_lost,
                     the_cap_follows_the_memory_that_is_available);
}
