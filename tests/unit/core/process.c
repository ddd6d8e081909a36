/* Events made up here, read back from the snapshot that they lead to. */
#include "core/process.h"

#include <sys/mman.h>

#include "base/clock.h"
#include "base/spans.h"
#include "core/events.h"
#include "core/freeze.h"
#include "unit.h"

#define PID 4242
#define BASE 0x10000000
#define AT(page) (BASE + PAGES(page))
#define APP_CODE 0x1000
#define SQLITE_CODE 0x2000
#define RW (PROT_READ | PROT_WRITE)
#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS)

/* Ranges are in pages from BASE. */
#define EVENT(name, ...)                                                                           \
    {                                                                                              \
        .type = NMT_EVENT_##name, __VA_ARGS__                                                      \
    }
#define RANGE(page, count) .address = AT(page), .size = PAGES(count)
#define MMAP(page, count, prot, how, ...)                                                          \
    EVENT(MMAP, RANGE(page, count), .detail = (prot), .map_flags = (how), __VA_ARGS__)
#define MUNMAP(page, count, ...) EVENT(MUNMAP, RANGE(page, count), __VA_ARGS__)
#define MPROTECT(page, count, prot) EVENT(MPROTECT, RANGE(page, count), .detail = (prot))
#define MREMAP(old_page, old_count, page, count, ...)                                              \
    EVENT(MREMAP, RANGE(page, count), .old_address = AT(old_page), .old_size = PAGES(old_count),   \
          __VA_ARGS__)
#define BRK(from, to)                                                                              \
    EVENT(BRK, .old_address = BASE + (from), .address = BASE + (to), .flags = NMT_FLAG_IN_ALLOCATOR)

struct trace {
    struct nmt_context context;
    struct nmt_process *process;
    struct nmt_process_info *info;
    uint64_t now;
};

static void add_module(struct nmt_process *process, const char *path, uint64_t start)
{
    nmt_code_map_set(process->code, start, start + PAGES(1),
                     nmt_frames_module(process->resolver->frames, NULL, path, start));
}

static void begin_at(struct trace *trace, enum nmt_level level, const char *rules)
{
    struct nmt_trace_options options = NMT_DEFAULT_TRACE_OPTIONS;

    options.level = level;
    options.rules = nmt_rules_parse(rules, strlen(rules), "rules", NULL);
    *trace = (struct trace){0};
    nmt_context_init(&trace->context, &options, 0);
    trace->process = nmt_process_new(&trace->context, PID, NULL, 0);
    add_module(trace->process, "/bin/app", APP_CODE);
    add_module(trace->process, "/lib/libsqlite3.so.0", SQLITE_CODE);
}

static void begin(struct trace *trace, const char *rules)
{
    begin_at(trace, NMT_LEVEL_DETAIL, rules);
}

static void end(struct trace *trace)
{
    g_clear_pointer(&trace->info, nmt_process_info_unref);
    nmt_process_free(trace->process);
    nmt_context_clear(&trace->context);
    g_array_unref(trace->context.options.rules);
}

/* Events are a millisecond apart, and by default come from the first thread, in the program. */
static void send_with(struct trace *trace, struct nmt_event event, const void *extra, size_t size)
{
    struct nmt_event *record = g_malloc(sizeof(event) + size);

    event.time = trace->now += NMT_MILLISECOND;
    event.entered = event.entered ? event.entered : event.time - 1;
    event.tid = event.tid ? event.tid : PID;
    event.caller = event.caller ? event.caller : APP_CODE + 1;
    event.flags |= NMT_FLAG_AT_CALLER;
    *record = event;
    memcpy(record + 1, extra, size);
    nmt_events_apply(trace->process, record, sizeof(event) + size);
    g_free(record);
}

#define SEND(trace, ...) send_with(trace, (struct nmt_event)__VA_ARGS__, "", 0)

static const struct nmt_process_info *freeze(struct trace *trace)
{
    g_clear_pointer(&trace->info, nmt_process_info_unref);
    trace->info = nmt_freeze_process(trace->process, trace->now);
    return trace->info;
}

