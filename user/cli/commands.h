/* Each command takes its own arguments, with argv[0] naming it, and returns the exit status. */
#pragma once

#define NMT_VERSION "0.1.0"

enum {
    NMT_EXIT_FAILED = 1,
    NMT_EXIT_USAGE = 2,
    NMT_EXIT_PAST_LIMIT = 3
};

int nmt_command_explain(int argc, char **argv);
int nmt_command_attach(int argc, char **argv);
int nmt_command_run(int argc, char **argv);
int nmt_command_system(int argc, char **argv);
int nmt_command_ctl(int argc, char **argv);
int nmt_command_inspect(int argc, char **argv);
int nmt_command_report(int argc, char **argv);
int nmt_command_diff(int argc, char **argv);
int nmt_command_check(int argc, char **argv);
int nmt_command_top(int argc, char **argv);
int nmt_command_doctor(int argc, char **argv);
