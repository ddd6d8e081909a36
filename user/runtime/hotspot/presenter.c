/* A JVM's lines in text, its members in JSON, and its part of the page. */
#include "export/presenter.h"

#include <inttypes.h>

#include "base/embed.h"
#include "runtime/hotspot/section.h"

NMT_EMBED_TEXT(hotspot_page_script, "user/runtime/hotspot/page.js");

static struct nmt_label scaled(const struct nmt_text *text, uint64_t bytes)
{
    return nmt_scaled_label(bytes, text->scale);
}

static void put_summary(const struct nmt_text *text, const struct nmt_process_info *process)
{
    const struct nmt_section_info *jvm = nmt_process_section(process, NMT_JVM_SECTION);

    if (!jvm)
        return;
    fputs("       jvm: HotSpot ", text->stream);
    nmt_text_untrusted(text, *jvm->version ? jvm->version : "of an unknown release");
    if (process->repeated)
        fprintf(text->stream, ", whose further views of its heap add %s to rss",
                scaled(text, process->repeated).text);
    fputc('\n', text->stream);
}

static const struct nmt_malloc_usage *arenas_of(const struct nmt_process_info *process,
                                                const char *category)
{
    const struct nmt_group_info *rows;

    for (guint i = 0, count = nmt_jvm_rows(process, NMT_JVM_ARENAS, &rows); i < count; i++)
        if (g_str_equal(rows[i].name, category))
            return &rows[i].usage.malloc;
    return NULL;
}

static void put_arenas(const struct nmt_text *text, const struct nmt_process_info *process,
                       const char *category)
{
    const struct nmt_malloc_usage *arenas = arenas_of(process, category);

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

static void put_outside_nmt(const struct nmt_text *text, const struct nmt_process_info *process)
{
    struct nmt_usage sum = nmt_jvm_sum(process, NMT_JVM_OUTSIDE_NMT);
    uint64_t undecided = nmt_jvm_sum(process, NMT_JVM_UNDECIDED).resident;
    const struct nmt_group_info *parts;
    unsigned omitted = 0;

    if (!nmt_process_section(process, NMT_JVM_SECTION))
        return;
    fputs("Not visible to NMT", text->stream);
    put_figures(text, &sum);
    for (guint i = 0, count = nmt_jvm_rows(process, NMT_JVM_OUTSIDE_NMT, &parts); i < count; i++) {
        const struct nmt_usage *usage = &parts[i].usage;

        if (text->scale > 1 && MAX(usage->resident, nmt_usage_committed(usage)) < text->scale) {
            omitted++;
            continue;
        }
        fputs("       ", text->stream);
        nmt_text_untrusted(text, parts[i].name);
        put_figures(text, usage);
    }
    if (undecided)
        fprintf(text->stream,
                "(Another %s resident has no known owner, so NMT may or may not count it.)\n",
                scaled(text, undecided).text);
    fputc('\n', text->stream);
    nmt_text_omitted(text, omitted, "parts");
}

static json_t *jvm_object(const struct nmt_process_info *process)
{
    const struct nmt_section_info *jvm = nmt_process_section(process, NMT_JVM_SECTION);
    struct nmt_usage outside = nmt_jvm_sum(process, NMT_JVM_OUTSIDE_NMT);
    const struct nmt_group_info *parts;
    guint count = nmt_jvm_rows(process, NMT_JVM_OUTSIDE_NMT, &parts);

    if (!jvm)
        return json_null();
    return json_pack(
        "{ss? so sI sI}", "version", *jvm->version ? jvm->version : NULL, "not_visible_to_nmt",
        nmt_json_without_peaks(json_pack("{so}", "parts", nmt_json_groups(parts, count)), &outside),
        "undecided_resident", nmt_jvm_sum(process, NMT_JVM_UNDECIDED).resident, "repeated_resident",
        process->repeated);
}

static void add_members(json_t *object, const struct nmt_process_info *process)
{
    for (guint i = 0; i < process->categories->len; i++) {
        const struct nmt_malloc_usage *arenas =
            arenas_of(process, nmt_process_category(process, i)->name);

        if (arenas)
            json_object_set_new(
                json_array_get(json_object_get(object, "categories"), i), "arenas",
                json_pack("{sI sI}", "bytes", arenas->bytes, "count", arenas->count));
    }
    json_object_set_new(object, "jvm", jvm_object(process));
}

const struct nmt_presenter nmt_jvm_presenter = {put_summary, put_arenas, put_outside_nmt,
                                                add_members, hotspot_page_script};
