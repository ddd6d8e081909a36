/* Reading a real Go program that has stopped, through a reader that may lie. */
#include "runtime/go/look.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/process.h"
#include "runtime/go/sites.h"
#include "source/procfs/reading.h"
#include "unit.h"

#define PROGRAM BUILD_DIRECTORY "/workloads/leaky-go"
#define LEAKED_OBJECTS 256

static struct {
    GPid pid;
    int memory;
    struct nmt_image *image;
    struct nmt_reading *reading;
    uint64_t lie_period;           /* in bytes read; 0 for the truth */
    uint32_t collections_per_look; /* that seem to end while it is read */
    uint32_t collections_added;
} child;

static bool read_child(G_GNUC_UNUSED void *data, uint64_t address, void *buffer, size_t size)
{
    if (pread(child.memory, buffer, size, (off_t)address) != (ssize_t)size)
        return false;
    if (address == nmt_go_binary_of(child.image)->globals.spans - sizeof(uint64_t))
        *(uint32_t *)buffer += 2 * (child.collections_added += child.collections_per_look);
    for (uint64_t at = child.lie_period ? random_below(child.lie_period) & ~7 : size;
         at + 8 <= size; at += 8 + (random_below(child.lie_period) & ~7)) {
        if (random_below(2))
            memcpy((char *)buffer + at, &(uint64_t){random_extreme()}, sizeof(uint64_t));
        else
            mutate_bytes((uint8_t *)buffer + at, sizeof(uint64_t));
    }
    return true;
}

static void start_child(void)
{
    char *arguments[] = {PROGRAM, "1", "garbage", NULL};
    char said[sizeof("ready\n")];
    int input;
    int output;

    assert_true(g_spawn_async_with_pipes(NULL, arguments, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL,
                                         NULL, &child.pid, &input, &output, NULL, NULL));
    assert_true(read(output, said, sizeof(said)) > 0 && write(input, "\n", 1) == 1 &&
                read(output, said, sizeof(said)) > 0);
    kill(child.pid, SIGSTOP);
    waitpid(child.pid, NULL, WUNTRACED);
    close(input);
    close(output);
    struct nmt_proc *proc = nmt_proc_open(child.pid, NULL);
    child.reading = nmt_reading_take(proc, 0, NULL);
    child.memory = openat(proc->directory, "mem", O_RDONLY | O_CLOEXEC);
    child.image = nmt_image_open(open(PROGRAM, O_RDONLY | O_CLOEXEC), PROGRAM, -1, NULL);
    nmt_proc_unref(proc);
}

static struct nmt_go_look *look_at_child(uint64_t lie_period, uint32_t collections)
{
    if (!child.pid)
        start_child();
    struct nmt_go_look *look = nmt_go_look_new(child.image, 0, true);

    child.lie_period = lie_period;
    child.collections_per_look = collections;
    child.collections_added = 0;
    nmt_go_look_read(look, &(struct nmt_target_memory){read_child, NULL, child.reading->vmas,
                                                       child.reading->resident, NULL});
    return look;
}

static void marks_find_what_the_program_keeps(void)
{
    struct nmt_go_look *look = look_at_child(0, 0);
    unsigned class = 1;

    while (look->classes[class].size != 4096)
        class ++;
    /* Its input has a buffer of that size too. */
    assert_in_range(look->reached.counts[class], LEAKED_OBJECTS, LEAKED_OBJECTS + 3);
    assert_false(look->heap->is_torn);
    assert_int_equal(look->profile->rate, 0);
    look->study.free(&look->study);
}

static void a_collection_in_mid_read_gives_no_live_objects(void)
{
    struct nmt_go_look *look = look_at_child(0, 1);

    assert_null(look->heap->survivors);
    assert_null(look->marks);
    assert_true(look->allocated.bytes[0] == 0 && look->heap->spans->len);
    look->study.free(&look->study);
}

static void lies_are_survived(void)
{
    struct nmt_context context;
    unsigned accepted = 0;

    nmt_context_init(&context, &NMT_DEFAULT_TRACE_OPTIONS, 0);
    struct nmt_process *process = nmt_process_new(&context, 1, NULL, 0);
    struct nmt_go_stacks *stacks = nmt_go_stacks_new(process);
    struct nmt_go_history *history = nmt_go_history_new();
    g_autoptr(GStringChunk) texts = g_string_chunk_new(256);
    FOR_ROUNDS (300) {
        struct nmt_go_look *look = look_at_child(UINT64_C(64) << random_below(12), 0);
        g_autoptr(GArray) sites = g_array_new(FALSE, FALSE, sizeof(struct nmt_runtime_site));

        for (guint i = 1; look->heap && i < look->heap->spans->len; i++)
            assert_true(g_array_index(look->heap->spans, struct nmt_go_span, i - 1).end <=
                        g_array_index(look->heap->spans, struct nmt_go_span, i).start);
        accepted += look->heap != NULL;
        nmt_go_history_add(history, look);
        nmt_go_sites_list(history, stacks, (struct nmt_go_rows){1, 2}, texts, sites);
        look->study.free(&look->study);
    }
    assert_in_range(accepted, 1, UINT32_MAX);
    nmt_go_history_free(history);
    nmt_go_stacks_free(stacks);
    nmt_process_free(process);
    nmt_context_clear(&context);
}

int main(void)
{
    int failures = RUN_TESTS(marks_find_what_the_program_keeps,
                             a_collection_in_mid_read_gives_no_live_objects, lies_are_survived);

    if (child.pid)
        kill(child.pid, SIGKILL);
    nmt_reading_free(child.reading);
    nmt_image_unref(child.image);
    return failures;
}
