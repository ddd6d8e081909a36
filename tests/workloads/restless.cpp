/*
 * Programs that do one risky thing over and over, and exit with 99 if it goes wrong. A line makes
 * them pause and tell how many batches they have done, and another makes them go on.
 */
#include <dlfcn.h>
#include <new>
#include <poll.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "text_copy.h"
#include "ticks.h"

static char **scenario_arguments;

static void repeat(void (*batch)(size_t), char **arguments)
{
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    char line[64];

    scenario_arguments = arguments;
    for (size_t done = 0;; done++) {
        batch(done);
        if (poll(&input, 1, 0) <= 0)
            continue;
        if (read(STDIN_FILENO, line, 1) != 1)
            return;
        snprintf(line, sizeof(line), "paused %zu", done + 1);
        checkpoint(line);
    }
}

static void checked_allocations()
{
    for (size_t size = 8; size < 512; size += 8) {
        auto *block = (unsigned char *)keep(calloc(1, size));

        block[0] = 7;
        block = (unsigned char *)keep(realloc(block, 3 * size));
        require(block[0] == 7 && block[size - 1] == 0, "contents");
        free(block);
    }
}

/* The stack comes and goes, so that tracers meet it both when they attach and afterwards. */
static void signal_batch(size_t)
{
    char above[SIGNAL_STACK_BYTES];

    warm_cache();
    use_signal_stack((long)(seconds_now() * 5) % 3 == 0 ? above : nullptr);
    allocate_for_ticks(10);
    use_signal_stack(nullptr);
}

SCENARIO(signal_stacks)
{
    handle_on_signal_stack(SIGALRM, allocating_handler);
    repeat(signal_batch, arguments);
}

static ucontext_t scheduler;
static ucontext_t contexts[4];
static size_t running;

static void yield()
{
    swapcontext(&contexts[running], &scheduler);
}

/* The handler runs inside operator new, so stacks are switched in the middle of that call. */
static void yield_and_throw()
{
    yield();
    throw std::bad_alloc();
}

static void fail_to_allocate()
{
    static volatile size_t too_much = SIZE_MAX / 4;

    try {
        keep(operator new(too_much));
        require(false, "it did not throw");
    } catch (const std::bad_alloc &) {
        checked_allocations();
    }
}

static void coroutine()
{
    for (;;)
        fail_to_allocate();
}

SCENARIO(coroutines)
{
    static char stacks[COUNT_OF(contexts)][256 * KIB];

    std::set_new_handler(yield_and_throw);
    for (size_t i = 0; i < COUNT_OF(contexts); i++) {
        getcontext(&contexts[i]);
        contexts[i].uc_stack = {stacks[i], 0, sizeof(stacks[i])};
        makecontext(&contexts[i], coroutine, 0);
    }
    repeat(
        [](size_t done) {
            running = done % COUNT_OF(contexts);
            swapcontext(&scheduler, &contexts[running]);
        },
        arguments);
}

SCENARIO(exceptions)
{
    repeat([](size_t) { fail_to_allocate(); }, arguments);
}

static void fork_batch(size_t)
{
    int status;

    if (fork() == 0) {
        checked_allocations();
        _exit(0);
    }
    require(waitpid(-1, &status, WUNTRACED) > 0 && status == 0, "the child stopped or died");
    usleep(10000);
}

SCENARIO(forks)
{
    repeat(fork_batch, arguments);
}

static void library_batch(size_t)
{
    void *library = dlopen(scenario_arguments[0], RTLD_NOW);

    require(library != nullptr, "dlopen");
    void *block = ((void *(*)(size_t))dlsym(library, "mi_malloc"))(100);
    ((void (*)(void *))dlsym(library, "mi_free"))(memset(block, 1, 100));
    checked_allocations();
    dlclose(library);
    usleep(5000);
}

/* The argument is mimalloc's library. */
SCENARIO(libraries)
{
    repeat(library_batch, arguments);
}

static void copy_batch(size_t done)
{
    struct text text = text_of_malloc();
    int file = open(text.path, O_RDONLY);

    replacements[done % COUNT_OF(replacements)](text);
    checked_allocations();
    map_or_die(text.start, text.size, CODE, MAP_PRIVATE | MAP_FIXED, file, text.offset);
    close(file);
    checked_allocations();
}

/* malloc must be in a library of its own. */
SCENARIO(copied_text)
{
    repeat(copy_batch, arguments);
}

MAIN(ENTRY(signal_stacks), ENTRY(coroutines), ENTRY(exceptions), ENTRY(forks), ENTRY(libraries),
     ENTRY(copied_text))
