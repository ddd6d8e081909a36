#include "source/bpf/probes.h"

#include <errno.h>

#include "base/clock.h"
#include "source/bpf/features.h"
#include "source/bpf/shared_probes.h"

struct attachment {
    struct nmt_placed_probes placed;
    struct nmt_uprobes *uprobes;
    struct nmt_shared_probes *shared; /* instead */
    bool outlives_thread;
    bool is_anchor;
};

static const struct nmt_plan *plan_for(const struct nmt_probes *probes, struct nmt_image *image)
{
    struct nmt_plan_options options = probes->setting->options;

    options.exit = probes->own_child;
    return nmt_plan_of(image, &options);
}

struct nmt_probes *nmt_probes_new(const struct nmt_probe_setting *setting, pid_t pid,
                                  bool own_child)
{
    struct nmt_probes *probes = g_new(struct nmt_probes, 1);

    *probes =
        (struct nmt_probes){.setting = setting,
                            .pid = pid,
                            .own_child = own_child,
                            .attachments = g_array_new(FALSE, FALSE, sizeof(struct attachment))};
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
    nmt_image_unref(attachment_at(probes, index)->placed.image);
    g_array_remove_index(probes->attachments, index);
}

void nmt_probes_free(struct nmt_probes *probes)
{
    while (probes->attachments->len)
        detach(probes, probes->attachments->len - 1);
    g_array_unref(probes->attachments);
    nmt_proc_unref(probes->proc);
    g_free(probes);
}

static bool is_attached(const struct nmt_probes *probes, const struct nmt_image *image)
{
    for (guint i = 0; i < probes->attachments->len; i++)
        if (nmt_image_is_same_file(attachment_at(probes, i)->placed.image, image))
            return true;
    return false;
}

static bool attach_to_process(const struct nmt_probes *probes, pid_t avoided,
                              struct attachment *attachment, GError **error)
{
    struct nmt_placed_probes *placed = &attachment->placed;
    struct nmt_probe_scope scope = {probes->pid,
                                    probes->proc ? nmt_proc_live_thread(probes->proc, avoided) : 0};

    attachment->uprobes = nmt_uprobes_attach(probes->setting->programs, placed->image->file->fd,
                                             placed->plan->probes, scope, error);
    if (!attachment->uprobes)
        return false;
    attachment->outlives_thread =
        nmt_uprobes_are_multi(attachment->uprobes) && nmt_features_multi_outlives_first_thread();
    placed->thread = scope.thread;
    placed->live_since = nmt_clock_now();
    return true;
}

static bool attach_everywhere(const struct nmt_probe_setting *setting,
                              struct attachment *attachment, GError **error)
{
    attachment->shared =
        nmt_shared_probes_acquire(setting->shared, setting->programs, attachment->placed.image,
                                  attachment->placed.plan->probes, setting->revision, error);
    if (attachment->shared)
        attachment->placed.live_since = attachment->shared->live_since;
    return attachment->shared;
}

static void keep(struct nmt_probes *probes, struct attachment attachment)
{
    nmt_image_ref(attachment.placed.image);
    g_array_append_val(probes->attachments, attachment);
}

static bool attach(struct nmt_probes *probes, struct nmt_image *image, pid_t avoided,
                   struct nmt_probe_report *report, GError **error)
{
    struct attachment attachment = {.placed = {.image = image, .plan = plan_for(probes, image)}};
    g_autoptr(GError) cause = NULL;

    if (!attachment.placed.plan->probes->len)
        return true;
    if (probes->setting->shared ? attach_everywhere(probes->setting, &attachment, &cause)
                                : attach_to_process(probes, avoided, &attachment, &cause)) {
        keep(probes, attachment);
        return true;
    }
    g_ptr_array_add(report->failures,
                    g_strdup_printf("%s is not traced: %s", image->name,
                                    cause->code == ESRCH
                                        ? "the process ended before its probes were live"
                                        : cause->message));
    return cause->code == ESRCH ||
           nmt_fail(error, cause->code, "cannot probe %s: %s", image->path, cause->message);
}

bool nmt_probes_add(struct nmt_probes *probes, const GPtrArray *images,
                    struct nmt_probe_report *report, GError **error)
{
    bool attached_all = true;

    for (guint i = 0; i < images->len; i++) {
        guint before = probes->attachments->len;

        g_ptr_array_add(report->new_plans, (void *)plan_for(probes, images->pdata[i]));
        if (!is_attached(probes, images->pdata[i]))
            attached_all &=
                attach(probes, images->pdata[i], 0, report, attached_all ? error : NULL);
        if (probes->attachments->len > before)
            attachment_at(probes, before)->placed.is_new = true;
    }
    return attached_all;
}

