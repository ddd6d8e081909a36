#include "diagnose/causes.h"

#include "base/clock.h"
#include "diagnose/own_code.h"
#include "diagnose/verdict.h"
#include "sample.h"

#define MOMENTS 8

struct frame {
    const char *function;
    const char *module;
    const char *file;
};

/* A process at level sampled with nothing in it, watched for eight seconds. */
static struct nmt_snapshot *watched(void)
{
    struct nmt_snapshot *snapshot = sample_snapshot(NULL);
    struct nmt_process_info *process = sample_process(snapshot);

    sample_set_level(snapshot, NMT_LEVEL_SAMPLED);
    g_array_set_size(process->sites, 0);
    g_array_set_size(process->regions, 0);
    g_array_index(process->heaps, struct nmt_heap_info, 0).free_resident = 0;
    process->exact = false;
    process->sampling = (struct nmt_sampling_info){10, 10, 1000, 0};
    process->census.is_taken = process->census.knows_lost = true;
    process->census.least_seen_ppb = 1000000;
    for (uint64_t i = 0; i < MOMENTS; i++)
        g_array_append_vals(process->census.moments,
                            &(struct nmt_census_moment){i * NMT_SECOND, true, 0}, 1);
    return snapshot;
}

/* The frames end at one with no module. Returns its ref. */
static uint32_t add_site(struct nmt_process_info *process, const struct frame *frames)
{
    struct nmt_site_info site = {.first_frame = process->stack_frames->len};

    for (; frames->module; frames++, site.frame_count++) {
        struct nmt_frame_info frame = {.address = 0x1000,
                                       .function = frames->function,
                                       .file = frames->file,
                                       .line = frames->file ? 7 : 0};
        struct nmt_module_info module = {.path = frames->module,
                                         .name = strrchr(frames->module, '/') + 1};

        for (guint ref = 1; ref <= process->modules->len; ref++)
            frame.module_ref = g_str_equal(nmt_process_module(process, ref)->path, module.path)
                                   ? ref
                                   : frame.module_ref;
        if (!frame.module_ref)
            frame.module_ref = g_array_append_val(process->modules, module)->len;
        g_array_append_val(process->stack_frames, process->frames->len);
        g_array_append_val(process->frames, frame);
    }
    return g_array_append_val(process->sites, site)->len;
}

static uint32_t add_call(struct nmt_process_info *process, const char *function, const char *caller)
{
    return add_site(
        process,
        (struct frame[]){{function, "/bin/server", "a.c"}, {caller, "/bin/server", "a.c"}, {0}});
}

/* Sizes are in MiB. It is lost if it has no holder. */
static void add_group(struct nmt_process_info *process, const char *holder, uint64_t first,
                      uint64_t step, uint32_t site_ref)
{
    struct nmt_census_group *group =
        nmt_schema_append(&nmt_census_group_schema, process->census.groups);

    for (uint64_t i = 0; i < MOMENTS; i++) {
        group->resident = group->bytes = (first + i * step) * NMT_MIB;
        g_array_append_val(group->history, group->resident);
        g_array_index(process->census.moments, struct nmt_census_moment, i).bytes += group->bytes;
    }
    group->type = "Session";
    group->holder = holder;
    group->is_lost = !holder;
    group->count = group->bytes / NMT_KIB;
    struct nmt_group_site site = {site_ref, 0, group->bytes, group->bytes, 5, 5, 5 * NMT_KIB, 5};
    g_array_append_vals(group->sites, &site, site_ref != 0);
    process->census.bytes += group->bytes;
    process->census.lost_bytes += holder ? 0 : group->bytes;
    process->total.resident += group->bytes;
}

static const char *verdict_of(const struct nmt_snapshot *snapshot)
{
    g_autoptr(GArray) causes = nmt_causes(snapshot, NULL);

    return freed_later(nmt_verdict(snapshot, causes));
}

