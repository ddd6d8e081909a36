#include "export/text_jvm.h"

#include <inttypes.h>

static struct nmt_label scaled(const struct nmt_text *text, uint64_t bytes)
{
    return nmt_scaled_label(bytes, text->scale);
}

void nmt_text_jvm_figures(const struct nmt_text *text, const struct nmt_process_info *process)
{
    if (!process->jvm.version)
        return;
    fputs("       jvm: HotSpot ", text->stream);
    nmt_text_untrusted(text,
                       *process->jvm.version ? process->jvm.version : "of an unknown release");
    if (process->jvm.repeated)
        fprintf(text->stream, ", whose further views of its heap add %s to rss",
                scaled(text, process->jvm.repeated).text);
    fputc('\n', text->stream);
}

void nmt_text_arenas(const struct nmt_text *text, const struct nmt_process_info *process,
                     const char *category)
{
    const struct nmt_malloc_usage *arenas = nmt_process_arenas(process, category);

    if (arenas)
        fprintf(text->stream, NMT_CATEGORY_INDENT "(of malloc, in arenas: %s #%" PRIu64 ")\n",
                scaled(text, arenas->bytes).text, arenas->count);
}

static void put_figures(const struct nmt_text *text, const struct nmt_usage *usage)
{
    fprintf(text->stream, ": resident=%s, committed=%s", scaled(text, usage->resident).text,
            scaled(text, nmt_usage_committed(usage)).text);
    if (usage->malloc.count)
        fprintf(text->stream, ", blocks #%" PRIu64, usage->malloc.count);
    fputc('\n', text->stream);
}

void nmt_text_outside_nmt(const struct nmt_text *text, const struct nmt_process_info *process)
{
    struct nmt_usage sum = nmt_process_outside_nmt(process);
    unsigned omitted = 0;

    if (!process->jvm.version)
        return;
    fputs("Not visible to NMT", text->stream);
    put_figures(text, &sum);
    for (guint i = 0; i < process->outside_nmt->len; i++) {
        const struct nmt_group_info *part =
            &g_array_index(process->outside_nmt, struct nmt_group_info, i);

        if (text->scale > 1 &&
            MAX(part->usage.resident, nmt_usage_committed(&part->usage)) < text->scale) {
            omitted++;
            continue;
        }
        fputs("       ", text->stream);
        nmt_text_untrusted(text, part->name);
        put_figures(text, &part->usage);
    }
    if (process->jvm.undecided)
        fprintf(text->stream,
                "(Another %s resident has no known owner, so NMT may or may not count it.)\n",
                scaled(text, process->jvm.undecided).text);
    fputc('\n', text->stream);
    nmt_text_omitted(text, omitted, "parts");
}
