#include "source/bpf/probes.h"

#include <errno.h>

#include "base/clock.h"
#include "core/coverage.h"
#include "core/runtimes.h"
#include "source/bpf/breakpoints.h"
#include "source/bpf/features.h"
#include "source/bpf/shared_probes.h"

/* For this long after an exec, the dynamic linker may yet map the files that were probed before. */
#define LOADING_TIME NMT_SECOND

struct nmt_prober {
    struct nmt_uprobe_programs programs;
    struct nmt_plan_options options;
    unsigned revision;  /* of the options */
    GHashTable *shared; /* NULL unless probes are for every process */
};

struct attachment {
    struct nmt_image *image;
    GArray *planned; /* struct nmt_probe */
    struct nmt_uprobes *uprobes;
    struct nmt_shared_probes *shared; /* instead */
    uint64_t live_since;
    pid_t thread; /* that it is tied to, or 0 */
    bool outlives_thread;
    bool is_anchor;
    bool has_return_probes;
    bool may_have_gap; /* it was placed for a new image, which may have run without it */
};

struct nmt_probes {
    struct nmt_prober *prober;
    bool own_child;
    GArray *attachments;
    uint64_t live_since; /* of those that it inherited */
};

struct nmt_prober *nmt_prober_new(struct nmt_uprobe_programs programs,
                                  struct nmt_plan_options options, bool everywhere)
{
    struct nmt_prober *prober = g_new(struct nmt_prober, 1);

    *prober = (struct nmt_prober){.programs = programs,
                                  .options = options,
                                  .shared = everywhere ? nmt_shared_probes_table_new() : NULL};
    return prober;
}

void nmt_prober_free(struct nmt_prober *prober)
{
    if (!prober)
        return;
    g_clear_pointer(&prober->shared, g_hash_table_unref);
    g_free(prober);
}

void nmt_prober_stop_heap(struct nmt_prober *prober)
{
    prober->options.heap = false;
    prober->revision++;
}

bool nmt_prober_avoid_return_probes(struct nmt_prober *prober)
{
    if (prober->options.avoid_return_probes)
        return false;
    prober->options.avoid_return_probes = true;
    prober->revision++;
    return true;
}

/* A plan is kept with its image, so that it holds no file open. */
static const struct nmt_plan *plan_for(const struct nmt_probes *probes, struct nmt_image *image)
{
    struct nmt_plan_options options = probes->prober->options;
    g_autofree char *key =
        g_strdup_printf("nmt-plan-%u-%d", probes->prober->revision, probes->own_child);
    struct nmt_plan *plan = g_datalist_get_data(&image->attached, key);

    if (!plan) {
        options.exit = probes->own_child;
        plan = nmt_plan_new(image, &options);
        g_datalist_set_data_full(&image->attached, key, plan, (GDestroyNotify)nmt_plan_free);
    }
    return plan;
}

struct nmt_probes *nmt_probes_new(struct nmt_prober *prober, bool own_child)
{
    struct nmt_probes *probes = g_new(struct nmt_probes, 1);

    *probes = (struct nmt_probes){prober, own_child,
                                  g_array_new(FALSE, FALSE, sizeof(struct attachment)), 0};
    return probes;
}

static struct attachment *attachment_at(const struct nmt_probes *probes, guint index)
{
    return &g_array_index(probes->attachments, struct attachment, index);
}

static void detach(struct nmt_probes *probes, guint index)
{
    if (attachment_at(probes, index)->shared)
        nmt_shared_probes_release(attachment_at(probes, index)->shared);
    else
        nmt_uprobes_remove(attachment_at(probes, index)->uprobes);
    g_array_unref(attachment_at(probes, index)->planned);
    nmt_image_unref(attachment_at(probes, index)->image);
    g_array_remove_index(probes->attachments, index);
}

void nmt_probes_clear(struct nmt_probes *probes)
{
    while (probes->attachments->len)
        detach(probes, probes->attachments->len - 1);
}

void nmt_probes_free(struct nmt_probes *probes)
{
    if (!probes)
        return;
    nmt_probes_clear(probes);
    g_array_unref(probes->attachments);
    g_free(probes);
}

static bool is_attached(const struct nmt_probes *probes, const struct nmt_image *image)
{
    for (guint i = 0; i < probes->attachments->len; i++)
        if (nmt_image_is_same_file(attachment_at(probes, i)->image, image))
            return true;
    return false;
}

static bool attach_to_process(const struct nmt_prober *prober, const struct nmt_process *process,
                              const GArray *plan, pid_t avoided, struct attachment *attachment,
                              GError **error)
{
    struct nmt_probe_scope scope = {
        process->pid, process->proc ? nmt_proc_live_thread(process->proc, avoided) : 0};

    attachment->uprobes =
        nmt_uprobes_attach(prober->programs, attachment->image->file->fd, plan, scope, error);
    if (!attachment->uprobes)
        return false;
    attachment->outlives_thread =
        nmt_uprobes_are_multi(attachment->uprobes) && nmt_features_multi_outlives_first_thread();
    attachment->thread = scope.thread;
    attachment->live_since = nmt_clock_now();
    return true;
}

