#include "classify/classifier.h"

#include "runtime/hotspot/rules.h"
#include "unit.h"

struct call {
    const char *rules;
    const char
        *stack; /* "symbol:module" for each frame, innermost first; "a<b" is a inlined in b */
    const char *expected;
};

static struct nmt_rulebook *book;

static struct nmt_classifier *classifier_with(const char *text)
{
    g_autoptr(GArray) rules = nmt_rules_parse(text, strlen(text), "rules", NULL);

    assert_non_null(rules);
    book = nmt_rulebook_new(rules);
    struct nmt_classifier *classifier = nmt_classifier_new(book);
    nmt_classifier_adopt_runtime_rules(classifier, nmt_hotspot_rules());
    return classifier;
}

static void free_classifier(struct nmt_classifier *classifier)
{
    nmt_classifier_free(classifier);
    nmt_rulebook_free(book);
}

static const char *describe(const struct nmt_classifier *classifier, struct nmt_placement placement)
{
    return formatted("%s by %s", nmt_classifier_category_name(classifier, placement.category),
                     nmt_origin_names[placement.origin]);
}

static void add_frame(struct nmt_classifier *classifier, char *text, union nmt_verdict *verdict)
{
    char *names = strsep(&text, ":");
    const char *inlined[] = {strchr(names, '<') ? strsep(&names, "<") : NULL, NULL};
    struct nmt_frame_class class = nmt_classify_frame(
        classifier, &(struct nmt_frame_facts){*names ? names : NULL, inlined, text,
                                              text ? formatted("/opt/%s", text) : NULL, false});

    class.in_c_library = g_strcmp0(text, "libc.so.6") == 0;
    class.returns_from_signal = g_str_equal(names, "__restore_rt");
    if (g_strcmp0(text, "libjvm.so") == 0)
        nmt_classify_runtime_frame(classifier, names, &class);
    nmt_verdict_add(verdict, &class);
}

/* Level summary stops at the first final verdict, and must come to the same category. */
static const char *classify(const struct call *call, bool stop_early)
{
    struct nmt_classifier *classifier = classifier_with(call->rules);
    g_auto(GStrv) frames = g_strsplit(call->stack, " ", -1);
    union nmt_verdict verdict = {0};

    for (char **frame = frames;
         *frame && !(stop_early && nmt_verdict_is_final(classifier, verdict)); frame++)
        add_frame(classifier, *frame, &verdict);
    const char *result =
        describe(classifier, nmt_classify((struct nmt_matches){0}, verdict,
                                          nmt_classify_thread(classifier, "evict-1")));
    free_classifier(classifier);
    return result;
}

static void the_first_source_that_answers_decides(void)
{
    static const struct call cases[] = {
        /* With no rule, the first module above the allocator and its wrappers. */
        {"", "parse:libfoo.so main:app", "libfoo.so by module"},
        {"", "strdup:libc.so.6 g_strdup:libglib.so _Znwm:libstdc++.so.6 main:app", "app by module"},
        {"", "calloc:libshim.so :libjemalloc.so.2 main:app", "app by module"},
        {"[.wrappers]\nmodule = libfoo*", "alloc:libfoo.so main:app", "app by module"},
        {"", "strdup:libc.so.6", "libc.so.6 by module"},
        {"", "generated", "Unknown Code by module"},
        {"", "main:Allocator", "Unknown Code by module"},
        /* Built-in rules come before that. A library does not own its callbacks. */
        {"", "sqlite3Malloc:app main:app", "SQLite by builtin"},
        {"", ":libz.so.1 main:app", "Compression by builtin"},
        {"", "callback:app :libsqlite3.so.0 main:app", "app by module"},
        /* The user's rules come before those, however far out they match. */
        {"[A]\nfunction = main", "sqlite3Malloc:app main:app", "A by rule"},
        {"[A]\nthread = evict-*", "sqlite3Malloc:app main:app", "A by rule"},
        {"[A]\nowner = app", "sqlite3Malloc:app main:app", "A by rule"},
        {"[A]\nthread = other", "main:app", "app by module"},
        /* Within a set the innermost frame decides, and then the first rule. */
        {"[A]\nfunction = main\n[B]\nmodule = libfoo.so", "f:libfoo.so main:app", "B by rule"},
        {"[A]\nmodule = app\n[B]\nfunction = f", "f:app main:app", "A by rule"},
        {"[A]\nthread = *\n[B]\nfunction = main", "f:app main:app", "B by rule"},
        {"[A]\nfunction = main\n[B]\nfunction = helper", "helper<main:app", "B by rule"},
        /* What a signal interrupted has no say. */
        {"[A]\nfunction = main", "f:app __restore_rt:libc.so.6 main:app", "app by module"},
        {"", "xmalloc:app __restore_rt:libc.so.6 g:libfoo.so", "app by module"},
        {"", "__restore_rt:libc.so.6 sqlite3Malloc:app", "libc.so.6 by module"},
        /* The names that a frame goes by. */
        {"[A]\nfunction = lru::get", "_ZN3lru3getEi:app", "A by rule"},
        {"[A]\nfunction = lru::get(int)", "_ZN3lru3getEi:app", "A by rule"},
        {"[A]\nfunction = fill", "fill.part.0:app", "A by rule"},
        {"[A]\nmodule = /opt/*", "f:app", "A by rule"},
        {"[sqlite]\nfunction = f", "f:app", "SQLite by rule"},
    };

    FOR_EACH (row, cases) {
        assert_string_equal(classify(row, false), row->expected);
        assert_string_equal(classify(row, true), row->expected);
    }
}

