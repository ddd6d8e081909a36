/* The readers of HotSpot, on a real JVM from JAVA_HOME, with and without corruption. */
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/spans.h"
#include "proc/maps.h"
#include "runtime/hotspot/java_frames.h"
#include "runtime/hotspot/methods.h"
#include "runtime/hotspot/spaces.h"
#include "unit.h"

#define HEAP_BYTES (96 * NMT_MIB)
#define CODE_BYTES (3 * NMT_MIB)
#define CODE_STEP 509
#define FRAME_WORDS 16

static struct {
    GPid pid;
    int input;
    struct nmt_image *image;
    uint64_t bias;
} jvm;

/* One read in this many, of this descriptor, is corrupted. */
static int corrupted_fd = -1;
static uint64_t corruption_period;

ssize_t pread(int fd, void *buffer, size_t size, off_t offset) // NOLINT: glibc's names are reserved
{
    ssize_t count = syscall(SYS_pread64, fd, buffer, size, offset);

    if (fd == corrupted_fd && count > 0 && !random_below(corruption_period))
        mutate_bytes(buffer, (size_t)count);
    return count;
}

static const char *in_jdk(const char *path)
{
    const char *home = g_getenv("JAVA_HOME");

    return formatted("%s/%s", home ? home : "/usr/lib/jvm/default-java", path);
}

/* Compiling its own source leaves it with a full code cache. */
static void start_jvm(void)
{
    const char *command[] = {in_jdk("bin/java"),
                             "-Xmx96m",
                             "-XX:+UseSerialGC",
                             "-XX:-UsePerfData",
                             "-XX:-SegmentedCodeCache",
                             "tests/workloads/Offheap.java",
                             NULL};
    NMT_AUTOCLOSE int output = -1;
    char first;

    if (!g_file_test(command[0], G_FILE_TEST_EXISTS))
        skip();
    if (jvm.pid)
        return;
    assert_true(g_spawn_async_with_pipes(NULL, (char **)command, NULL,
                                         G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL,
                                         NULL, NULL, &jvm.pid, &jvm.input, &output, NULL, NULL));
    assert_int_equal(read(output, &first, 1), 1);

    NMT_AUTOCLOSE int view = open(formatted("/proc/%d", jvm.pid), O_PATH);
    g_autoptr(GArray) vmas = nmt_maps_read(view, "maps", NULL);
    for (guint i = 0; i < vmas->len && !jvm.image; i++) {
        const struct nmt_vma *vma = &g_array_index(vmas, struct nmt_vma, i);

        if (vma->path && g_str_has_suffix(vma->path, "/libjvm.so")) {
            jvm.image = nmt_image_open(open(vma->path, O_RDONLY), vma->path, -1, NULL);
            jvm.bias = vma->start;
        }
    }
    assert_non_null(jvm.image);
}

static struct nmt_hotspot_vm *open_vm(void)
{
    start_jvm();
    return nmt_hotspot_vm_new(jvm.image, jvm.bias,
                              open(formatted("/proc/%d/mem", jvm.pid), O_RDONLY));
}

static struct nmt_hotspot_vm *load_vm(void)
{
    struct nmt_hotspot_vm *vm = open_vm();

    assert_true(nmt_hotspot_vm_load(vm));
    return vm;
}

static void the_file_gives_tags_and_their_places(void)
{
    struct nmt_hotspot_vm *vm = open_vm();
    const struct nmt_hotspot_binary *binary = vm->binary;
    unsigned checked = 0;

    assert_int_equal(nmt_hotspot_recognise(jvm.image), NMT_JVM_HOTSPOT);
    assert_true(nmt_hotspot_binary_has_tags(binary) && binary->reports_frees);
    assert_string_equal(binary->tag_names->pdata[0], "Java Heap");
    assert_string_equal(binary->tag_names->pdata[binary->tag_names->len - 1], "Unknown");
    for (guint i = 0; i < binary->hooks->len; i++) {
        const struct nmt_entry_point *hook =
            &g_array_index(binary->hooks, struct nmt_entry_point, i);

        assert_lacks(hook->symbol->name, ".");
        if (hook->meaning.action == NMT_PROBE_TAG_BLOCK) {
            assert_int_equal(hook->meaning.tag_argument,
                             strstr(hook->symbol->name, "realloc") ? 3 : 2);
            checked++;
        }
    }
    assert_int_equal(checked, 6);
    nmt_hotspot_vm_unref(vm);
}