/* Each region as "CATEGORY FIRST+PAGES:COMMITTED". */
static const char *regions_of(struct trace *trace)
{
    const struct nmt_process_info *info = freeze(trace);
    GString *text = g_string_new(NULL);

    for (guint i = 0; i < info->regions->len; i++) {
        const struct nmt_region_info *region =
            &g_array_index(info->regions, struct nmt_region_info, i);

        g_string_append_printf(text, "%s%s %llu+%llu:%llu", i ? ", " : "",
                               nmt_process_category(info, region->category)->name,
                               (region->start - BASE) / NMT_PAGE_SIZE,
                               (region->end - region->start) / NMT_PAGE_SIZE,
                               region->committed / NMT_PAGE_SIZE);
    }
    return freed_later(g_string_free(text, FALSE));
}

static uint64_t malloc_bytes_in(struct trace *trace, const char *category)
{
    const struct nmt_process_info *info = freeze(trace);

    for (guint i = 0; i < info->categories->len; i++)
        if (g_str_equal(nmt_process_category(info, i)->name, category))
            return nmt_process_category(info, i)->usage.malloc.bytes;
    return 0;
}

static void mapping_calls_leave_the_regions_that_the_kernel_would(void)
{
    static const struct {
        struct nmt_event events[3];
        const char *regions;
    } cases[] = {
        {{MMAP(0, 10, RW, PRIVATE), EVENT(MUNMAP, .address = AT(4), .size = 1)},
         "app 0+4:4, app 5+5:5"},
        {{MMAP(0, 10, RW, PRIVATE), MUNMAP(4, 1), MUNMAP(0, 10)}, ""},
        {{MMAP(0, 4, RW, PRIVATE), MMAP(4, 4, RW, PRIVATE | MAP_STACK), MUNMAP(2, 4)},
         "app 0+2:2, Thread 6+2:2"},
        {{MMAP(0, 8, PROT_NONE, PRIVATE), MPROTECT(1, 6, RW), MPROTECT(2, 2, PROT_NONE)},
         "app 0+8:4"},
        /* MAP_FIXED commits or uncommits a reservation, but replaces what was in use. */
        {{MMAP(0, 64, PROT_NONE, PRIVATE),
          MMAP(8, 16, RW, PRIVATE | MAP_FIXED, .caller = SQLITE_CODE + 1)},
         "app 0+64:16"},
        {{MMAP(0, 8, RW, PRIVATE), MMAP(0, 2, PROT_NONE, PRIVATE | MAP_FIXED)}, "app 0+8:6"},
        {{MMAP(0, 8, RW, PRIVATE), MMAP(0, 2, RW, PRIVATE | MAP_FIXED, .caller = SQLITE_CODE + 1)},
         "SQLite 0+2:2, app 2+6:6"},
        {{MMAP(0, 4, RW, PRIVATE), MREMAP(0, 4, 0, 9)}, "app 0+9:9"},
        {{MMAP(0, 4, RW, PRIVATE), MREMAP(0, 4, 0, 1)}, "app 0+1:1"},
        {{MMAP(0, 4, PROT_NONE, PRIVATE), MREMAP(2, 2, 20, 6)}, "app 0+2:0, app 20+6:0"},
        {{MMAP(0, 4, RW, PRIVATE), MREMAP(0, 4, 8, 4, .map_flags = MREMAP_DONTUNMAP)},
         "app 0+4:4, app 8+4:4"},
        {{MMAP(0, 4, RW, MAP_SHARED | MAP_ANONYMOUS), MREMAP(0, 4, 8, 5)}, "Shared Memory 8+5:5"},
        {{BRK(0, 5000), BRK(5000, 8000), BRK(8000, PAGES(6))}, "Allocator 0+6:6"},
        {{BRK(0, PAGES(6)), BRK(PAGES(6), 1)}, "Allocator 0+1:1"},
        {{MMAP(0, 4, RW, PRIVATE), EVENT(MADVISE, RANGE(0, 4), .detail = MADV_DONTNEED)},
         "app 0+4:4"},
        /* Another thread gets the addresses, and says so before the call that gave them up. */
        {{MMAP(0, 4, RW, PRIVATE), MMAP(0, 2, RW, PRIVATE | MAP_STACK),
          MUNMAP(0, 4, .entered = NMT_MILLISECOND + 1)},
         "Thread 0+2:2"},
        {{MMAP(0, 4, RW, PRIVATE), MMAP(0, 2, RW, PRIVATE | MAP_STACK),
          MREMAP(0, 4, 8, 6, .entered = NMT_MILLISECOND + 1)},
         "Thread 0+2:2, app 8+6:6"},
    };

    FOR_EACH (row, cases) {
        struct trace trace;

        begin(&trace, "");
        for (size_t i = 0; i < G_N_ELEMENTS(row->events) && row->events[i].address; i++)
            send_with(&trace, row->events[i], "", 0);
        assert_string_equal(regions_of(&trace), row->regions);
        end(&trace);
    }
}