void nmt_probes_inherit(struct nmt_probes *probes, const struct nmt_probes *parent,
                        struct nmt_probe_report *report)
{
    probes->returns_are_unsafe = parent->returns_are_unsafe;
    for (guint i = 0; i < parent->attachments->len; i++)
        if (!attachment_at(parent, i)->is_anchor)
            attach(probes, attachment_at(parent, i)->placed.image, 0, report, NULL);
    if (!probes->setting->shared)
        probes->inherited_at = nmt_clock_now();
}

bool nmt_probes_need_return_probes(const struct nmt_probes *probes, const GPtrArray *images)
{
    for (guint i = 0; i < probes->attachments->len; i++)
        if (attachment_at(probes, i)->placed.plan->has_return_probes)
            return true;
    for (guint i = 0; i < images->len; i++)
        if (plan_for(probes, images->pdata[i])->has_return_probes)
            return true;
    return false;
}

/* The new probes come before the old ones go, so no call is missed. One seen twice counts once. */
void nmt_probes_replan(struct nmt_probes *probes, struct nmt_probe_report *report)
{
    bool probes_heap = probes->setting->options.heap;

    for (guint i = probes->attachments->len; i-- > 0;) {
        if (probes_heap && !attachment_at(probes, i)->placed.plan->has_return_probes)
            continue;
        struct nmt_image *image = attachment_at(probes, i)->placed.image;

        if (!attachment_at(probes, i)->is_anchor)
            attach(probes, image, 0, report, NULL);
        /* Not every function's returns can be found. */
        if (probes_heap) {
            struct nmt_placed_probes replan = {.image = nmt_image_ref(image),
                                               .plan = plan_for(probes, image)};

            g_array_append_val(report->replans, replan);
        }
        detach(probes, i);
    }
}

/*
 * A multi link keeps firing without its thread, but no longer claims the breakpoints, so the
 * kernel removes them when any other tracer leaves the same file. A second set, tied to a live
 * thread, holds them in place. A call that is seen twice counts once.
 */
static void add_anchor(struct nmt_probes *probes, struct nmt_image *image, pid_t avoided)
{
    struct attachment anchor = {.placed = {.image = image, .plan = plan_for(probes, image)},
                                .is_anchor = true};

    if (attach_to_process(probes, avoided, &anchor, NULL))
        keep(probes, anchor);
}

void nmt_probes_leave_thread(struct nmt_probes *probes, pid_t tid, struct nmt_probe_report *report)
{
    bool moved = false;

    for (guint i = probes->attachments->len; i-- > 0;) {
        struct attachment old = *attachment_at(probes, i);
        if (old.placed.thread != tid)
            continue;

        if (old.outlives_thread || old.is_anchor) {
            add_anchor(probes, old.placed.image, tid);
        } else {
            attach(probes, old.placed.image, tid, report, NULL);
            moved = true;
        }
        if (!old.outlives_thread)
            detach(probes, i);
    }
    if (moved && probes->setting->options.heap)
        report->moved_at = nmt_clock_now();
}

/* Whether the kernel has dropped it, or has it tied to a thread that is gone. */
static bool is_cut_off(const struct attachment *attachment, const struct nmt_event *exec)
{
    bool by_other_thread = exec->detail;

    return !attachment->shared &&
           (by_other_thread || attachment->placed.thread != (pid_t)exec->pid ||
            (exec->flags & NMT_FLAG_PRIVILEGED && !nmt_uprobes_are_multi(attachment->uprobes)));
}

void nmt_probes_execed(struct nmt_probes *probes, const struct nmt_event *exec)
{
    probes->returns_are_unsafe = false;
    for (guint i = probes->attachments->len; i-- > 0;)
        if (is_cut_off(attachment_at(probes, i), exec))
            detach(probes, i);
}

void nmt_probes_remove(struct nmt_probes *probes, const GPtrArray *images)
{
    for (guint k = 0; k < images->len; k++)
        for (guint i = probes->attachments->len; i-- > 0;)
            if (nmt_image_is_same_file(attachment_at(probes, i)->placed.image, images->pdata[k]))
                detach(probes, i);
}

void nmt_probes_describe(struct nmt_probes *probes, struct nmt_probe_report *report)
{
    for (guint i = 0; i < probes->attachments->len; i++) {
        struct nmt_placed_probes *placed = &attachment_at(probes, i)->placed;

        nmt_image_ref(placed->image);
        g_array_append_vals(report->placed, placed, 1);
        placed->is_new = false;
    }
}
