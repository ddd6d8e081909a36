/*
 * Probes that serve every process, one set for each file. A set goes as soon as its last user
 * does: a file that nobody runs may be rewritten in place, and old offsets would corrupt it.
 */
#pragma once

#include "source/bpf/uprobes.h"

struct nmt_shared_probes {
    GHashTable *by_file;
    char *file;
    struct nmt_uprobes *uprobes;
    uint64_t live_since;
    unsigned users;
};

GHashTable *nmt_shared_probes_table_new(void);

/* Attaches `probes` unless the image's file has its set already, from the same `revision` of plans.
 */
struct nmt_shared_probes *nmt_shared_probes_acquire(GHashTable *by_file,
                                                    struct nmt_uprobe_programs programs,
                                                    const struct nmt_image *image,
                                                    const GArray *probes, unsigned revision,
                                                    GError **error);
void nmt_shared_probes_release(struct nmt_shared_probes *shared);