static void a_file_is_named_by_the_event_before_its_own_threads_mmap(void)
{
    static const char path[] = "index\0cache\0var";
    struct trace trace;

    begin(&trace, "[Cache]\npath = /var/cache/index");
    send_with(&trace, (struct nmt_event)EVENT(FILE), path, sizeof(path));
    SEND(&trace, MMAP(0, 1, PROT_READ, MAP_PRIVATE, .tid = PID + 1));
    SEND(&trace, MMAP(2, 1, PROT_READ, MAP_PRIVATE));
    SEND(&trace, MMAP(4, 1, PROT_READ, MAP_PRIVATE));
    assert_string_equal(regions_of(&trace), "Mapped File 0+1:1, Cache 2+1:1, Mapped File 4+1:1");
    end(&trace);
}

static void a_large_block_and_its_backing_count_once(void)
{
    struct trace trace;

    begin(&trace, "");
    SEND(&trace, MMAP(0, 257, RW, PRIVATE, .flags = NMT_FLAG_IN_ALLOCATOR));
    SEND(&trace, EVENT(ALLOC, .address = AT(0) + 16, .size = NMT_MIB));
    assert_int_equal(nmt_usage_committed(&freeze(&trace)->total), PAGES(257));
    SEND(&trace, MREMAP(0, 257, 4096, 2049, .flags = NMT_FLAG_IN_ALLOCATOR));
    SEND(&trace,
         EVENT(ALLOC, .address = AT(4096) + 16, .size = 8 * NMT_MIB, .old_address = AT(0) + 16));
    assert_int_equal(malloc_bytes_in(&trace, "app"), 8 * NMT_MIB);
    assert_int_equal(trace.info->total.mmap.committed, PAGES(1));
    SEND(&trace, EVENT(FREE, .address = AT(4096) + 16));
    SEND(&trace, MUNMAP(4096, 2049));
    assert_int_equal(nmt_usage_reserved(&freeze(&trace)->total), 0);
    assert_int_equal(trace.info->total.malloc.peak_bytes, 8 * NMT_MIB);
    assert_int_equal(trace.info->total.mmap.peak_committed, PAGES(1));
    end(&trace);
}

static void an_event_that_lost_its_stack_is_classified_by_its_caller_and_thread(void)
{
    struct trace trace;

    begin(&trace, "[Eviction]\nthread = evict-*");
    send_with(&trace, (struct nmt_event)EVENT(THREAD_NAME, .tid = PID + 1), "evict-1", 7);
    SEND(&trace, EVENT(ALLOC, .address = 16, .size = 1));
    SEND(&trace, EVENT(ALLOC, .address = 32, .size = 2, .caller = SQLITE_CODE + 1));
    SEND(&trace, EVENT(ALLOC, .address = 48, .size = 4, .caller = SQLITE_CODE + PAGES(9)));
    SEND(&trace, EVENT(ALLOC, .address = 64, .size = 8, .tid = PID + 1));
    /* A copy that is shorter than it claims is no copy. */
    send_with(
        &trace,
        (struct nmt_event)EVENT(ALLOC, .address = 80, .size = 16, .flags = NMT_FLAG_STACK_COPY),
        &(struct nmt_stack_copy){.length = 64}, sizeof(struct nmt_stack_copy));
    assert_int_equal(malloc_bytes_in(&trace, "app"), 1 + 16);
    assert_int_equal(malloc_bytes_in(&trace, "SQLite"), 2);
    assert_int_equal(malloc_bytes_in(&trace, "Unknown Code"), 4);
    assert_int_equal(malloc_bytes_in(&trace, "Eviction"), 8);
    assert_int_equal(trace.info->lost_stacks, 5);
    assert_int_equal(nmt_process_site(trace.info, 1)->end, NMT_END_LOST);
    assert_true(trace.info->exact);
    end(&trace);
}

