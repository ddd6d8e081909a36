/* Programs whose signals and system calls meet the kernel's handling of probes. */
#include <errno.h>
#include <linux/seccomp.h>
#include <setjmp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "ticks.h"

SITE void mapping_handler(__attribute__((unused)) int signal)
{
    keep(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    ticks++;
}

static void install_handler(const char *kind)
{
    handle_on_signal_stack(SIGALRM,
                           strcmp(kind, "mmap") == 0 ? mapping_handler : allocating_handler);
}

static void tick_and_tell(void)
{
    char line[64];

    checkpoint("installed");
    size_t pairs = allocate_for_ticks(200);
    snprintf(line, sizeof(line), "counts %d %zu", ticks, pairs);
    checkpoint(line);
}

/* The argument is what the handler calls: malloc or mmap. */
SCENARIO(high_stack)
{
    char above[SIGNAL_STACK_BYTES];

    warm_cache();
    install_handler(arguments[0]);
    use_signal_stack(above);
    tick_and_tell();
    use_signal_stack(NULL);
}

SCENARIO(low_stack)
{
    static char below[SIGNAL_STACK_BYTES];

    warm_cache();
    install_handler(arguments[0]);
    use_signal_stack(below);
    tick_and_tell();
}

SCENARIO(same_stack)
{
    warm_cache();
    install_handler(arguments[0]);
    tick_and_tell();
}

static pthread_barrier_t in_step;

static void mask_timer(int how)
{
    sigset_t timer;

    sigemptyset(&timer);
    sigaddset(&timer, SIGALRM);
    pthread_sigmask(how, &timer, NULL);
}

static void *tick_in_worker(void *stack)
{
    warm_cache();
    use_signal_stack(stack);
    mask_timer(SIG_UNBLOCK);
    pthread_barrier_wait(&in_step);
    pthread_barrier_wait(&in_step);
    tick_and_tell();
    return NULL;
}

/* One thread has the stack, and another installs the handler afterwards. */
SCENARIO(worker_stack)
{
    char above[SIGNAL_STACK_BYTES];
    pthread_t worker;

    mask_timer(SIG_BLOCK);
    pthread_barrier_init(&in_step, NULL, 2);
    pthread_create(&worker, NULL, tick_in_worker, above);
    pthread_barrier_wait(&in_step);
    install_handler(arguments[0]);
    pthread_barrier_wait(&in_step);
    pthread_join(worker, NULL);
}

SCENARIO(child_stack)
{
    int status;

    if (fork() == 0) {
        high_stack(arguments);
        _exit(0);
    }
    require(wait(&status) > 0 && status == 0, "the child died");
}

static sigjmp_buf recovery;

static void recover(__attribute__((unused)) int signal)
{
    siglongjmp(recovery, 1);
}

/* As every Rust program has. */
SCENARIO(crash_handler)
{
    char above[SIGNAL_STACK_BYTES];

    handle_on_signal_stack(SIGSEGV, recover);
    use_signal_stack(above);
    interrupted_pair();
    use_signal_stack(NULL);
}

SITE void pair_with_stack_left(const char *limit, size_t bytes)
{
    keep(__builtin_alloca((size_t)((char *)__builtin_frame_address(0) - limit) - bytes));
    interrupted_pair();
}

/* The stack runs out at each instruction of malloc's prologue in turn, the probed one too. */
SCENARIO(stack_overflow)
{
    static char below[SIGNAL_STACK_BYTES];
    char *limit = (char *)(((size_t)__builtin_frame_address(0) - 4 * PAGE) / PAGE * PAGE);
    static volatile int overflows;

    warm_cache();
    handle_on_signal_stack(SIGSEGV, recover);
    use_signal_stack(below);
    require(mprotect(limit - PAGE, PAGE, PROT_NONE) == 0, "mprotect");
    for (volatile size_t left = 256; left > 0; left -= 8) {
        if (sigsetjmp(recovery, 1) == 0)
            pair_with_stack_left(limit, left);
        else
            overflows++;
    }
    mprotect(limit - PAGE, PAGE, PROT_READ | PROT_WRITE);
    require(overflows > 0, "no overflow");
}

static void count_tick(__attribute__((unused)) int signal)
{
    ticks++;
}

/* Its own breakpoints reach its handler, ours do not, and blocking SIGTRAP changes nothing. */
SCENARIO(own_breakpoints)
{
    sigset_t all;

    signal(SIGTRAP, count_tick);
    for (int i = 0; i < 100; i++) {
        interrupted_pair();
        __asm__ volatile("int3");
    }
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    interrupted_pair();
    require(ticks == 100, "traps");
}

/* Any system call outside the emulator's own code is SIGSYS, as in Wine. */
SCENARIO(dispatch)
{
    static volatile char selector;

    warm_cache();
    require(prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0, 0, &selector) == 0, "prctl");
    selector = SYSCALL_DISPATCH_FILTER_BLOCK;
    for (int i = 0; i < 101; i++)
        interrupted_pair();
    selector = SYSCALL_DISPATCH_FILTER_ALLOW;
}

SCENARIO(strict_seccomp)
{
    warm_cache();
    require(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0, "seccomp");
    for (int i = 0; i < 101; i++)
        interrupted_pair();
    syscall(SYS_exit, 0);
}

/* The kernel has to map a page of code for its probes, which the program itself no longer may. */
SCENARIO(confined)
{
    enum {
        SET_MDWE = 65,
        REFUSE_EXEC_GAIN = 1
    };

    warm_cache();
    require(setrlimit(RLIMIT_AS, &(struct rlimit){PAGE, PAGE}) == 0, "setrlimit");
    require(prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0) == 0 || errno == EINVAL, "prctl");
    checkpoint("confined");
    for (int i = 0; i < 100; i++)
        interrupted_pair();
}

MAIN(ENTRY(confined), ENTRY(high_stack), ENTRY(low_stack), ENTRY(same_stack), ENTRY(worker_stack),
     ENTRY(child_stack), ENTRY(crash_handler), ENTRY(stack_overflow), ENTRY(own_breakpoints),
     ENTRY(dispatch), ENTRY(strict_seccomp))
