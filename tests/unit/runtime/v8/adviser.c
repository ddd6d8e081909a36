#include "runtime/v8/section.h"
#include "sample.h"

#define INTERVALS 4

static const char *advice_on(const uint64_t mebibytes[INTERVALS], bool is_growing)
{
    struct nmt_process_info process = {.pid = 7, .timeline = nmt_timeline_new()};
    struct nmt_cause cause = {.process = &process,
                              .kind = NMT_CAUSE_MAPPING,
                              .type = NMT_V8_HEAP,
                              .is_growing = is_growing};

    for (uint32_t i = 0; i < INTERVALS; i++) {
        struct nmt_group_info row = {.name = NMT_V8_HEAP, .usage.resident = mebibytes[i] * NMT_MIB};

        nmt_timeline_add(&process.timeline, &(struct nmt_interval_info){.row_count = 1}, &row);
    }
    const char *advice = freed_later(nmt_v8_adviser.advise(&cause));
    nmt_timeline_clear(&process.timeline);
    return advice;
}

static void a_heap_that_v8_shrank_is_said_to_hide_leaks(void)
{
    assert_contains(advice_on((uint64_t[]){31, 40, 48, 23}, false),
                    "between 23.0 MiB and 48.0 MiB as V8 collected, which can hide a leak");
}

static void a_heap_that_only_rose_is_said_to_hold_garbage(void)
{
    assert_contains(advice_on((uint64_t[]){31, 40, 48, 55}, true), "V8 gave none back meanwhile");
}

static void a_flat_heap_gets_no_such_warning(void)
{
    assert_contains(advice_on((uint64_t[]){31, 31, 31, 31}, false),
                    "with garbage not yet collected. A heap snapshot");
}

int main(void)
{
    return RUN_TESTS(a_heap_that_v8_shrank_is_said_to_hide_leaks,
                     a_heap_that_only_rose_is_said_to_hold_garbage,
                     a_flat_heap_gets_no_such_warning);
}