static void a_block_that_an_inner_call_reported_is_not_counted_again(void)
{
    struct trace trace;

    begin(&trace, "");
    SEND(&trace, EVENT(ALLOC, .address = 16, .size = 100));
    SEND(&trace,
         EVENT(ALLOC, .address = 16, .size = 100, .entered = 1, .flags = NMT_FLAG_MAYBE_COUNTED));
    SEND(&trace, EVENT(ALLOC, .address = 160, .size = 7, .flags = NMT_FLAG_MAYBE_COUNTED));
    assert_int_equal(freeze(&trace)->total.malloc.allocations, 2);
    SEND(&trace, EVENT(RELEASE, .old_address = 16));
    assert_int_equal(malloc_bytes_in(&trace, "app"), 7);
    end(&trace);
}

static void a_forked_child_starts_with_a_copy_and_goes_its_own_way(void)
{
    struct trace trace;

    begin(&trace, "");
    SEND(&trace, MMAP(0, 4, RW, PRIVATE));
    SEND(&trace, EVENT(ALLOC, .address = 16, .size = 100));
    struct nmt_process *parent = trace.process;
    trace.process = nmt_process_fork(parent, PID + 1, NULL, trace.now);
    assert_int_equal(malloc_bytes_in(&trace, "app"), 100);
    SEND(&trace, EVENT(FREE, .address = 16));
    SEND(&trace, EVENT(ALLOC, .address = 32, .size = 300));
    SEND(&trace, MUNMAP(0, 1));
    assert_int_equal(malloc_bytes_in(&trace, "app"), 300);
    assert_string_equal(regions_of(&trace), "app 1+3:3");

    nmt_process_free(trace.process);
    trace.process = parent;
    assert_int_equal(malloc_bytes_in(&trace, "app"), 100);
    assert_string_equal(regions_of(&trace), "app 0+4:4");

    parent->lost_events = 1;
    trace.process = nmt_process_fork(parent, PID + 2, NULL, trace.now);
    nmt_process_free(parent);
    assert_false(freeze(&trace)->exact);
    end(&trace);
}

static void a_frame_keeps_the_module_that_was_there_at_its_event(void)
{
    struct trace trace;

    begin(&trace, "");
    SEND(&trace, EVENT(ALLOC, .address = 16, .size = 1));
    SEND(&trace, EVENT(MUNMAP, .address = APP_CODE, .size = PAGES(1)));
    SEND(&trace, EVENT(ALLOC, .address = 32, .size = 2));
    add_module(trace.process, "/lib/plugin.so", APP_CODE);
    SEND(&trace, EVENT(ALLOC, .address = 48, .size = 4));
    assert_int_equal(malloc_bytes_in(&trace, "app"), 1);
    assert_int_equal(malloc_bytes_in(&trace, "Unknown Code"), 2);
    assert_int_equal(malloc_bytes_in(&trace, "plugin.so"), 4);
    end(&trace);
}

static void a_block_that_realloc_keeps_enlarging_is_growing(void)
{
    struct trace trace;

    begin(&trace, "");
    for (uint64_t i = 1; i <= 2000; i++)
        SEND(&trace, EVENT(ALLOC, .address = 16, .size = 100 * i, .old_address = 16));
    const struct nmt_site_info *site = nmt_process_site(freeze(&trace), 1);
    assert_int_equal(site->trend, NMT_TREND_GROWING);
    assert_in_range(site->growth, 99000, 101000);
    end(&trace);
}

