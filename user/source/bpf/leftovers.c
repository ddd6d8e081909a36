#include "source/bpf/leftovers.h"

#include "base/files.h"
#include "proc/patches.h"
#include "source/bpf/uprobes.h"

/* Far more than any plan has. */
#define MAX_BREAKPOINTS_IN_FILE 4096

/* Removing any uprobe at an offset makes the kernel drop unclaimed breakpoints there. */
static void review(struct nmt_uprobe_programs programs, struct nmt_probe_scope scope, int view,
                   const struct nmt_vma *vma, const GArray *patches)
{
    g_autoptr(GArray) probes = g_array_new(FALSE, FALSE, sizeof(struct nmt_probe));

    for (guint i = 0; i < patches->len; i++) {
        const struct nmt_patch *patch = &g_array_index(patches, struct nmt_patch, i);
        struct nmt_probe probe = {.offset = patch->address - vma->start + vma->offset,
                                  .cookie.action = NMT_PROBE_CALIBRATE};

        if (patch->byte == NMT_BREAKPOINT && patch->address >= vma->start &&
            patch->address < vma->end)
            g_array_append_val(probes, probe);
    }
    if (!probes->len || probes->len > MAX_BREAKPOINTS_IN_FILE)
        return;

    NMT_AUTOCLOSE int file = nmt_proc_open_mapped_file(view, vma->start, vma->end);
    struct nmt_uprobes *uprobes = nmt_uprobes_attach(programs, file, probes, scope, NULL);
    if (uprobes)
        nmt_uprobes_remove(uprobes);
}

void nmt_leftovers_remove(struct nmt_uprobe_programs programs, const struct nmt_proc *proc)
{
    NMT_AUTOCLOSE int view = nmt_proc_open_view(proc);
    g_autoptr(GArray) vmas = nmt_maps_read(view, "maps", NULL);
    g_autoptr(GArray) patches = vmas ? nmt_patches_find(view, vmas) : NULL;
    struct nmt_probe_scope scope = {proc->pid, nmt_proc_live_thread(proc, 0)};

    for (guint i = 0; patches && patches->len && i < vmas->len; i++)
        review(programs, scope, view, &g_array_index(vmas, struct nmt_vma, i), patches);
}
