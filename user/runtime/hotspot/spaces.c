#include "runtime/hotspot/spaces.h"

#include "base/arithmetic.h"
#include "base/spans.h"
#include "runtime/hotspot/code.h"

#define ADDRESS_LIMIT (UINT64_C(1) << 56)
#define MAX_METASPACE_NODES 4096
#define NODE_WORDS 16
#define MAX_MANAGER_WORDS 64
#define CLASS_SPACE_ALIGNMENT (16 * NMT_MIB)
#define MAX_THREADS 100000
#define MAX_STACK_BYTES (4 * NMT_GIB)
#define MAX_CHUNKS 200000
#define ARENA_WORDS 6

const char *const nmt_hotspot_use_names[] = {[NMT_HOTSPOT_HEAP] = "Java Heap",
                                             [NMT_HOTSPOT_CODE] = "Code",
                                             [NMT_HOTSPOT_METASPACE] = "Metaspace",
                                             [NMT_HOTSPOT_CLASS] = "Class",
                                             [NMT_HOTSPOT_SHARED_CLASSES] = "Shared class space",
                                             [NMT_HOTSPOT_GC] = "GC",
                                             [NMT_HOTSPOT_INTERNAL] = "Internal",
                                             [NMT_HOTSPOT_SAFEPOINT] = "Safepoint",
                                             [NMT_HOTSPOT_THREAD] = "Thread"};

struct search {
    struct nmt_hotspot_vm *vm;
    GArray *spaces;
};

/* Keeps the space if all reads since the last one were sound. */
static bool add(const struct search *search, enum nmt_hotspot_use use, uint64_t start, uint64_t end)
{
    struct nmt_hotspot_space space = {start, nmt_page_ceiling(end), use};
    bool sound = !search->vm->failed && start && start % NMT_PAGE_SIZE == 0 && start < end &&
                 end < ADDRESS_LIMIT;

    if (sound)
        g_array_append_val(search->spaces, space);
    search->vm->failed = false;
    return sound;
}

static struct nmt_span memory_region(struct nmt_hotspot_vm *vm, uint64_t owner, const char *field)
{
    uint64_t region = nmt_hotspot_address(vm, owner, field);
    uint64_t start = nmt_hotspot_get(vm, region, "MemRegion::_start");

    return (struct nmt_span){.start = start,
                             .end = start + nmt_hotspot_get(vm, region, "MemRegion::_word_size") *
                                                sizeof(uint64_t)};
}

/* Only some collectors have one, and then it covers the heap. */
static void add_card_table(const struct search *search, struct nmt_span heap)
{
    struct nmt_hotspot_vm *vm = search->vm;
    uint64_t table = nmt_hotspot_get(vm, nmt_hotspot_get(vm, 0, "BarrierSet::_barrier_set"),
                                     "CardTableBarrierSet::_card_table");
    struct nmt_span covered = memory_region(vm, table, "CardTable::_whole_heap");
    uint64_t start = nmt_hotspot_get(vm, table, "CardTable::_byte_map");

    vm->failed |= covered.start != heap.start || covered.end != heap.end;
    add(search, NMT_HOTSPOT_GC, start,
        start + nmt_hotspot_get(vm, table, "CardTable::_byte_map_size"));
}

/* An object points two words into its class's vtable. */
static bool is_vtable(const struct nmt_hotspot_vm *vm, uint64_t pointer, const char *symbol)
{
    uint64_t table = nmt_hotspot_binary_object(vm->binary, symbol);

    return table && pointer == vm->bias + table + 2 * sizeof(uint64_t);
}

static bool is_g1_mapper(const struct nmt_hotspot_vm *vm, uint64_t vtable)
{
    return is_vtable(vm, vtable, "_ZTV35G1RegionsLargerThanCommitSizeMapper") ||
           is_vtable(vm, vtable, "_ZTV36G1RegionsSmallerThanCommitSizeMapper");
}

/*
 * G1's bitmaps and tables, which grow with the heap. Its region manager points to a mapper for
 * each, which its vtable gives away; after that come a listener and the two ends of the range.
 */
static void add_g1_tables(const struct search *search, uint64_t collector, struct nmt_span heap)
{
    struct nmt_hotspot_vm *vm = search->vm;
    uint64_t manager = nmt_hotspot_address(vm, collector, "G1CollectedHeap::_hrm");
    uint64_t words[MAX_MANAGER_WORDS];
    bool is_g1 = is_vtable(vm, nmt_hotspot_word(vm, collector), "_ZTV15G1CollectedHeap") &&
                 nmt_hotspot_read(vm, manager, words, sizeof(words));

    for (size_t i = 0; is_g1 && i < G_N_ELEMENTS(words); i++) {
        uint64_t mapper[4];

        vm->failed = false;
        if (words[i] - heap.start >= heap.end - heap.start &&
            nmt_hotspot_read(vm, words[i], mapper, sizeof(mapper)) && is_g1_mapper(vm, mapper[0]) &&
            mapper[2] != heap.start)
            add(search, NMT_HOTSPOT_GC, mapper[2], mapper[3]);
    }
    vm->failed = false;
}