static void a_mapping_that_mremap_keeps_enlarging_is_growing(void)
{
    struct trace trace;

    begin(&trace, "");
    SEND(&trace, MMAP(0, 1, RW, PRIVATE));
    for (uint64_t i = 1; i <= 2000; i++)
        SEND(&trace, MREMAP(0, i, 0, i + 1));
    assert_int_equal(nmt_process_site(freeze(&trace), 1)->trend, NMT_TREND_GROWING);
    end(&trace);
}

/* As if /proc had been read now, with all of the first `pages` resident. */
static void read_proc(struct trace *trace, uint64_t pages)
{
    struct nmt_reading *reading = g_new0(struct nmt_reading, 1);
    struct nmt_vma vma = {.start = AT(0), .end = AT(pages), .prot = RW, .resident = PAGES(pages)};

    reading->started = reading->finished = trace->now + 1;
    reading->vmas = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(vma)), &vma, 1);
    reading->resident = nmt_spans_new();
    nmt_spans_add(reading->resident, vma.start, vma.end);
    nmt_spans_seal(reading->resident);
    nmt_reading_free(trace->process->reading);
    trace->process->reading = reading;
}

static uint64_t resident_in(const struct nmt_process_info *info, const char *category)
{
    for (guint i = 0; i < info->categories->len; i++)
        if (g_str_equal(nmt_process_category(info, i)->name, category))
            return nmt_process_category(info, i)->usage.resident;
    return 0;
}

static void what_rss_gained_after_the_last_reading_has_a_row(void)
{
    struct trace trace;

    begin(&trace, "");
    SEND(&trace, MMAP(0, 100, RW, PRIVATE));
    trace.process->final_rss = PAGES(500);
    assert_int_equal(resident_in(freeze(&trace), "Since Last Reading"), PAGES(500));
    assert_int_equal(trace.info->kernel.rss, PAGES(500));

    read_proc(&trace, 100);
    trace.now += NMT_SECOND + 1;
    assert_string_equal(nmt_process_category(freeze(&trace), 0)->name, "Since Last Reading");
    assert_int_equal(resident_in(trace.info, "Since Last Reading"), PAGES(400));
    assert_int_equal(trace.info->total.resident, PAGES(500));
    assert_int_equal(trace.info->kernel.rss, PAGES(500));
    assert_int_equal(trace.info->kernel.age, NMT_SECOND);

    trace.process->final_rss = PAGES(100);
    assert_int_equal(freeze(&trace)->categories->len, 1);
    end(&trace);
}

static void pages_given_back_after_the_last_reading_leave_the_rows(void)
{
    struct trace trace;

    begin(&trace, "");
    SEND(&trace, MMAP(0, 100, RW, PRIVATE));
    SEND(&trace, EVENT(MADVISE, RANGE(90, 10), .detail = MADV_DONTNEED));
    read_proc(&trace, 100);
    for (int i = 0; i < 1000; i++)
        SEND(&trace, EVENT(MADVISE, RANGE(i % 10, 1), .detail = MADV_DONTNEED));
    SEND(&trace, EVENT(MADVISE, RANGE(10, 10), .detail = MADV_FREE));
    SEND(&trace, MUNMAP(20, 20));
    SEND(&trace, MMAP(20, 5, RW, PRIVATE));
    trace.process->final_rss = PAGES(72);
    assert_int_equal(resident_in(freeze(&trace), "app"), PAGES(70));
    assert_int_equal(resident_in(trace.info, "Since Last Reading"), PAGES(2));
    assert_int_equal(freeze(&trace)->total.resident, PAGES(72));
    end(&trace);
}

