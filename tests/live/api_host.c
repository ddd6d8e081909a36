/*
 * Usage: api_host PID | api_host COMM COMMAND... Uses libnmtrace in a program that ignores SIGCHLD,
 * as servers do. It starts the command as its own child. After a line of input it attaches, after
 * another it queries, and it prints each result.
 */
#include <nmtrace/nmtrace.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void await_line(void)
{
    for (int next = 0; next != '\n' && next != EOF;)
        next = getchar();
}

int main(int argc, char **argv)
{
    NMTRACE_INIT(nmtrace_options, options);
    NMTRACE_INIT(nmtrace_view, view);
    struct nmtrace_tracer *tracer = NULL;
    struct nmtrace_error error = {""};
    pid_t pid = argc > 2 ? fork() : (pid_t)strtol(argv[1], NULL, 10);

    if (pid == 0)
        return execv(argv[2], argv + 2);
    signal(SIGCHLD, SIG_IGN);
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("ready");
    await_line();
    options.level = NMTRACE_LEVEL_DETAIL;
    options.comms = argc > 2 ? argv[1] : NULL;
    int result = argc > 2 ? nmtrace_attach_system(&options, &tracer, &error)
                          : nmtrace_attach(pid, &options, &tracer, &error);
    printf("%d %s\n", result, error.message);
    await_line();
    printf("%d\n", tracer ? nmtrace_query(tracer, pid, NMTRACE_ALL, &view) : result);
    nmtrace_view_release(&view);
    nmtrace_tracer_free(tracer);
    return argc > 2 ? kill(pid, SIGKILL) : 0;
}
