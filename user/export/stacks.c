#include "export/stacks.h"

#include <inttypes.h>

#include "base/arithmetic.h"
#include "base/text.h"

static void take_away(struct nmt_usage *rest, const struct nmt_usage *part)
{
    rest->resident = nmt_excess(rest->resident, part->resident);
    rest->malloc = (struct nmt_malloc_usage){
        .bytes = nmt_excess(rest->malloc.bytes, part->malloc.bytes),
        .count = nmt_excess(rest->malloc.count, part->malloc.count),
        /* A peak cannot be divided, so it stays only where no site has one. */
        .peak_bytes = part->malloc.peak_bytes ? 0 : rest->malloc.peak_bytes,
        .allocations = nmt_excess(rest->malloc.allocations, part->malloc.allocations),
        .allocated_bytes = nmt_excess(rest->malloc.allocated_bytes, part->malloc.allocated_bytes)};
    rest->at_peak.bytes = nmt_excess(rest->at_peak.bytes, part->at_peak.bytes);
    rest->mmap.reserved = nmt_excess(rest->mmap.reserved, part->mmap.reserved);
    rest->mmap.committed = nmt_excess(rest->mmap.committed, part->mmap.committed);
}

GArray *nmt_stacks_sites(const struct nmt_process_info *process)
{
    GArray *sites = g_array_new(FALSE, FALSE, sizeof(struct nmt_site_info));

    for (guint i = 0; i < process->categories->len; i++) {
        struct nmt_site_info whole = {.category = i,
                                      .usage = nmt_process_category(process, i)->usage};

        g_array_append_val(sites, whole);
    }
    for (guint ref = 1; ref <= process->sites->len; ref++) {
        const struct nmt_site_info *site = nmt_process_site(process, ref);

        take_away(&g_array_index(sites, struct nmt_site_info, site->category).usage, &site->usage);
    }
    return g_array_append_vals(sites, process->sites->data, process->sites->len);
}

const char *nmt_stacks_ending(const struct nmt_site_info *site)
{
    if (site->end == NMT_END_SITE_LIMIT)
        return "(sites past --max-sites)";
    if (site->end != NMT_END_ENTRY)
        return "(stack cut)";
    return site->frame_count ? NULL : "(no call site)";
}

char *nmt_stacks_frame_name(const struct nmt_process_info *process,
                            const struct nmt_frame_info *frame)
{
    const struct nmt_module_info *module = nmt_process_module(process, frame->module_ref);

    if (frame->function)
        return nmt_text_printable(frame->function);
    if (!module)
        return g_strdup_printf("0x%" PRIx64, frame->address);
    g_autofree char *name = nmt_text_printable(module->name);
    return g_strdup_printf("%s+0x%" PRIx64, name, frame->address - module->bias);
}

char *nmt_stacks_category_name(const struct nmt_process_info *process,
                               const struct nmt_site_info *site)
{
    g_autofree char *name = nmt_text_printable(nmt_process_category(process, site->category)->name);

    return g_strdup_printf("[%s]", name);
}
