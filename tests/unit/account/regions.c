#include "account/regions.h"

#include "unit.h"

#define PAGE_COUNT 48
#define SITE_COUNT 4

/* One region for each page, with site 0 where nothing is mapped. */
struct model {
    struct nmt_region pages[PAGE_COUNT];
    int64_t observed[SITE_COUNT]; /* committed bytes, as the observer was told */
};

static void observe(const struct nmt_region *region, int sign, void *data)
{
    struct model *model = data;

    if (region->prot)
        model->observed[region->site] += sign * (int64_t)(region->end - region->start);
}

static void set_protection(struct nmt_region *region, const void *prot)
{
    region->prot = *(const uint8_t *)prot;
}

static bool alike(const struct nmt_region *a, const struct nmt_region *b)
{
    return a->site == b->site && a->born == b->born && a->origin == b->origin &&
           a->prot == b->prot && a->path == b->path;
}

static void compare(struct nmt_regions *regions, const struct model *model)
{
    int64_t committed[SITE_COUNT] = {0};

    for (unsigned page = 0; page < PAGE_COUNT; page++) {
        const struct nmt_region *expected = &model->pages[page];
        const struct nmt_region *found =
            nmt_regions_at(regions, PAGES(page) + random_below(PAGES(1)));

        assert_int_equal(found != NULL, expected->site != 0);
        if (!found)
            continue;
        assert_true(alike(found, expected));
        /* A region begins exactly where a page differs from the last, so none is left split. */
        assert_int_equal(found->start == PAGES(page), !page || !alike(expected - 1, expected));
        assert_ptr_equal(nmt_regions_from(regions, PAGES(page)), found);
        committed[expected->site] += expected->prot ? PAGES(1) : 0;
    }
    assert_null(nmt_regions_from(regions, PAGES(PAGE_COUNT)));
    assert_memory_equal(model->observed, committed, sizeof(committed));
}

static void make_random_call(struct nmt_regions *regions, struct model *model, uint64_t now,
                             char *path)
{
    uint64_t first = random_below(PAGE_COUNT);
    uint64_t end = first + random_below(MIN(PAGE_COUNT - first, 16) + 1);
    uint64_t entered = nmt_excess(now, random_below(8));
    struct nmt_region call = {.start = PAGES(first), .end = PAGES(end), .born = now};

    call.origin = call.start;
    call.path = random_below(2) ? path : NULL;
    call.site = 1 + random_below(SITE_COUNT - 1);
    call.prot = random_below(3);
    switch (random_below(3)) {
    case 0:
        nmt_regions_map(regions, &call);
        for (uint64_t page = first; page < end; page++)
            model->pages[page] = call;
        break;
    case 1:
        nmt_regions_unmap(regions, call.start, call.end, entered);
        for (uint64_t page = first; page < end; page++)
            if (model->pages[page].born <= entered)
                model->pages[page].site = 0;
        break;
    default:
        nmt_regions_edit(regions, call.start, call.end, set_protection, &call.prot);
        for (uint64_t page = first; page < end; page++)
            model->pages[page].prot = call.prot;
    }
}

static void the_tree_agrees_with_a_table_of_pages(void)
{
    g_autoptr(GRefString) path = g_ref_string_new("/data/file");

    FOR_ROUNDS (100) {
        struct model model = {0};
        struct nmt_regions *regions = nmt_regions_new(observe, &model);

        for (uint64_t now = 1; now <= 150; now++) {
            make_random_call(regions, &model, now, path);
            compare(regions, &model);
        }
        nmt_regions_free(regions);
    }
}

static void a_region_can_be_mapped_over_itself(void)
{
    struct model model = {0};
    struct nmt_regions *regions = nmt_regions_new(observe, &model);
    char *path = g_ref_string_new("/data/file");

    nmt_regions_map(regions,
                    &(struct nmt_region){.end = PAGES(3), .path = path, .site = 1, .prot = 1});
    g_ref_string_release(path);
    nmt_regions_map(regions, nmt_regions_at(regions, 0));
    assert_string_equal(nmt_regions_at(regions, PAGES(2))->path, "/data/file");
    assert_int_equal(model.observed[1], PAGES(3));
    nmt_regions_free(regions);
}

int main(void)
{
    return RUN_TESTS(the_tree_agrees_with_a_table_of_pages, a_region_can_be_mapped_over_itself);
}
