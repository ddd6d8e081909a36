#include <errno.h>
#include <malloc.h>
#include <stdio.h>

#include "base/linkage.h"
#include "cli/commands.h"
#include "cli/messages.h"

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *usage;
    const char *job;
} commands[] = {
    {"explain", nmt_command_explain, "explain PID",
     "Name the cause of a process's memory use, in ten seconds"},
    {"attach", nmt_command_attach, "attach PID", "Trace a running process, then report"},
    {"run", nmt_command_run, "run -- CMD...",
     "Start a command and trace it from its first instruction"},
    {"system", nmt_command_system, "system", "Trace every process, present and future"},
    {"ctl", nmt_command_ctl, "ctl PID WORDS", "Ask a running tracer, in jcmd's words"},
    {"inspect", nmt_command_inspect, "inspect PID",
     "Account for the RSS and heap of a process or core file, with no probes"},
    {"report", nmt_command_report, "report FILE", "Print or convert a snapshot or a recording"},
    {"diff", nmt_command_diff, "diff OLD NEW", "Show the changes between two snapshots"},
    {"check", nmt_command_check, "check FILE", "Hold a snapshot to limits, for CI"},
    {"top", nmt_command_top, "top [PID]", "Watch a process or the system live"},
    {"doctor", nmt_command_doctor, "doctor [PID]", "Say what this kernel and user can do"},
};

static void print_usage(FILE *stream)
{
    fputs("Usage: nmtrace COMMAND [OPTION...]\nNative Memory Tracking for any Linux process.\n\n",
          stream);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(stream, "  %-15s %s\n", commands[i].usage, commands[i].job);
    fputs("\n'nmtrace COMMAND --help' lists a command's options.\n", stream);
    if (nmt_linkage.is_static)
        fputs("'nmtrace --licenses' prints the notices of the libraries in this file.\n", stream);
}

static int print_notices(void)
{
    if (!nmt_linkage.is_static) {
        nmt_say("only the file of 'make static' carries its libraries' notices");
        return NMT_EXIT_FAILED;
    }
    if (fputs(nmt_linkage.notices, stdout) == EOF || fflush(stdout) == EOF) {
        nmt_say("cannot write the notices: %s", g_strerror(errno));
        return NMT_EXIT_FAILED;
    }
    return 0;
}

int main(int argc, char **argv)
{
    /* Jobs allocate on one thread and free on another, which would fragment an arena for each. */
    mallopt(M_ARENA_MAX, 1);
    if (argc < 2) {
        print_usage(stderr);
        return NMT_EXIT_USAGE;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_str_equal(argv[1], commands[i].name)) {
            g_autofree char *title = g_strconcat("nmtrace ", argv[1], NULL);

            argv[1] = title;
            return commands[i].run(argc - 1, argv + 1);
        }
    }
    if (g_strv_contains((const char *const[]){"--help", "-h", "-?", "help", NULL}, argv[1])) {
        print_usage(stdout);
    } else if (g_strv_contains((const char *const[]){"--version", "-V", NULL}, argv[1])) {
        puts("nmtrace " NMT_VERSION);
    } else if (g_strv_contains((const char *const[]){"--licenses", "--licences", NULL}, argv[1])) {
        return print_notices();
    } else {
        nmt_say("'%s' is not a command; 'nmtrace --help' lists them", argv[1]);
        return NMT_EXIT_USAGE;
    }
    return 0;
}
