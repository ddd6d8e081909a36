/*
 * How a runtime's section of a snapshot is shown. Every function is called for every process, and
 * so also for one that lacks the section.
 */
#pragma once

#include "export/html_table.h"
#include "export/json_parts.h"
#include "export/text_rows.h"

struct nmt_presenter {
    /* Text: under the total, in a category's row, and after the categories. */
    void (*text_summary)(const struct nmt_text *text, const struct nmt_process_info *process);
    void (*text_category)(const struct nmt_text *text, const struct nmt_process_info *process,
                          const char *category);
    void (*text_tables)(const struct nmt_text *text, const struct nmt_process_info *process);
    /* Adds members to the process's object, which has its categories already. */
    void (*json)(json_t *object, const struct nmt_process_info *process);
    /* For the page, which has every section: it adds to `runtimes` of page/runtimes.js. */
    const char *script;
};

/* Those of runtime/list.h, one at a time. `place` starts at 0. */
const struct nmt_presenter *nmt_presenter_next(size_t *place);

#define NMT_PRESENT(function, ...)                                                                 \
    do {                                                                                           \
        const struct nmt_presenter *presenter_;                                                    \
        for (size_t place_ = 0; (presenter_ = nmt_presenter_next(&place_));)                       \
            if (presenter_->function)                                                              \
                presenter_->function(__VA_ARGS__);                                                 \
    } while (0)
