/* What Go adds to a snapshot. Files hold these names, so they never change. */
#pragma once

#include "snapshot/snapshot.h"

#define NMT_GO_SECTION "go"
#define NMT_GO_FIGURES "figures" /* each row is a number, as its malloc count; none if unread */
#define NMT_GO_SIZES "sizes"     /* live objects by size, as malloc bytes and count */

#define NMT_GO_HEAP_ROW "Go Heap"
#define NMT_GO_FREE_ROW "Go Heap Free"
#define NMT_GO_STACKS_ROW "Go Stacks"
#define NMT_GO_TABLES_ROW "Go Tables"
#define NMT_GO_RUNTIME_ROW                                                                         \
    "Go Runtime" /* of the built-in rules: its mappings, if they were seen                         \
                  */

#define NMT_GO_TASK_TYPE "goroutine"
/* Fewer measurements of the live heap than this say nothing of its growth. */
#define NMT_GO_LEAST_POINTS 3
/* A gain as small as this is believed only if that many show it to be steady. */
#define NMT_GO_LEAST_GAIN (32 << 10)
#define NMT_GO_SURE_POINTS 5

#define NMT_GO_EACH_FIGURE(X)                                                                      \
    X(heap_alloc)                                                                                  \
    X(heap_objects)                                                                                \
    X(heap_inuse)                                                                                  \
    X(heap_idle)                                                                                   \
    X(heap_released)                                                                               \
    X(stack_inuse)                                                                                 \
    X(tables)                                                                                      \
    X(collections)                                                                                 \
    X(goroutines)                                                                                  \
    X(profile_rate)                                                                                \
    X(live)                                                                                        \
    X(live_is_marked) /* by nmtrace, and not by the last collection */                             \
    X(live_points)    /* how often it was measured, over how many milliseconds, and from what */   \
    X(live_milliseconds)                                                                           \
    X(live_at_first)

#define NMT_GO_FIGURE_MEMBER(name) uint64_t name;

struct nmt_go_figures {
    NMT_GO_EACH_FIGURE(NMT_GO_FIGURE_MEMBER)
};

void nmt_go_figures_store(struct nmt_section_info *section, const struct nmt_go_figures *figures);

/* False for a process that is not Go's, or whose heap was never read. */
bool nmt_go_figures_load(const struct nmt_process_info *process, struct nmt_go_figures *figures);

extern const struct nmt_presenter nmt_go_presenter;
extern const struct nmt_adviser nmt_go_adviser;
