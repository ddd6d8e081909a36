/* The command line. */
#pragma once

#include "export/report.h"
#include "proc/launch.h"
#include "service/service.h"

struct nmt_settings {
    struct nmt_trace_options trace;
    struct nmt_service_options service;
    struct nmt_report_options report;
    const struct nmt_format *format;
    uint64_t duration; /* 0 for no limit */
    const char *snapshot_path;
    const char *report_path;
    const char *rules_path;
    const char *moment; /* of a recording */
    bool is_live;       /* the result cannot be had again */
    bool has_user;
    struct nmt_user user;
    char **operands; /* NULL-terminated */
};

enum nmt_option_group {
    NMT_OPTIONS_NONE = 0,
    NMT_OPTIONS_REPORT = 1 << 0,
    NMT_OPTIONS_VIEWS = 1 << 1,
    NMT_OPTIONS_TARGET = 1 << 2,
    NMT_OPTIONS_TRACE = 1 << 3,
    NMT_OPTIONS_LAUNCH = 1 << 4,
    NMT_OPTIONS_FILTER = 1 << 5, /* with no operand, the command traces a system */
    NMT_OPTIONS_SERVICE = 1 << 6,
    NMT_OPTIONS_REPLAY = 1 << 7
};

enum {
    NMT_OPERANDS_COMMAND = -1, /* which ends the options */
    NMT_OPERANDS_SOME = -2,
    NMT_OPERANDS_ONE_AT_MOST = -3
};

struct nmt_syntax {
    const char *operands; /* as the usage line shows them */
    const char *summary;
    int operand_count; /* or one of the above */
    unsigned groups;
    int usage_status;
};

/* Exits after --help, and with `usage_status` after a mistake. */
void nmt_settings_parse(struct nmt_settings *settings, const struct nmt_syntax *syntax, int argc,
                        char **argv);
void nmt_settings_clear(struct nmt_settings *settings);

/* Loads the rules and tries the outputs, so that no trace is made in vain. */
bool nmt_settings_prepare(struct nmt_settings *settings, GError **error);

/* The first operand. Exits if it is no PID. */
pid_t nmt_settings_pid(const struct nmt_settings *settings);
