/* The command line. */
#pragma once

#include "cli/limits.h"
#include "cli/options.h"
#include "export/report.h"
#include "proc/launch.h"
#include "service/service.h"
#include "session/afterwards.h"

struct nmt_settings {
    struct nmt_trace_options trace;
    struct nmt_service_options service;
    struct nmt_report_options report;
    struct nmt_limits limits;
    struct nmt_debug_sources debug;
    const struct nmt_format *format;
    uint64_t duration; /* 0 for no limit */
    const char *snapshot_path;
    const char *report_path;
    const char *rules_path;
    const char *against_path;
    const char *moment; /* of a recording */
    bool is_live;       /* the result cannot be had again */
    bool has_user;
    struct nmt_user user;
    char **operands; /* NULL-terminated */
};

enum {
    NMT_OPERANDS_COMMAND = -1, /* which ends the options */
    NMT_OPERANDS_SOME = -2,
    NMT_OPERANDS_ONE_AT_MOST = -3,
    NMT_OPERANDS_ANY = -4
};

struct nmt_syntax {
    const char *operands; /* as the usage line shows them */
    const char *summary;
    int operand_count; /* or one of the above */
    unsigned groups;
    int usage_status;
    /* Defaults of its own; NULL and 0 for the usual. */
    const char *level;
    uint64_t duration;
    double sampling_budget;
};

/* Exits after --help, and with `usage_status` after a mistake. */
void nmt_settings_parse(struct nmt_settings *settings, const struct nmt_syntax *syntax, int argc,
                        char **argv);
void nmt_settings_clear(struct nmt_settings *settings);

/* Loads the rules and tries the outputs, so that no trace is made in vain. */
bool nmt_settings_prepare(struct nmt_settings *settings, GError **error);

/* The first operand. Exits if it is no PID. */
pid_t nmt_settings_pid(const struct nmt_settings *settings);
/* The same, but 0 for a file that exists. `kinds` names the files that it may be. */
pid_t nmt_settings_pid_or_file(const struct nmt_settings *settings, const char *kinds);
