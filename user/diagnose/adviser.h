/* What a runtime knows that findings need. It is asked only about processes with its section. */
#pragma once

#include "diagnose/cause.h"
#include "diagnose/review.h"

/* What was seen of a runtime's own heap over time. */
struct nmt_watch_summary {
    bool knows_growth;
    bool has_swollen; /* it ended much larger than it began */
    char *grounds;    /* new: what that rests on, as a clause */
};

/* All are optional. */
struct nmt_adviser {
    /* Whether the frame is the user's own code in its language, and not the platform's. */
    bool (*is_application)(const struct nmt_process_info *process,
                           const struct nmt_frame_info *frame);
    /* A static name for a site whose stack would explain nothing, or NULL. */
    const char *(*name_site)(const struct nmt_site_info *site);
    void (*review)(const struct nmt_review *review);
    /* A new string to take the place of the usual advice, or NULL. */
    char *(*advise)(const struct nmt_cause *cause);
    /* The same for the start of the cause's sentence, which its growth follows. */
    char *(*describe)(const struct nmt_cause *cause);
    /* Whether the runtime's sites and parts stand for the row, which is then no cause itself. */
    bool (*accounts_for)(const struct nmt_process_info *process, const char *category);
    /* Whether what the cause gained in all the watch may be only garbage, and so is no growth. */
    bool (*may_be_garbage)(const struct nmt_cause *cause, double gain);
    /* Appends struct nmt_part. */
    void (*add_parts)(const struct nmt_process_info *process, GArray *parts);
    struct nmt_watch_summary (*summarise)(const struct nmt_process_info *process);
};

/* NULL if the runtime has none, or is of a later release. */
const struct nmt_adviser *nmt_adviser_of(const char *runtime);

/* That of one of the process's sections. It may have no functions. */
const struct nmt_adviser *nmt_adviser_at(const struct nmt_process_info *process, guint section);

/* That of the first runtime that has one; else zeroes. */
struct nmt_watch_summary nmt_advisers_summarise(const struct nmt_process_info *process);