static void a_mapping_goes_by_its_kind_and_path(void)
{
    static const struct {
        enum nmt_mapping_kind kind;
        const char *path, *expected;
    } cases[] = {{NMT_MAPPING_FILE, "/var/cache/app/index", "Cache by rule"},
                 {NMT_MAPPING_FILE, "/data/index", "Mapped File by builtin"},
                 {NMT_MAPPING_FILE, "/dev/shm/queue", "Shared Memory by builtin"},
                 {NMT_MAPPING_SHARED, NULL, "Shared Memory by builtin"},
                 {NMT_MAPPING_ELF, "/bin/app", "Code by builtin"},
                 {NMT_MAPPING_STACK, NULL, "Thread by builtin"},
                 {NMT_MAPPING_ALLOCATOR, "[heap]", "Allocator by builtin"},
                 {NMT_MAPPING_PREEXISTING, NULL, "Before Attach by builtin"},
                 {NMT_MAPPING_UNEXPLAINED, NULL, "Unexplained by builtin"}};
    struct nmt_classifier *classifier = classifier_with("[Cache]\npath = /var/cache/app/*");

    FOR_EACH (row, cases) {
        struct nmt_placement placement =
            nmt_classify(nmt_classify_mapping(classifier, row->kind, row->path),
                         (union nmt_verdict){0}, (struct nmt_matches){0});

        assert_string_equal(describe(classifier, placement), row->expected);
    }
    free_classifier(classifier);
}

static void a_reservation_of_the_jvm_goes_by_its_own_frames(void)
{
    static const struct {
        const char *stack;
        const char *expected;
    } rows[] = {
        {"_ZN17ReservedHeapSpaceC2Emm:libjvm.so _ZN15G1CollectedHeap10initializeEv:libjvm.so",
         "Java Heap"},
        {"_ZN13ReservedSpaceC2Em:libjvm.so _ZN15G1CollectedHeap10initializeEv:libjvm.so", "GC"},
        {"pthread_create:libc.so.6 _ZN2os13create_threadEv:libjvm.so", "Thread"},
        {"map0:libnio.so _ZN9CodeCache10initializeEv:libjvm.so", ""},
        {"_ZN2os14reserve_memoryEm:libjvm.so call:libagent.so "
         "_ZN9CodeCache10initializeEv:libjvm.so",
         ""},
        {"_ZN9CodeCache10initializeEv:libother.so", ""}};

    FOR_EACH (row, rows) {
        struct nmt_classifier *classifier = classifier_with("");
        g_auto(GStrv) frames = g_strsplit(row->stack, " ", -1);
        union nmt_verdict verdict = {0};

        for (char **frame = frames; *frame; frame++)
            add_frame(classifier, *frame, &verdict);
        assert_string_equal(nmt_classifier_category_name(
                                classifier, nmt_classify_runtime_mapping(classifier, verdict)),
                            row->expected);
        free_classifier(classifier);
    }
}

static void a_runtime_cannot_name_a_row_of_ours(void)
{
    struct nmt_classifier *classifier = classifier_with("");

    assert_int_equal(nmt_classifier_runtime_category(classifier, "Allocator"),
                     NMT_CATEGORY_UNKNOWN_CODE);
    assert_int_equal(nmt_classifier_runtime_category(classifier, "Thread"), NMT_CATEGORY_THREAD);
    free_classifier(classifier);
}

static const char *owner_named(struct nmt_classifier *classifier, const char *module)
{
    struct nmt_frame_facts frame = {.module_name = module};

    return nmt_classifier_category_name(classifier,
                                        nmt_classify_frame(classifier, &frame).owner_category);
}

static void modules_past_the_limit_share_a_row_and_leave_room_for_the_runtime(void)
{
    struct nmt_classifier *classifier = classifier_with("[Late]\nowner = late.so");

    for (int i = 0; i < 4100; i++)
        assert_string_equal(owner_named(classifier, formatted("m%d.so", i)),
                            i < 4000 ? formatted("m%d.so", i) : "Other Modules");
    assert_string_equal(owner_named(classifier, "m7.so"), "m7.so");
    assert_string_equal(owner_named(classifier, "late.so"), "Late");
    assert_string_equal(
        nmt_classifier_category_name(classifier, nmt_classifier_runtime_category(classifier, "GC")),
        "GC");
    free_classifier(classifier);
}

int main(void)
{
    return RUN_TESTS(modules_past_the_limit_share_a_row_and_leave_room_for_the_runtime,
                     the_first_source_that_answers_decides, a_mapping_goes_by_its_kind_and_path,
                     a_reservation_of_the_jvm_goes_by_its_own_frames,
                     a_runtime_cannot_name_a_row_of_ours);
}