static void add_heap(const struct search *search)
{
    uint64_t collector = nmt_hotspot_get(search->vm, 0, "Universe::_collectedHeap");
    struct nmt_span heap = memory_region(search->vm, collector, "CollectedHeap::_reserved");

    if (!add(search, NMT_HOTSPOT_HEAP, heap.start, heap.end))
        return;
    add_card_table(search, heap);
    add_g1_tables(search, collector, heap);
}

static void add_code_space(const struct search *search, uint64_t heap, const char *field)
{
    uint64_t space = nmt_hotspot_address(search->vm, heap, field);
    uint64_t start = nmt_hotspot_get(search->vm, space, "VirtualSpace::_low_boundary");

    add(search, NMT_HOTSPOT_CODE, start,
        nmt_hotspot_get(search->vm, space, "VirtualSpace::_high_boundary"));
}

static void add_code(const struct search *search)
{
    uint64_t heaps[NMT_HOTSPOT_MAX_CODE_HEAPS];
    unsigned count = nmt_hotspot_code_heaps(search->vm, heaps);

    search->vm->failed = false;
    for (unsigned i = 0; i < count; i++) {
        add_code_space(search, heaps[i], "CodeHeap::_memory");
        add_code_space(search, heaps[i], "CodeHeap::_segmap");
    }
}

/*
 * vmStructs leaves metaspace out. A node starts with the next node and its ReservedSpace, whose
 * base and size it repeats further on, the size in words. Finding that proves the layout.
 */
static bool add_metaspace_node(const struct search *search, enum nmt_hotspot_use use,
                               const uint64_t words[NODE_WORDS])
{
    for (size_t i = 3; i + 1 < NODE_WORDS; i++)
        if (words[i] == words[1] && words[i + 1] * sizeof(uint64_t) == words[2])
            return add(search, use, words[1], words[1] + words[2]);
    return false;
}

/* The context has a name and then its list; the list has a vtable, a name and its first node. */
static void add_metaspace(const struct search *search, enum nmt_hotspot_use use, const char *symbol)
{
    struct nmt_hotspot_vm *vm = search->vm;
    uint64_t list = nmt_hotspot_word(vm, nmt_hotspot_global(vm, symbol) + sizeof(uint64_t));
    uint64_t words[NODE_WORDS] = {nmt_hotspot_word(vm, list + 2 * sizeof(uint64_t))};

    for (int i = 0; i < MAX_METASPACE_NODES && words[0]; i++)
        if (!nmt_hotspot_read(vm, words[0], words, sizeof(words)) ||
            !add_metaspace_node(search, use, words))
            break;
    vm->failed = false;
}

/* The archive's reservation runs on to the class space, which is reserved with it. */
static void add_shared_classes(const struct search *search)
{
    uint64_t start = nmt_hotspot_get(search->vm, 0, "MetaspaceObj::_shared_metaspace_base");
    uint64_t end = nmt_hotspot_get(search->vm, 0, "MetaspaceObj::_shared_metaspace_top");

    for (guint i = 0; i < search->spaces->len; i++) {
        const struct nmt_hotspot_space *next =
            &g_array_index(search->spaces, struct nmt_hotspot_space, i);

        if (next->use == NMT_HOTSPOT_CLASS && next->start - end <= CLASS_SPACE_ALIGNMENT)
            end = next->start;
    }
    add(search, NMT_HOTSPOT_SHARED_CLASSES, start, end);
}

static void add_small_spaces(const struct search *search)
{
    uint64_t counters = nmt_hotspot_get(search->vm, 0, "PerfMemory::_start");

    add(search, NMT_HOTSPOT_INTERNAL, counters, nmt_hotspot_get(search->vm, 0, "PerfMemory::_end"));
    uint64_t polls = nmt_hotspot_global(search->vm, "_ZN18SafepointMechanism13_polling_pageE");
    add(search, NMT_HOTSPOT_SAFEPOINT, polls, polls + 2 * NMT_PAGE_SIZE);
}