static bool attach_everywhere(const struct nmt_prober *prober, const GArray *plan,
                              struct attachment *attachment, GError **error)
{
    attachment->shared = nmt_shared_probes_acquire(
        prober->shared, prober->programs, attachment->image, plan, prober->revision, error);
    if (attachment->shared)
        attachment->live_since = attachment->shared->live_since;
    return attachment->shared;
}

static void keep(struct nmt_probes *probes, struct attachment attachment)
{
    const struct nmt_plan *plan = plan_for(probes, nmt_image_ref(attachment.image));

    attachment.planned = g_array_ref(plan->probes);
    attachment.has_return_probes = plan->has_return_probes;
    g_array_append_val(probes->attachments, attachment);
}

static bool attach(struct nmt_probes *probes, struct nmt_process *process, struct nmt_image *image,
                   pid_t avoided, GError **error)
{
    GArray *plan = plan_for(probes, image)->probes;
    struct attachment attachment = {.image = image};
    g_autoptr(GError) cause = NULL;

    if (!plan->len)
        return true;
    if (probes->prober->shared
            ? !attach_everywhere(probes->prober, plan, &attachment, &cause)
            : !attach_to_process(probes->prober, process, plan, avoided, &attachment, &cause)) {
        process->inexact = true;
        nmt_process_warn(process, "%s is not traced: %s", image->name,
                         cause->code == ESRCH ? "the process ended before its probes were live"
                                              : cause->message);
        return cause->code == ESRCH ||
               nmt_fail(error, cause->code, "cannot probe %s: %s", image->path, cause->message);
    }
    keep(probes, attachment);
    return true;
}

static void tell_runtimes(const struct nmt_probes *probes, struct nmt_process *process)
{
    for (guint i = 0; i < probes->attachments->len; i++)
        NMT_RUNTIMES_CALL(process, probes_changed, attachment_at(probes, i)->image,
                          probes->prober->options.heap ? attachment_at(probes, i)->live_since : 0);
}

bool nmt_probes_update(struct nmt_probes *probes, struct nmt_process *process, GError **error)
{
    bool attached_all = true;

    for (guint i = 0; i < process->new_images->len; i++) {
        struct nmt_image *image = process->new_images->pdata[i];
        const struct nmt_plan *plan = plan_for(probes, image);
        bool counts = plan->has_malloc || plan->has_runtime_probes;
        bool is_copy = counts && nmt_breakpoints_are_in_copy(process, image, plan->probes);
        guint before = probes->attachments->len;

        if (is_copy)
            nmt_coverage_note_copy(process, image, plan);
        if (!is_attached(probes, image))
            attached_all &= attach(probes, process, image, 0, attached_all ? error : NULL);
        if (probes->attachments->len > before)
            attachment_at(probes, before)->may_have_gap = counts;
        nmt_coverage_note_plan(process, image, plan, is_attached(probes, image) && !is_copy);
    }
    g_ptr_array_set_size(process->new_images, 0);
    tell_runtimes(probes, process);
    return attached_all;
}

void nmt_probes_note_gaps(struct nmt_probes *probes, struct nmt_process *process,
                          uint64_t mapped_at)
{
    for (guint i = 0; i < probes->attachments->len; i++) {
        struct attachment *attachment = attachment_at(probes, i);

        if (attachment->may_have_gap && mapped_at && attachment->live_since > mapped_at)
            nmt_coverage_note_late_image(process, attachment->image, mapped_at,
                                         attachment->live_since);
        attachment->may_have_gap = false;
    }
}

void nmt_probes_inherit(struct nmt_probes *probes, const struct nmt_probes *parent,
                        struct nmt_process *child)
{
    for (guint i = 0; i < parent->attachments->len; i++)
        if (!attachment_at(parent, i)->is_anchor)
            attach(probes, child, attachment_at(parent, i)->image, 0, NULL);
    if (!probes->prober->shared)
        probes->live_since = nmt_clock_now();
}

static void note_inherited_gap(const struct nmt_probes *probes, struct nmt_process *process,
                               uint64_t since, const char *call)
{
    if (probes->live_since > since && probes->attachments->len)
        nmt_coverage_note_late_start(process, call, probes->live_since - since);
}

void nmt_probes_note_fork_gap(const struct nmt_probes *probes, struct nmt_process *child,
                              uint64_t forked_at)
{
    note_inherited_gap(probes, child, forked_at, "fork");
}