static void rows_above_the_rss_at_death_are_rounding_or_get_a_warning(void)
{
    struct trace trace;

    begin(&trace, "");
    SEND(&trace, MMAP(0, 1000, RW, PRIVATE));
    read_proc(&trace, 1000);
    trace.process->final_rss = PAGES(990);
    guint warnings = freeze(&trace)->warnings->len;
    assert_int_equal(trace.info->kernel.rss, trace.info->total.resident);

    trace.process->final_rss = PAGES(488);
    assert_int_equal(freeze(&trace)->kernel.rss, PAGES(488));
    assert_int_equal(trace.info->warnings->len, warnings + 1);
    assert_non_null(strstr(g_array_index(trace.info->warnings, char *, 0), "2.0 MiB more"));
    end(&trace);
}

static void a_process_has_no_rows_for_the_modules_of_earlier_ones(void)
{
    struct trace trace;
    guint rows = 0;

    begin(&trace, "");
    for (int i = 0; i < 4100; i++) {
        nmt_process_free(trace.process);
        trace.process = nmt_process_new(&trace.context, PID, NULL, trace.now);
        add_module(trace.process, formatted("/bin/p%d", i), APP_CODE);
        SEND(&trace, EVENT(ALLOC, .address = BASE, .size = 8));
        rows = i ? rows : trace.process->account->categories->len;
        assert_int_equal(trace.process->account->categories->len, rows);
    }
    assert_int_equal(malloc_bytes_in(&trace, "p4099"), 8);
    end(&trace);
}

static void code_addresses_past_the_site_limit_are_forgotten(void)
{
    const uint64_t count = 100000;
    struct trace trace;
    uint64_t in_sqlite = 0;

    begin(&trace, "");
    trace.context.options.max_sites = 100;
    const struct nmt_module *sqlite = nmt_code_map_at(trace.process->code, SQLITE_CODE);
    nmt_code_map_set(trace.process->code, AT(0), AT(100),
                     nmt_code_map_at(trace.process->code, APP_CODE));
    nmt_code_map_set(trace.process->code, AT(100), AT(200), sqlite);
    for (uint64_t i = 1; i <= count; i++) {
        bool from_sqlite = random_below(2);

        SEND(&trace,
             EVENT(ALLOC, .address = 16 * i, .size = 1, .caller = AT(from_sqlite ? 100 : 0) + i));
        in_sqlite += from_sqlite;
    }
    assert_true(trace.process->resolver->frames->frames->len < count / 3);
    assert_int_equal(malloc_bytes_in(&trace, "SQLite"), in_sqlite);
    assert_int_equal(malloc_bytes_in(&trace, "app"), count - in_sqlite);
    end(&trace);
}

static void a_module_is_forgotten_once_no_process_or_stack_has_it(void)
{
    struct trace trace;

    begin(&trace, "");
    trace.context.options.max_sites = 10;
    add_module(trace.process, "/lib/inherited.so", AT(1));
    struct nmt_process *child = nmt_process_fork(trace.process, PID + 1, NULL, trace.now);
    SEND(&trace, MUNMAP(1, 1));
    for (int i = 0; i < 1000; i++) {
        add_module(trace.process, formatted("/lib/%d.so", i), AT(0));
        SEND(&trace,
             EVENT(ALLOC, .address = 16 + 16 * (uint64_t)i, .size = 1, .caller = AT(0) + 1));
        SEND(&trace, MUNMAP(0, 1));
    }
    assert_true(freeze(&trace)->modules->len < 32);
    assert_string_equal(
        nmt_process_module(trace.info, nmt_process_site(trace.info, 1)->owner_ref)->name, "0.so");
    assert_int_equal(malloc_bytes_in(&trace, "500.so"), 1);
    assert_string_equal(nmt_code_map_at(child->code, AT(1))->name, "inherited.so");
    nmt_process_free(child);
    end(&trace);
}