static struct nmt_hotspot_space first_space(const GArray *spaces, enum nmt_hotspot_use use)
{
    for (guint i = 0; i < spaces->len; i++)
        if (g_array_index(spaces, struct nmt_hotspot_space, i).use == use)
            return g_array_index(spaces, struct nmt_hotspot_space, i);
    return (struct nmt_hotspot_space){0};
}

static void spaces_are_as_the_flags_say(void)
{
    struct nmt_hotspot_vm *vm = load_vm();
    g_autoptr(GArray) spaces = nmt_hotspot_spaces(vm);
    struct nmt_hotspot_space heap = first_space(spaces, NMT_HOTSPOT_HEAP);
    struct nmt_hotspot_space classes = first_space(spaces, NMT_HOTSPOT_CLASS);
    bool complete;
    g_autoptr(GArray) stacks = nmt_hotspot_stacks(vm, &complete);

    assert_int_equal(heap.end - heap.start, HEAP_BYTES);
    assert_int_equal(classes.end - classes.start, NMT_GIB);
    assert_int_equal(first_space(spaces, NMT_HOTSPOT_SHARED_CLASSES).end, classes.start);
    assert_int_equal(first_space(spaces, NMT_HOTSPOT_INTERNAL).start, 0);
    assert_true(complete && nmt_spans_measure(stacks, 0, UINT64_MAX) >= 10 * NMT_MIB);
    nmt_hotspot_vm_unref(vm);
}

static struct nmt_traced_process kernel_state(void *state, G_GNUC_UNUSED pid_t pid)
{
    return *(const struct nmt_traced_process *)state;
}

struct reader {
    struct nmt_traced_process state;
    struct nmt_memo *memo;
    struct nmt_frames *frames;
    struct nmt_java_frames *java;
    struct nmt_stepper *stepper;
    struct nmt_span code;
    struct nmt_step step;
};

static void begin_reading(struct reader *reader, struct nmt_hotspot_vm *vm)
{
    *reader = (struct reader){.frames = nmt_frames_new(false)};
    reader->memo = nmt_memo_new(
        (struct nmt_memo_store){.data = &reader->state, .process_state = kernel_state}, 1);
    reader->java = nmt_java_frames_new(reader->frames, vm, "[java]", reader->memo, 0);
    reader->stepper = nmt_java_frames_stepper(reader->java);
    vm->failed = false;
    reader->code.start = nmt_hotspot_get(vm, 0, "CodeCache::_low_bound");
    reader->code.end = reader->code.start + CODE_BYTES;
    nmt_java_frames_probed(reader->java, 50);
    reader->stepper->begin(reader->stepper, 100);
}

/* NULL if it is too late to tell. The stack has only the slots of one interpreted frame. */
static const struct nmt_step *step_with(struct reader *reader, uint64_t ip, uint64_t method,
                                        uint64_t bytecode)
{
    static struct nmt_unwinder unwinder;
    struct {
        struct nmt_stack_copy copy;
        uint64_t words[FRAME_WORDS];
    } stack = {.copy = {.base = NMT_PAGE_SIZE, .length = sizeof(stack.words)}};

    stack.words[FRAME_WORDS + NMT_HOTSPOT_METHOD_OFFSET / 8] = method;
    stack.words[FRAME_WORDS + NMT_HOTSPOT_BYTECODE_OFFSET / 8] = bytecode;
    stack.copy.registers[NMT_REG_SP] = stack.copy.base;
    stack.copy.registers[NMT_REG_BP] = stack.copy.base + sizeof(stack.words);
    g_autoptr(GArray) no_code = nmt_code_map_new();
    nmt_unwinder_start(&unwinder, reader->frames, NULL, no_code, &stack.copy, true);
    reader->step = (struct nmt_step){0};
    return reader->stepper->step(reader->stepper, &unwinder, ip, true, &reader->step) ||
                   unwinder.end != NMT_END_LOST
               ? &reader->step
               : NULL;
}

