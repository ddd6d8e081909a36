#include "account/account.h"
#include "base/clock.h"
#include "unit.h"

#define SLOTS 32
#define SITES 6
#define HEAP 0x100000
#define MAPPINGS 0x10000000
#define STEPS 400

/* What every site held after one event. */
struct moment {
    uint64_t time;
    uint64_t bytes[SITES + 1]; /* 0 is the total */
    uint64_t counts[SITES + 1];
    uint64_t with_mappings[SITES + 1];
};

struct model {
    struct nmt_allocation blocks[SLOTS];
    struct nmt_region regions[SLOTS];
};

static void change_something(struct nmt_account *account, struct model *model, uint64_t now)
{
    uint64_t slot = random_below(SLOTS);
    uint64_t start = MAPPINGS + PAGES(slot * 4);
    uint32_t site = 1 + random_below(SITES);
    struct nmt_allocation *block = &model->blocks[slot];

    switch (random_below(5)) {
    case 0:
        nmt_account_release(account, block->address);
        *block = (struct nmt_allocation){0};
        break;
    case 1:
        nmt_regions_unmap(account->regions, start, start + PAGES(4), UINT64_MAX);
        model->regions[slot] = (struct nmt_region){0};
        break;
    case 2:
        nmt_regions_unmap(account->regions, start, start + PAGES(4), UINT64_MAX);
        model->regions[slot] =
            (struct nmt_region){.start = start,
                                .end = start + PAGES(1 + random_below(4)),
                                .site = site,
                                .prot = random_below(4) != 0,
                                .kind = random_below(4) ? NMT_MAPPING_ANONYMOUS : NMT_MAPPING_FILE};
        nmt_account_map(account, &model->regions[slot]);
        break;
    default:
        *block = (struct nmt_allocation){
            HEAP + PAGES(slot), 1 + random_below(PAGES(1)), block->address, now, now, site, 0};
        nmt_account_allocate(account, block);
    }
}

static struct moment recount(const struct model *model, uint64_t now)
{
    struct moment moment = {.time = now};

    for (unsigned slot = 0; slot < SLOTS; slot++) {
        const struct nmt_allocation *block = &model->blocks[slot];
        const struct nmt_region *region = &model->regions[slot];

        for (unsigned row = 0; row <= SITES; row++) {
            bool has_block = block->address && (!row || row == block->site);

            moment.bytes[row] += has_block ? block->size : 0;
            moment.counts[row] += has_block;
            moment.with_mappings[row] += has_block ? block->size : 0;
            if (region->prot && region->kind == NMT_MAPPING_ANONYMOUS &&
                (!row || row == region->site))
                moment.with_mappings[row] += region->end - region->start;
        }
    }
    return moment;
}

static void check_marks(const struct nmt_account *account, const struct moment *moments,
                        unsigned count)
{
    enum nmt_mark recent = nmt_marks_recent(&account->marks);
    const struct moment *peak = moments;
    const struct moment *mapped = moments;
    const struct moment *before = moments;

    for (const struct moment *moment = moments; moment < moments + count; moment++) {
        peak = moment->bytes[0] >= peak->bytes[0] ? moment : peak;
        mapped = moment->with_mappings[0] >= mapped->with_mappings[0] ? moment : mapped;
        before = moment->time < account->marks.times[recent] ? moment : before;
    }
    for (uint32_t site = 1; site <= SITES; site++) {
        struct nmt_marked then = nmt_account_recall(account, site);

        assert_int_equal(then.bytes[NMT_MARK_PEAK], peak->bytes[site]);
        assert_int_equal(then.peak_count, peak->counts[site]);
        assert_int_equal(then.bytes[NMT_MARK_MAPPED], mapped->with_mappings[site]);
        assert_int_equal(then.bytes[recent], before->with_mappings[site]);
    }
    /* It is never older than its own turn, the next, and a pause too short to be skipped. */
    assert_true(account->marks.next_turn - account->marks.times[recent] <= 3 * NMT_SECOND);
}

static void marks_agree_with_a_copy_of_every_moment_also_after_a_fork(void)
{
    FOR_ROUNDS (20) {
        struct nmt_account *account = nmt_account_new(0, SLOTS);
        g_autofree struct moment *moments = g_new0(struct moment, STEPS);
        struct model model = {0};
        uint64_t now = 0;

        for (unsigned stack = 1; stack <= SITES; stack++)
            nmt_account_site_id(account,
                                (struct nmt_site_key){stack, NMT_CATEGORY_FIXED_COUNT, 0, 0});
        for (unsigned step = 1; step < STEPS; step++) {
            struct nmt_account *original = account;

            if (step % 100 == 0) {
                account = nmt_account_copy(original);
                nmt_account_free(original);
            }
            now += 1 + random_below(random_below(20) ? NMT_SECOND / 10 : 5 * NMT_SECOND);
            nmt_account_advance(account, now);
            change_something(account, &model, now);
            moments[step] = recount(&model, now);
            check_marks(account, moments, step + 1);
        }
        nmt_account_free(account);
    }
}

static void a_block_in_the_programs_own_mapping_counts_once(void)
{
    struct nmt_account *account = nmt_account_new(0, 1);
    uint32_t pool = nmt_account_site_id(
        account, (struct nmt_site_key){1, NMT_CATEGORY_FIXED_COUNT, NMT_SITE_MMAP, 0});
    uint32_t user = nmt_account_site_id(
        account, (struct nmt_site_key){2, NMT_CATEGORY_FIXED_COUNT, NMT_SITE_MALLOC, 0});

    nmt_account_map(account, &(struct nmt_region){
                                 .start = HEAP, .end = HEAP + PAGES(4), .site = pool, .prot = 1});
    nmt_account_allocate(account,
                         &(struct nmt_allocation){.address = HEAP, .size = PAGES(1), .site = user});
    nmt_account_release(account, HEAP);
    assert_int_equal(account->peak_with_mappings, PAGES(4));
    assert_int_equal(nmt_account_recall(account, pool).bytes[NMT_MARK_MAPPED], PAGES(3));
    assert_int_equal(nmt_account_recall(account, user).bytes[NMT_MARK_MAPPED], PAGES(1));
    nmt_account_free(account);
}

int main(void)
{
    return RUN_TESTS(marks_agree_with_a_copy_of_every_moment_also_after_a_fork,
                     a_block_in_the_programs_own_mapping_counts_once);
}
