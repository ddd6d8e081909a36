/* What `explain` and `inspect` are asked about: processes, those that a filter takes, or a file. */
#pragma once

#include "cli/settings.h"

struct nmt_subject_operands {
    pid_t pid;        /* the first; 0 for a filter or a file */
    const char *file; /* or NULL */
    GArray *more_pids;
};

/* Exits if they make no sense. Points the trace's options at the result, until that is cleared. */
struct nmt_subject_operands nmt_subject_parse(struct nmt_settings *settings,
                                              const char *file_kinds);
void nmt_subject_clear(struct nmt_subject_operands *subject);