static void causes_rank_by_their_size_in_an_hour(void)
{
    AUTO_SNAPSHOT *snapshot = watched();

    add_group(sample_process(snapshot), "large", 3000, 0, 0);
    add_group(sample_process(snapshot), "growing", 1, 1, 0);
    add_group(sample_process(snapshot), "largest", 4000, 0, 0);
    g_autoptr(GArray) causes = nmt_causes(snapshot, NULL);
    assert_string_equal(nmt_cause_at(causes, 0)->holder, "largest");
    assert_string_equal(nmt_cause_at(causes, 1)->holder, "growing");
    assert_int_equal(nmt_cause_at(causes, 1)->growth, NMT_MIB);
    assert_string_equal(nmt_cause_at(causes, 2)->holder, "large");
    assert_contains(verdict_of(snapshot), "Also growing: growing holds 8.0 MiB");
}

static void a_holder_ends_where_most_of_its_cause_is_still_below_it(void)
{
    static const struct {
        uint64_t first; /* of 100 MiB; the others have 20 each */
        const char *holder;
    } cases[] = {{60, "orders → node → Order.item"}, {40, "orders → node"}, {20, "orders"}};
    static const char *const others[] = {"orders → node → Order.items", "orders → index",
                                         "orders → log", "orders → spare"};

    FOR_EACH (row, cases) {
        AUTO_SNAPSHOT *snapshot = watched();

        add_group(sample_process(snapshot), "orders → node → Order.item", row->first + 1, 0, 0);
        for (uint64_t i = 0; row->first + 20 * i < 100; i++)
            add_group(sample_process(snapshot), others[i], 20, 0, 0);
        g_autoptr(GArray) causes = nmt_causes(snapshot, NULL);
        assert_int_equal(nmt_cause_at(causes, 0)->bytes, 101 * NMT_MIB);
        assert_string_equal(nmt_cause_at(causes, 0)->holder, row->holder);
    }
}

static void a_name_that_makes_arrows_overlap_is_cut_at_the_last_whole_one(void)
{
    AUTO_SNAPSHOT *snapshot = watched();

    add_group(sample_process(snapshot), "orders → → item", 21, 0, 0);
    add_group(sample_process(snapshot), "orders → index", 20, 0, 0);
    add_group(sample_process(snapshot), "orders → log", 20, 0, 0);
    g_autoptr(GArray) causes = nmt_causes(snapshot, NULL);
    assert_string_equal(nmt_cause_at(causes, 0)->holder, "orders →");
}

static void one_function_is_one_cause_whoever_calls_it(void)
{
    AUTO_SNAPSHOT *snapshot = watched();
    struct nmt_process_info *process = sample_process(snapshot);

    add_group(process, "notes", 10, 3, add_call(process, "take_note", "main"));
    for (int i = 0; i < 40; i++)
        add_group(process, NULL, 1, 1, add_call(process, "log_event", formatted("handler_%d", i)));
    g_autoptr(GArray) causes = nmt_causes(snapshot, NULL);
    assert_int_equal(causes->len, 2);
    assert_int_equal(nmt_cause_at(causes, 0)->sites->len, 40);
    assert_contains(verdict_of(snapshot), "Leak: log_event (a.c:7) has lost 320.0 MiB");
    assert_contains(verdict_of(snapshot), "(the function is sampled)");
}

static void functions_that_fill_one_holder_go_by_their_caller(void)
{
    AUTO_SNAPSHOT *snapshot = watched();
    struct nmt_process_info *process = sample_process(snapshot);

    for (int i = 0; i < 4; i++)
        add_group(process, "plans", 500, 1, add_call(process, formatted("copy_%d", i), "prepare"));
    g_autoptr(GArray) causes = nmt_causes(snapshot, NULL);
    assert_int_equal(causes->len, 1);
    assert_string_equal(nmt_cause_at(causes, 0)->function, "prepare");
    assert_int_equal(nmt_cause_at(causes, 0)->basis, NMT_BASIS_INFERRED);
}

static void a_common_caller_gives_way_to_the_leading_function(void)
{
    AUTO_SNAPSHOT *snapshot = watched();
    struct nmt_process_info *process = sample_process(snapshot);

    for (int i = 0; i < 3; i++)
        add_group(process, "connections", 100, i ? 3 : 4,
                  add_call(process, formatted("step_%d", i), "event_loop"));
    assert_contains(
        verdict_of(snapshot),
        "Growing: step_0 (a.c:7), with step_1 (a.c:7) and others, has allocated 370.0 MiB");
}