static const struct nmt_step *step_at(struct reader *reader, uint64_t ip)
{
    return step_with(reader, ip, 0, 0);
}

static void end_reading(struct reader *reader)
{
    reader->stepper->free(reader->stepper);
    nmt_memo_free(reader->memo);
    nmt_frames_free(reader->frames);
}

static uint64_t find_code(struct reader *reader, struct nmt_hotspot_vm *vm,
                          enum nmt_hotspot_code_kind kind)
{
    for (uint64_t ip = reader->code.start; ip < reader->code.end; ip += CODE_STEP) {
        struct nmt_hotspot_code code;

        nmt_hotspot_code_at(vm, ip, true, &code);
        if (code.kind == kind && (kind != NMT_HOTSPOT_COMPILED || step_at(reader, ip)->count))
            return ip;
    }
    return 0;
}

static void what_is_read_after_a_free_is_not_believed(void)
{
    struct nmt_hotspot_vm *vm = load_vm();
    struct nmt_hotspot_code code;
    struct reader reader;

    begin_reading(&reader, vm);
    uint64_t ip = find_code(&reader, vm, NMT_HOTSPOT_COMPILED);
    assert_int_not_equal(ip, 0);
    const struct nmt_frame *frame = step_at(&reader, ip)->frames[0];
    assert_true(g_regex_match_simple("^(java|jdk|sun|com)\\.[\\w.$+]+\\.[\\w$<>]+$",
                                     frame->managed->function, 0, 0));

    /* Before the probes were live, anything may have been freed unseen. */
    reader.stepper->begin(reader.stepper, 40);
    assert_null(step_at(&reader, ip));
    reader.stepper->begin(reader.stepper, 100);

    /* The free is still to come in the ring: what was read before it holds, until it is handled. */
    reader.state.code_freed_at = 200;
    assert_ptr_equal(step_at(&reader, ip)->frames[0], frame);
    nmt_hotspot_code_at(vm, ip, true, &code);
    nmt_java_frames_forget(reader.java, code.blob);
    assert_null(step_at(&reader, ip));
    reader.stepper->begin(reader.stepper, 300);
    assert_ptr_equal(step_at(&reader, ip)->frames[0], frame);

    reader.state = (struct nmt_traced_process){.lost_events = 1, .methods_freed_at = 500};
    reader.stepper->begin(reader.stepper, 400);
    assert_null(step_at(&reader, ip));
    assert_null(step_with(&reader, find_code(&reader, vm, NMT_HOTSPOT_INTERPRETER),
                          code.scopes[0].method, frame->address));

    /* Without probes only a recent event is named. */
    nmt_java_frames_probed(reader.java, 0);
    reader.stepper->begin(reader.stepper, nmt_clock_now() - 10 * NMT_SECOND);
    assert_null(step_at(&reader, ip));
    assert_false(reader.stepper->may_be_remembered(reader.stepper));
    end_reading(&reader);
    nmt_hotspot_vm_unref(vm);
}

static void an_interpreted_frame_must_point_into_its_method(void)
{
    struct nmt_hotspot_vm *vm = load_vm();
    struct nmt_managed_position position = {0};
    struct nmt_hotspot_code code;
    struct reader reader;

    begin_reading(&reader, vm);
    nmt_hotspot_code_at(vm, find_code(&reader, vm, NMT_HOTSPOT_COMPILED), false, &code);
    uint64_t method = code.scopes[0].method;
    assert_true(nmt_hotspot_position_at(vm, method, 0, &position));
    assert_int_equal(step_with(&reader, find_code(&reader, vm, NMT_HOTSPOT_INTERPRETER), method,
                               position.address)
                         ->count,
                     1);
    assert_int_equal(step_with(&reader, find_code(&reader, vm, NMT_HOTSPOT_INTERPRETER), method,
                               position.address - 1)
                         ->count,
                     0);
    assert_int_equal(step_with(&reader, find_code(&reader, vm, NMT_HOTSPOT_INTERPRETER), method + 8,
                               position.address)
                         ->count,
                     0);
    assert_int_equal(
        step_with(&reader, find_code(&reader, vm, NMT_HOTSPOT_INTERPRETER), 0, 0)->count, 0);
    nmt_managed_position_clear(&position);
    end_reading(&reader);
    nmt_hotspot_vm_unref(vm);
}

