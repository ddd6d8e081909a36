#include "core/renaming.h"

#include <fcntl.h>
#include <inttypes.h>

#include "snapshot/references.h"
#include "unit.h"

#define PROGRAM BUILD_DIRECTORY "/workloads/unnamed"
#define BIAS 0x555555554000

static struct nmt_image *open_program(void)
{
    struct nmt_image *image = nmt_image_open(open(PROGRAM, O_RDONLY), PROGRAM, -1, NULL);

    assert_non_null(image);
    return image;
}

static struct nmt_process_info *add_process(struct nmt_snapshot *snapshot)
{
    struct nmt_process_info *process = nmt_process_info_new();

    g_ptr_array_add(snapshot->processes, process);
    g_array_append_vals(process->modules,
                        &(struct nmt_module_info){"/a+0x1", "a+0x1", "12ab", BIAS}, 1);
    g_array_set_size(process->categories, 1);
    return process;
}

static struct nmt_census_group *add_group(struct nmt_process_info *process, const char *holder,
                                          uint64_t span)
{
    struct nmt_census_group *group =
        nmt_schema_append(&nmt_census_group_schema, process->census.groups);

    group->type = "text";
    group->holder = holder;
    group->root_span = span;
    group->bytes = random_below(NMT_MIB);
    return group;
}

static uint64_t address_of(const struct nmt_image *image, const char *variable)
{
    g_autoptr(GArray) objects = nmt_image_objects(image);

    return nmt_symbols_named(objects, variable)->address;
}

static void a_holder_is_named_only_as_far_as_that_is_sure(void)
{
    static const struct {
        uint64_t offset;
        uint64_t span;
        const char *rest;
        const char *named; /* NULL if it must stay */
    } rows[] = {{8, 8, "", "store.newest"}, {16, 800, " → text", "store.rows[] → text"},
                {8, 16, "", "store"},       {8, 0, "", "store"},
                {8, UINT32_MAX, "", NULL},  {8, 8, " or so", NULL},
                {NMT_GIB, 8, "", NULL}};
    struct nmt_image *image = open_program();

    FOR_EACH (row, rows) {
        struct nmt_snapshot *snapshot = nmt_snapshot_new();
        struct nmt_process_info *process = add_process(snapshot);
        const char *holder =
            formatted("a+0x1+0x%" PRIx64 "%s", address_of(image, "store") + row->offset, row->rest);
        const struct nmt_census_group *group = add_group(process, holder, row->span);

        nmt_renaming_apply(process, &image);
        assert_string_equal(group->holder, row->named ? row->named : holder);
        nmt_snapshot_free(snapshot);
    }
    nmt_image_unref(image);
}

static void a_name_that_two_builds_have_names_no_holder(void)
{
    struct nmt_image *image = open_program();
    struct nmt_snapshot *snapshot = nmt_snapshot_new();
    struct nmt_process_info *process = add_process(snapshot);
    const char *holder = formatted("a+0x1+0x%" PRIx64, address_of(image, "store"));
    const struct nmt_census_group *group = add_group(process, holder, 8);

    g_array_append_vals(process->modules, &(struct nmt_module_info){"/b/a+0x1", "a+0x1", "34cd", 0},
                        1);
    nmt_renaming_apply(process, (struct nmt_image *[]){image, image});
    assert_string_equal(group->holder, holder);
    nmt_snapshot_free(snapshot);
    nmt_image_unref(image);
}

static void add_random_site(struct nmt_process_info *process, uint64_t code)
{
    struct nmt_site_info site = {.kind = random_below(2) ? NMT_SITE_FAULT : NMT_SITE_MALLOC,
                                 .first_frame = process->stack_frames->len,
                                 .frame_count = (uint32_t)random_below(4)};

    for (uint32_t depth = 0; depth < site.frame_count; depth++) {
        uint64_t address = random_below(8) ? BIAS + code + random_below(600) : random_extreme();
        uint64_t line_addresses[] = {0, address, address - 1, address + 9, random_extreme()};
        struct nmt_frame_info frame = {.address = address,
                                       .module_ref = random_below(4) > 0,
                                       .line_address = RANDOM_ELEMENT(line_addresses)};

        g_array_append_val(process->stack_frames, process->frames->len);
        g_array_append_val(process->frames, frame);
    }
    g_array_append_val(process->sites, site);
}

/* All that naming must leave as it is: each stack's calls, and the bytes of groups and their sites.
 */
static const char *substance(const struct nmt_process_info *process)
{
    GString *text = g_string_new(NULL);
    uint64_t bytes = 0;

    for (uint32_t ref = 1; ref <= process->sites->len; ref++) {
        const struct nmt_site_info *site = nmt_process_site(process, ref);

        for (uint32_t depth = 0; depth < site->frame_count; depth++)
            if (!nmt_site_frame(process, site, depth)->inlined)
                g_string_append_printf(text, "%u:%" PRIx64 " ", ref,
                                       nmt_site_frame(process, site, depth)->address);
    }
    for (guint i = 0; i < process->census.groups->len; i++) {
        const struct nmt_census_group *group =
            &g_array_index(process->census.groups, struct nmt_census_group, i);

        bytes += group->bytes;
        for (guint k = 0; k < group->sites->len; k++) {
            const struct nmt_group_site *site =
                &g_array_index(group->sites, struct nmt_group_site, k);

            bytes += site->estimate * site->site_ref;
        }
    }
    g_string_append_printf(text, "%" PRIu64, bytes);
    return freed_later(g_string_free(text, FALSE));
}

static void naming_keeps_every_call_and_byte(void)
{
    struct nmt_image *image = open_program();
    uint64_t code = nmt_symbols_named(image->symbols, "remember")->address;
    uint64_t data = address_of(image, "store");
    unsigned inlining = 0;
    unsigned merging = 0;

    FOR_ROUNDS (100) {
        struct nmt_snapshot *snapshot = nmt_snapshot_new();
        struct nmt_process_info *process = add_process(snapshot);
        uint64_t overlap;

        for (uint32_t ref = 1; ref <= 10; ref++) {
            struct nmt_group_site site = {.site_ref = 1 + (uint32_t)random_below(ref),
                                          .estimate = random_below(999)};
            const char *holder =
                formatted("a+0x1+0x%" PRIx64,
                          random_below(4) ? data + 8 * random_below(5000) : random_extreme());

            add_random_site(process, code);
            g_array_append_val(
                add_group(process, holder, random_below(4) ? 8 : random_extreme())->sites, site);
        }
        const char *before = substance(process);
        guint frames = process->frames->len;

        nmt_renaming_apply(process, &image);
        assert_null(nmt_references_check(snapshot, &overlap));
        assert_string_equal(substance(process), before);
        inlining += process->frames->len > frames;
        merging += process->census.groups->len < 10;
        nmt_snapshot_free(snapshot);
    }
    assert_true(inlining && merging);
    nmt_image_unref(image);
}

int main(void)
{
    return RUN_TESTS(a_holder_is_named_only_as_far_as_that_is_sure,
                     a_name_that_two_builds_have_names_no_holder, naming_keeps_every_call_and_byte);
}