static void without_samples_it_names_no_function_and_says_how_long_to_wait(void)
{
    AUTO_SNAPSHOT *snapshot = watched();

    add_group(sample_process(snapshot), NULL, 10, 1, 0);
    g_autoptr(GArray) causes = nmt_causes(snapshot, NULL);
    assert_null(nmt_cause_at(causes, 0)->function);
    assert_contains(nmt_cause_at(causes, 0)->advice, "Wait longer, with -d ");
}

static void the_all_clear_says_only_what_was_checked(void)
{
    AUTO_SNAPSHOT *snapshot = watched();
    struct nmt_census_info *census = &sample_process(snapshot)->census;

    add_group(sample_process(snapshot), "cache", 100, 0, 0);
    assert_contains(verdict_of(snapshot), "nothing is leaking");
    census->knows_lost = false;
    assert_contains(verdict_of(snapshot), "lost blocks could not be looked for");
    census->knows_lost = true;
    census->bytes *= 2;
    assert_contains(verdict_of(snapshot), "No leak is certain");
}

static void a_site_goes_by_its_innermost_frame_of_the_users_own(void)
{
    static const struct {
        struct frame frames[5];
        const char *function, *callee;
    } cases[] = {
        {{{"operator new(unsigned long)", "/usr/lib/libstdc++.so.6", NULL},
          {"std::vector<int>::push_back(int const&)", "/bin/app", "/usr/include/c++/12/vector"},
          {"void cache::put<int>(int)", "/bin/app", "cache.cpp"}},
         "cache::put<int>",
         NULL},
        {{{"CRYPTO_zalloc", "/usr/lib/libcrypto.so.3", NULL},
          {"SSL_new", "/usr/lib/libssl.so.3", NULL},
          {"accept_client.part.0", "/bin/app", NULL}},
         "accept_client",
         "SSL_new"},
        {{{"alloc::raw_vec::finish_grow", "/bin/app", "/rustc/1/raw_vec.rs"},
          {"app::Store::audit", "/bin/app", "main.rs"}},
         "app::Store::audit",
         NULL},
        /* Stripped. */
        {{{NULL, "/bin/postgres", NULL},
          {"palloc", "/bin/postgres", NULL},
          {"copyObjectImpl", "/bin/postgres", NULL}},
         "copyObjectImpl",
         NULL},
        {{{NULL, "/bin/app", NULL}, {"__libc_start_main", "/lib/libc.so.6", NULL}},
         "app+0x1000",
         NULL},
        /* Where no frame is the user's, a library's is better than the platform's. */
        {{{"strdup", "/lib/libc.so.6", NULL},
          {"XML_Parse", "/usr/lib/libexpat.so.1", NULL},
          {"PyEval_EvalCode", "/usr/bin/python3.11", NULL}},
         "XML_Parse",
         NULL}};

    FOR_EACH (row, cases) {
        AUTO_SNAPSHOT *snapshot = watched();
        struct nmt_process_info *process = sample_process(snapshot);
        uint32_t ref = add_site(process, row->frames);
        g_autoptr(nmt_own_code_t) own = nmt_own_code_new(process);
        struct nmt_own_frame frame = nmt_own_frame_of(own, nmt_process_site(process, ref));

        assert_string_equal(frame.function, row->function);
        assert_string_equal(or_none(frame.callee), or_none(row->callee));
    }
}

int main(void)
{
    return RUN_TESTS(causes_rank_by_their_size_in_an_hour,
                     a_holder_ends_where_most_of_its_cause_is_still_below_it,
                     a_name_that_makes_arrows_overlap_is_cut_at_the_last_whole_one,
                     one_function_is_one_cause_whoever_calls_it,
                     functions_that_fill_one_holder_go_by_their_caller,
                     a_common_caller_gives_way_to_the_leading_function,
                     without_samples_it_names_no_function_and_says_how_long_to_wait,
                     the_all_clear_says_only_what_was_checked,
                     a_site_goes_by_its_innermost_frame_of_the_users_own);
}
