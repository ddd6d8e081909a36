#include "core/unloading.h"

#define LONGEST_BLOCK (10 * NMT_SECOND)
#define LONGEST_RUN (120 * NMT_SECOND)

struct lines_job {
    struct nmt_job job;
    struct nmt_image *image;
};

static void load(struct nmt_job *job)
{
    nmt_image_load_lines(((struct lines_job *)job)->image);
}

/* The module closes at a later sweep, or stays open if its lines never come. */
static void finish(G_GNUC_UNUSED struct nmt_job *job)
{
}

static void free_job(struct nmt_job *job)
{
    nmt_image_unref(((struct lines_job *)job)->image);
    g_free(job);
}

void nmt_unloading_tend(struct nmt_targets *targets, const struct nmt_process *process,
                        uint64_t now)
{
    static const struct nmt_job_type type = {NMT_QUEUE_FILES, LONGEST_BLOCK, LONGEST_RUN, load,
                                             finish,          finish,        free_job};
    GPtrArray *awaited = process->resolver->frames->awaited_lines;

    while (awaited->len) {
        struct lines_job lines = {{.type = &type, .pid = process->pid, .caused_at = now},
                                  g_ptr_array_steal_index_fast(awaited, 0)};

        nmt_targets_submit(targets, g_memdup2(&lines, sizeof(lines)));
    }
}