static void a_populated_range_goes_to_the_call_that_populated_it(void)
{
    struct trace trace;

    begin_at(&trace, NMT_LEVEL_PAGES, "");
    SEND(&trace, MMAP(0, 2000, RW, PRIVATE, .flags = NMT_FLAG_IN_ALLOCATOR));
    SEND(&trace,
         EVENT(FAULT, RANGE(0, 1024), .entered = trace.now, .flags = NMT_FLAG_IN_ALLOCATOR));
    SEND(&trace, EVENT(FAULT, RANGE(1024, 976), .caller = SQLITE_CODE + 1));
    read_proc(&trace, 2000);
    assert_int_equal(resident_in(freeze(&trace), "app"), PAGES(1024));
    assert_int_equal(resident_in(trace.info, "SQLite"), PAGES(976));
    assert_int_equal(resident_in(trace.info, "Allocator"), 0);

    /* Locking pages that are in already takes them from nobody. */
    SEND(&trace, EVENT(FAULT, RANGE(0, 1 << 30), .caller = SQLITE_CODE + 1));
    assert_int_equal(resident_in(freeze(&trace), "app"), PAGES(1024));
    SEND(&trace, EVENT(MADVISE, RANGE(0, 512), .detail = MADV_DONTNEED));
    SEND(&trace, EVENT(FAULT, RANGE(0, 512), .caller = SQLITE_CODE + 1));
    assert_int_equal(resident_in(freeze(&trace), "SQLite"), PAGES(976 + 512));
    end(&trace);
}

static void a_populated_mapping_of_any_size_is_counted_once_and_whole(void)
{
    struct trace trace;
    uint64_t pages = 0;

    begin_at(&trace, NMT_LEVEL_PAGES, "");
    FOR_ROUNDS (100) {
        uint64_t count = 1 + random_below(random_below(2) ? 8 : 1500);
        uint16_t flags = random_below(2) ? NMT_FLAG_IN_ALLOCATOR : 0;

        SEND(&trace, MMAP(pages, count, RW, PRIVATE, .flags = flags));
        SEND(&trace, EVENT(FAULT, RANGE(pages, count), .entered = trace.now - 1, .flags = flags));
        pages += count;
    }
    read_proc(&trace, pages);
    assert_int_equal(resident_in(freeze(&trace), "app"), PAGES(pages));
    assert_int_equal(trace.info->total.resident, PAGES(pages));
    end(&trace);
}

static void populating_does_not_claim_pages_from_before_the_attach(void)
{
    struct trace trace;

    begin_at(&trace, NMT_LEVEL_PAGES, "");
    SEND(&trace, MMAP(0, 1000, RW, PRIVATE, .flags = NMT_FLAG_IN_ALLOCATOR));
    read_proc(&trace, 600);
    trace.process->resident_before = g_array_ref(trace.process->reading->resident);
    SEND(&trace, EVENT(FAULT, RANGE(0, 1000)));
    read_proc(&trace, 1000);
    assert_int_equal(resident_in(freeze(&trace), "app"), PAGES(400));
    assert_true(nmt_site_size(nmt_account_site(trace.process->account, 2)) < PAGES(700));
    end(&trace);
}

int main(void)
{
    return RUN_TESTS(mapping_calls_leave_the_regions_that_the_kernel_would,
                     a_file_is_named_by_the_event_before_its_own_threads_mmap,
                     a_large_block_and_its_backing_count_once,
                     an_event_that_lost_its_stack_is_classified_by_its_caller_and_thread,
                     a_block_that_an_inner_call_reported_is_not_counted_again,
                     a_forked_child_starts_with_a_copy_and_goes_its_own_way,
                     a_frame_keeps_the_module_that_was_there_at_its_event,
                     a_block_that_realloc_keeps_enlarging_is_growing,
                     a_mapping_that_mremap_keeps_enlarging_is_growing,
                     what_rss_gained_after_the_last_reading_has_a_row,
                     pages_given_back_after_the_last_reading_leave_the_rows,
                     rows_above_the_rss_at_death_are_rounding_or_get_a_warning,
                     a_process_has_no_rows_for_the_modules_of_earlier_ones,
                     code_addresses_past_the_site_limit_are_forgotten,
                     a_module_is_forgotten_once_no_process_or_stack_has_it,
                     a_populated_range_goes_to_the_call_that_populated_it,
                     a_populated_mapping_of_any_size_is_counted_once_and_whole,
                     populating_does_not_claim_pages_from_before_the_attach);
}
