/* Threads, forks, execs and libraries that come and go. */
#include <dlfcn.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "workload.h"

SITE void *parent_block(void)
{
    return keep(malloc(100));
}

SCENARIO(after_exec)
{
    keep(malloc(300));
}

static void exec_self(void)
{
    execl("/proc/self/exe", "life", "after_exec", NULL);
    require(0, "exec");
}

SCENARIO(fork_and_exec)
{
    void *block = parent_block();

    if (fork() == 0) {
        checkpoint("forked");
        free(block);
        exec_self();
    }
    wait(NULL);
}

SITE void child_block(void)
{
    keep(malloc(50));
}

SCENARIO(fork_only)
{
    void *first = parent_block();

    parent_block();
    if (fork() == 0) {
        checkpoint("forked");
        free(first);
        child_block();
        _exit(0);
    }
    wait(NULL);
}

SCENARIO(vfork_and_exec)
{
    parent_block();
    if (vfork() == 0) {
        execl("/proc/self/exe", "life", "after_exec", NULL);
        _exit(1);
    }
    wait(NULL);
    parent_block();
}

SCENARIO(exec_in_place)
{
    parent_block();
    exec_self();
}

static void *exec_from_here(void *unused)
{
    exec_self();
    return unused;
}

SCENARIO(exec_from_thread)
{
    run_threads(1, exec_from_here, NULL);
}

SITE void *outlive(void *first_thread)
{
    pthread_join(*(pthread_t *)first_thread, NULL);
    checkpoint("alone");
    for (int i = 0; i < 1000; i++)
        keep(malloc(24));
    checkpoint("done");
    exit(0);
}

SCENARIO(first_thread_exits)
{
    static pthread_t first_thread;
    pthread_t other;

    first_thread = pthread_self();
    pthread_create(&other, NULL, outlive, &first_thread);
    pthread_exit(NULL);
}

SITE void *brief(void *unused)
{
    keep(malloc(40));
    return unused;
}

/* COUNT, in fives. */
SCENARIO(brief_threads)
{
    for (size_t i = 0; i < number(arguments[0]); i += 5)
        run_threads(5, brief, NULL);
}

/* Loads each library in turn, probably at the same address, and has it keep a block. */
SCENARIO(plugins)
{
    for (; *arguments; arguments++) {
        void *library = dlopen(*arguments, RTLD_NOW);

        require(library != NULL, "dlopen");
        for (int i = 0; i < 100; i++) {
            ((void (*)(void))dlsym(library, "plugin_run"))();
            usleep(100);
        }
        dlclose(library);
    }
}

SCENARIO(late_allocator)
{
    void *library = dlopen(arguments[0], RTLD_NOW);

    require(library != NULL, "dlopen");
    void *(*allocate)(size_t) = dlsym(library, arguments[1]);
    checkpoint("loaded");
    for (int i = 0; i < 100; i++)
        keep(allocate(1000));
}

SCENARIO(rename_self)
{
    prctl(PR_SET_NAME, arguments[0]);
    parent_block();
    keep(NULL);
}

MAIN(ENTRY(after_exec), ENTRY(fork_and_exec), ENTRY(fork_only), ENTRY(vfork_and_exec),
     ENTRY(exec_in_place), ENTRY(exec_from_thread), ENTRY(first_thread_exits), ENTRY(brief_threads),
     ENTRY(plugins), ENTRY(late_allocator), ENTRY(rename_self))