static void read_everything(struct nmt_hotspot_vm *vm)
{
    g_autoptr(GArray) spaces = nmt_hotspot_spaces(vm);
    g_autoptr(GArray) chunks = g_array_new(FALSE, FALSE, sizeof(struct nmt_hotspot_chunk));
    struct reader reader;
    bool complete;
    uint8_t tag;

    g_array_unref(nmt_hotspot_stacks(vm, &complete));
    for (guint i = 0; i < spaces->len; i++) {
        const struct nmt_hotspot_space *space = &g_array_index(spaces, struct nmt_hotspot_space, i);

        assert_true(space->start < space->end && (space->start | space->end) % NMT_PAGE_SIZE == 0);
    }
    begin_reading(&reader, vm);
    for (int i = 0; i < 200; i++) {
        uint64_t ip = reader.code.start + random_below(CODE_BYTES);
        const struct nmt_step *step = step_at(&reader, ip);

        for (unsigned depth = 0; depth < step->count; depth++)
            assert_true(*step->frames[depth]->managed->function);
        nmt_hotspot_arena(vm, ip, &tag, chunks);
    }
    end_reading(&reader);
}

static void corrupt_memory_is_survived(void)
{
    struct nmt_hotspot_vm *sound = load_vm();

    FOR_ROUNDS (60) {
        bool tables_too = !random_below(6);
        struct nmt_hotspot_vm *vm = tables_too ? open_vm() : nmt_hotspot_vm_ref(sound);

        corrupted_fd = vm->memory;
        corruption_period = 4 + random_below(200);
        if (nmt_hotspot_vm_load(vm))
            read_everything(vm);
        corrupted_fd = -1;
        nmt_hotspot_vm_unref(vm);
    }
    nmt_hotspot_vm_unref(sound);
}

/* Each byte from 192 up says that another follows, whose unit is 64 times as large. */
static void integers_decode_in_both_forms(void)
{
    FOR_ROUNDS (2000) {
        unsigned version = random_below(2) ? 17 : 25;
        uint32_t excluded = version == 25;
        uint32_t value = (uint32_t)random_extreme() >> random_below(32);
        uint32_t rest = value;
        uint8_t bytes[5];
        size_t count = 0;

        for (; count < 4 && rest >= 192 - excluded; rest >>= 6) {
            rest -= 192 - excluded;
            bytes[count++] = (uint8_t)(192 + rest % 64);
        }
        bytes[count++] = (uint8_t)(rest + excluded);

        struct nmt_hotspot_stream whole = {bytes, bytes + count, version, false};
        struct nmt_hotspot_stream cut = {bytes, bytes + count - 1, version, false};
        assert_int_equal(nmt_hotspot_stream_int(&whole), value);
        nmt_hotspot_stream_int(&cut);
        assert_true(whole.next == whole.end && !whole.overrun && cut.overrun);
    }
}

int main(void)
{
    int failures =
        RUN_TESTS(integers_decode_in_both_forms, the_file_gives_tags_and_their_places,
                  spaces_are_as_the_flags_say, what_is_read_after_a_free_is_not_believed,
                  an_interpreted_frame_must_point_into_its_method, corrupt_memory_is_survived);

    nmt_image_unref(jvm.image);
    if (jvm.pid && kill(jvm.pid, SIGKILL) == 0)
        waitpid(jvm.pid, NULL, 0);
    return failures;
}
