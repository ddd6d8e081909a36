#include "source/bpf/shared_probes.h"

#include "base/clock.h"

GHashTable *nmt_shared_probes_table_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

struct nmt_shared_probes *nmt_shared_probes_acquire(GHashTable *by_file,
                                                    struct nmt_uprobe_programs programs,
                                                    const struct nmt_image *image,
                                                    const GArray *probes, unsigned revision,
                                                    GError **error)
{
    g_autofree char *file =
        g_strdup_printf("%lx %lx %lx %u", image->file->status.st_dev, image->file->status.st_ino,
                        image->file->start, revision);
    struct nmt_shared_probes *shared = g_hash_table_lookup(by_file, file);

    if (!shared) {
        struct nmt_uprobes *uprobes =
            nmt_uprobes_attach(programs, image->file->fd, probes, NMT_PROBE_EVERYWHERE, error);
        if (!uprobes)
            return NULL;

        shared = g_new(struct nmt_shared_probes, 1);
        *shared = (struct nmt_shared_probes){by_file, g_steal_pointer(&file), uprobes,
                                             nmt_clock_now(), 0};
        g_hash_table_insert(by_file, shared->file, shared);
    }
    shared->users++;
    return shared;
}

void nmt_shared_probes_release(struct nmt_shared_probes *shared)
{
    if (--shared->users)
        return;
    nmt_uprobes_remove(shared->uprobes);
    g_hash_table_remove(shared->by_file, shared->file);
}