bool nmt_probes_need_return_probes(const struct nmt_probes *probes,
                                   const struct nmt_process *process)
{
    for (guint i = 0; i < probes->attachments->len; i++)
        if (attachment_at(probes, i)->has_return_probes)
            return true;
    for (guint i = 0; i < process->new_images->len; i++)
        if (plan_for(probes, process->new_images->pdata[i])->has_return_probes)
            return true;
    return false;
}

/* The new probes come before the old ones go, so no call is missed. One seen twice counts once. */
void nmt_probes_replan(struct nmt_probes *probes, struct nmt_process *process)
{
    for (guint i = probes->attachments->len; i-- > 0;) {
        if (probes->prober->options.heap && !attachment_at(probes, i)->has_return_probes)
            continue;
        struct nmt_image *image = attachment_at(probes, i)->image;

        if (!attachment_at(probes, i)->is_anchor)
            attach(probes, process, image, 0, NULL);
        /* Not every function's returns can be found. */
        if (probes->prober->options.heap)
            nmt_coverage_note_plan(process, image, plan_for(probes, image), false);
        detach(probes, i);
    }
    tell_runtimes(probes, process);
}

bool nmt_probes_any(const struct nmt_probes *probes)
{
    return probes->attachments->len;
}

void nmt_probes_check(const struct nmt_probes *probes, struct nmt_process *process,
                      const struct nmt_reading *reading)
{
    for (guint i = 0; i < probes->attachments->len; i++) {
        const struct attachment *attachment = attachment_at(probes, i);

        if (attachment->live_since <= reading->started &&
            nmt_breakpoints_are_missing(process, attachment->image, attachment->planned, reading))
            nmt_coverage_note_missing(process, attachment->image);
    }
}

void nmt_probes_code_replaced(const struct nmt_probes *probes, struct nmt_process *process,
                              uint64_t inode)
{
    for (guint i = 0; i < probes->attachments->len; i++) {
        struct nmt_image *image = attachment_at(probes, i)->image;
        const struct nmt_plan *plan = plan_for(probes, image);

        if (image->file->status.st_ino == inode && (plan->has_malloc || plan->has_runtime_probes))
            nmt_coverage_note_copy(process, image, plan);
    }
}

/*
 * A multi link keeps firing without its thread, but no longer claims the breakpoints, so the
 * kernel removes them when any other tracer leaves the same file. A second set, tied to a live
 * thread, holds them in place. A call that is seen twice counts once.
 */
static void add_anchor(struct nmt_probes *probes, const struct nmt_process *process,
                       struct nmt_image *image, pid_t avoided)
{
    struct attachment anchor = {.image = image, .is_anchor = true};

    if (attach_to_process(probes->prober, process, plan_for(probes, image)->probes, avoided,
                          &anchor, NULL))
        keep(probes, anchor);
}

void nmt_probes_thread_exited(struct nmt_probes *probes, struct nmt_process *process, pid_t tid,
                              uint64_t exited_at)
{
    bool moved = false;

    for (guint i = probes->attachments->len; i-- > 0;) {
        struct attachment old = *attachment_at(probes, i);
        if (old.thread != tid)
            continue;

        if (old.outlives_thread || old.is_anchor) {
            add_anchor(probes, process, old.image, tid);
        } else {
            attach(probes, process, old.image, tid, NULL);
            moved = true;
        }
        if (!old.outlives_thread)
            detach(probes, i);
    }
    if (moved && probes->prober->options.heap) {
        tell_runtimes(probes, process);
        nmt_coverage_note_moved(process, tid, exited_at);
    }
}

/* Whether the kernel has dropped it, or has it tied to a thread that is gone. */
static bool is_cut_off(const struct attachment *attachment, const struct nmt_event *exec)
{
    bool by_other_thread = exec->detail;

    return !attachment->shared &&
           (by_other_thread || attachment->thread != (pid_t)exec->pid ||
            (exec->flags & NMT_FLAG_PRIVILEGED && !nmt_uprobes_are_multi(attachment->uprobes)));
}

void nmt_probes_execed(struct nmt_probes *probes, struct nmt_process *process,
                       const struct nmt_event *exec)
{
    for (guint i = probes->attachments->len; i-- > 0;)
        if (is_cut_off(attachment_at(probes, i), exec))
            detach(probes, i);
    note_inherited_gap(probes, process, exec->time, "exec");
}

static bool maps(const struct nmt_process *process, const struct nmt_image *image)
{
    for (guint i = 0; i < process->code->len; i++)
        if (nmt_image_is_same_file(
                g_array_index(process->code, struct nmt_code_range, i).module->image, image))
            return true;
    return false;
}

void nmt_probes_drop_unmapped(struct nmt_probes *probes, const struct nmt_process *process)
{
    bool may_load_libc = !probes->prober->shared && nmt_clock_now() < process->began + LOADING_TIME;

    for (guint i = probes->attachments->len; !may_load_libc && i-- > 0;)
        if (!maps(process, attachment_at(probes, i)->image))
            detach(probes, i);
}