GArray *nmt_hotspot_spaces(struct nmt_hotspot_vm *vm)
{
    struct search search = {vm, g_array_new(FALSE, FALSE, sizeof(struct nmt_hotspot_space))};

    vm->failed = false;
    add_heap(&search);
    add_code(&search);
    add_metaspace(&search, NMT_HOTSPOT_METASPACE,
                  "_ZN9metaspace16MetaspaceContext23_nonclass_space_contextE");
    add_metaspace(&search, NMT_HOTSPOT_CLASS,
                  "_ZN9metaspace16MetaspaceContext20_class_space_contextE");
    add_shared_classes(&search);
    add_small_spaces(&search);
    return search.spaces;
}

/* These fields belong to every Thread, whichever class the table lists them under. */
static void add_stack(struct nmt_hotspot_vm *vm, GArray *stacks, uint64_t thread)
{
    uint64_t top = nmt_hotspot_get(vm, thread, "JavaThread::_stack_base");
    uint64_t size = nmt_hotspot_get(vm, thread, "JavaThread::_stack_size");

    /* A thread that is yet to run has no stack on record. */
    if (!top)
        return;
    vm->failed |= top >= ADDRESS_LIMIT || size > MIN(top, MAX_STACK_BYTES) || top % NMT_PAGE_SIZE;
    if (!vm->failed)
        nmt_spans_add(stacks, nmt_page_floor(top - size), top);
}

static bool add_java_stacks(struct nmt_hotspot_vm *vm, GArray *stacks)
{
    vm->failed = false;
    uint64_t list = nmt_hotspot_get(vm, 0, "ThreadsSMRSupport::_java_thread_list");
    uint64_t count = nmt_hotspot_get(vm, list, "ThreadsList::_length");
    uint64_t threads = nmt_hotspot_get(vm, list, "ThreadsList::_threads");

    for (uint64_t i = 0; i < MIN(count, MAX_THREADS) && !vm->failed; i++)
        add_stack(vm, stacks, nmt_hotspot_word(vm, threads + i * sizeof(uint64_t)));
    return !vm->failed && count && count <= MAX_THREADS;
}

/* The collector's threads and the like. Their link is all that NonJavaThread adds to Thread. */
static bool add_other_stacks(struct nmt_hotspot_vm *vm, GArray *stacks)
{
    vm->failed = false;
    uint64_t link = nmt_hotspot_size_of(vm, "Thread");
    uint64_t thread = nmt_hotspot_global(vm, "_ZN13NonJavaThread9_the_listE");

    vm->failed |= nmt_hotspot_size_of(vm, "NonJavaThread") != link + sizeof(uint64_t);
    for (int i = 0; i < MAX_THREADS && thread && !vm->failed; i++) {
        add_stack(vm, stacks, thread);
        thread = nmt_hotspot_word(vm, thread + link);
    }
    return !vm->failed && !thread;
}

GArray *nmt_hotspot_stacks(struct nmt_hotspot_vm *vm, bool *complete)
{
    GArray *stacks = nmt_spans_new();

    *complete = add_java_stacks(vm, stacks);
    *complete &= add_other_stacks(vm, stacks);
    nmt_spans_seal(stacks);
    return stacks;
}

bool nmt_hotspot_has_started(struct nmt_hotspot_vm *vm)
{
    vm->failed = false;
    return nmt_hotspot_get(vm, 0, "Threads::_number_of_threads") > 1 || vm->failed;
}

/* A chunk starts with the next one and its length. */
static bool chunks_add_up(struct nmt_hotspot_vm *vm, uint64_t first, uint64_t size, GArray *chunks)
{
    uint64_t header[2] = {first};

    vm->failed = false;
    g_array_set_size(chunks, 0);
    while (header[0] && chunks->len < MAX_CHUNKS) {
        struct nmt_hotspot_chunk chunk = {.address = header[0]};

        if (!nmt_hotspot_read(vm, chunk.address, header, sizeof(header)) || !header[1] ||
            header[1] > size)
            return false;
        chunk.length = header[1];
        size -= chunk.length;
        g_array_append_val(chunks, chunk);
    }
    return !header[0] && !size;
}

bool nmt_hotspot_arena(struct nmt_hotspot_vm *vm, uint64_t arena, uint8_t *tag, GArray *chunks)
{
    /* Which words hold its first chunk and its size: in JDK 17, and in JDK 25. */
    static const struct {
        size_t first;
        size_t size;
    } layouts[] = {{1, 5}, {2, 1}};
    uint64_t words[ARENA_WORDS];

    vm->failed = false;
    if (!nmt_hotspot_read(vm, arena, words, sizeof(words)))
        return false;
    *tag = (uint8_t)words[0];
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++)
        if (chunks_add_up(vm, words[layouts[i].first], words[layouts[i].size], chunks))
            return true;
    return false;
}
