#include "export/text_rows.h"

#include <inttypes.h>

#include "base/arithmetic.h"
#include "base/text.h"

#define NAME_COLUMNS 26

static const char *const cut_reasons[NMT_END_COUNT] = {
    [NMT_END_DEPTH] = "(cut at --depth)",
    [NMT_END_NO_UNWIND_INFO] = "(cut: no way to unwind further)",
    [NMT_END_STACK_BYTES] = "(cut at --stack-bytes)",
    [NMT_END_LOST] = "(cut: the rest of the stack was lost)",
    [NMT_END_SITE_LIMIT] = "(all call sites past --max-sites)"};

void nmt_text_untrusted(const struct nmt_text *text, const char *string)
{
    const char *rest = string;

    /* Nearly all is plain ASCII, and a long report prints millions of names. */
    while (g_ascii_isprint(*rest))
        rest++;
    g_autofree char *printable = *rest ? nmt_text_printable(string) : NULL;
    fputs(printable ? printable : string, text->stream);
}

static void put_change(const struct nmt_text *text, uint64_t now, uint64_t old)
{
    uint64_t change = now > old ? now - old : old - now;

    if (nmt_scaled(change, text->scale))
        fprintf(text->stream, " %c%s", now > old ? '+' : '-',
                nmt_scaled_label(change, text->scale).text);
}

static void put_amount(const struct nmt_text *text, const char *label, uint64_t now,
                       const uint64_t *old)
{
    fprintf(text->stream, "%s%s", label, nmt_scaled_label(now, text->scale).text);
    if (old)
        put_change(text, now, *old);
}

static void put_count(const struct nmt_text *text, const struct nmt_usage *now,
                      const struct nmt_usage *old)
{
    struct nmt_text unscaled = {.stream = text->stream, .scale = 1};

    put_amount(&unscaled, " #", now->malloc.count, old ? &old->malloc.count : NULL);
}

static void put_sums(const struct nmt_text *text, const struct nmt_usage *now,
                     const struct nmt_usage *old)
{
    uint64_t old_reserved = old ? nmt_usage_reserved(old) : 0;
    uint64_t old_committed = old ? nmt_usage_committed(old) : 0;

    put_amount(text, "reserved=", nmt_usage_reserved(now), old ? &old_reserved : NULL);
    put_amount(text, ", committed=", nmt_usage_committed(now), old ? &old_committed : NULL);
}

static void put_mmap(const struct nmt_text *text, const struct nmt_usage *now,
                     const struct nmt_usage *old)
{
    put_amount(text, "reserved=", now->mmap.reserved, old ? &old->mmap.reserved : NULL);
    put_amount(text, ", committed=", now->mmap.committed, old ? &old->mmap.committed : NULL);
}

static void put_resident(const struct nmt_text *text, const char *label,
                         const struct nmt_usage *now, const struct nmt_usage *old)
{
    put_amount(text, label, now->resident, old ? &old->resident : NULL);
}

static void put_malloc_peak(const struct nmt_text *text, const struct nmt_malloc_usage *usage)
{
    if (usage->peak_bytes && usage->peak_bytes == usage->bytes)
        fputs(" (at peak)", text->stream);
    else if (usage->peak_bytes > usage->bytes && nmt_scaled(usage->peak_bytes, text->scale))
        fprintf(text->stream, " (peak=%s #%" PRIu64 ")",
                nmt_scaled_label(usage->peak_bytes, text->scale).text, usage->peak_count);
}

static void put_mmap_peak(const struct nmt_text *text, const struct nmt_mmap_usage *usage)
{
    if (usage->peak_committed && usage->peak_committed == usage->committed)
        fputs(" (at peak)", text->stream);
    else if (usage->peak_committed > usage->committed &&
             nmt_scaled(usage->peak_committed, text->scale))
        fprintf(text->stream, " (peak=%s)",
                nmt_scaled_label(usage->peak_committed, text->scale).text);
}

void nmt_text_heading(const struct nmt_text *text, const struct nmt_process_info *process)
{
    fprintf(text->stream, "Native Memory Tracking:\n\nProcess %u (", process->pid);
    nmt_text_untrusted(text, process->comm);
    fputc(')', text->stream);
}

void nmt_text_warning(const struct nmt_text *text, const char *warning)
{
    fputs("Warning: ", text->stream);
    nmt_text_untrusted(text, warning);
    fputc('\n', text->stream);
}

void nmt_text_total(const struct nmt_text *text, const struct nmt_usage *now,
                    const struct nmt_usage *old)
{
    if (text->scale > 1)
        fprintf(text->stream, "\n(Omitting categories weighting less than 1%s)\n",
                nmt_scale_name(text->scale));
    fputs("\nTotal: ", text->stream);
    put_sums(text, now, old);
    if (text->lacks_malloc) {
        fputs("\n       malloc: not measured", text->stream);
    } else {
        put_amount(text, "\n       malloc: ", now->malloc.bytes, old ? &old->malloc.bytes : NULL);
        put_count(text, now, old);
    }
    if (!old && nmt_scaled(now->malloc.peak_bytes, text->scale))
        fprintf(text->stream, ", peak=%s #%" PRIu64,
                nmt_scaled_label(now->malloc.peak_bytes, text->scale).text, now->malloc.peak_count);
    fputs("\n       mmap:   ", text->stream);
    put_mmap(text, now, old);
    put_resident(text, "\n       resident: ", now, old);
    fputc('\n', text->stream);
}

bool nmt_text_shows(const struct nmt_text *text, const struct nmt_usage *usage)
{
    uint64_t largest = MAX(MAX(nmt_usage_reserved(usage), usage->resident),
                           MAX(usage->malloc.peak_bytes, usage->mmap.peak_committed));

    /* The row of blocks past the limit has only allocations. */
    return text->scale == 1 || largest >= text->scale ||
           (!usage->malloc.peak_count && usage->malloc.allocations);
}

static bool has_blocks(const struct nmt_usage *usage)
{
    return usage && (usage->malloc.count || usage->malloc.peak_count || usage->malloc.peak_bytes);
}

static bool has_mappings(const struct nmt_usage *usage)
{
    return usage && (usage->mmap.reserved || usage->mmap.peak_committed);
}

void nmt_text_category(const struct nmt_text *text, const char *name, uint64_t threads,
                       const struct nmt_usage *now, const struct nmt_usage *old)
{
    g_autofree char *printable = nmt_text_printable(name);
    bool is_thread = g_str_equal(name, nmt_category_names[NMT_CATEGORY_THREAD]);

    fprintf(text->stream, "-%*s%s (", (int)MAX(1, NAME_COLUMNS - g_utf8_strlen(printable, -1)), "",
            printable);
    put_sums(text, now, old);
    fputs(")\n", text->stream);
    if (is_thread && threads)
        fprintf(text->stream, NMT_CATEGORY_INDENT "(thread #%" PRIu64 ")\n", threads);
    if (!text->lacks_malloc && (has_blocks(now) || has_blocks(old))) {
        put_amount(text, NMT_CATEGORY_INDENT "(malloc=", now->malloc.bytes,
                   old ? &old->malloc.bytes : NULL);
        put_count(text, now, old);
        fputc(')', text->stream);
        if (!old)
            put_malloc_peak(text, &now->malloc);
        fputc('\n', text->stream);
    }
    if (g_str_equal(name, nmt_category_names[NMT_CATEGORY_UNTRACKED]))
        fprintf(text->stream,
                NMT_CATEGORY_INDENT "(allocated=%s #%" PRIu64 "; how much is live is unknown)\n",
                nmt_scaled_label(now->malloc.allocated_bytes, text->scale).text,
                now->malloc.allocations);
    if (has_mappings(now) || has_mappings(old)) {
        fprintf(text->stream, NMT_CATEGORY_INDENT "(%s: ", is_thread ? "stack" : "mmap");
        put_mmap(text, now, old);
        fputc(')', text->stream);
        if (!old)
            put_mmap_peak(text, &now->mmap);
        fputc('\n', text->stream);
    }
    put_resident(text, NMT_CATEGORY_INDENT "(resident=", now, old);
    fputs(")\n", text->stream);
}

static void put_frame(const struct nmt_text *text, const struct nmt_process_info *process,
                      const struct nmt_frame_info *frame)
{
    const struct nmt_module_info *module = nmt_process_module(process, frame->module_ref);

    fprintf(text->stream, "[0x%016" PRIx64 "]", frame->address);
    if (frame->function) {
        fputc(' ', text->stream);
        nmt_text_untrusted(text, frame->function);
        if (frame->inlined)
            fputs(" (inlined)", text->stream);
        else if ((int64_t)frame->offset < 0) /* a cold part lies before its function */
            fprintf(text->stream, "-0x%" PRIx64, -frame->offset);
        else
            fprintf(text->stream, "+0x%" PRIx64, frame->offset);
    }
    if (module) {
        fputs(" in ", text->stream);
        nmt_text_untrusted(text, module->name);
        if (!frame->function && *module->path == '/')
            fprintf(text->stream, "+0x%" PRIx64, frame->address - module->bias);
    }
    if (frame->file) {
        fputs(" at ", text->stream);
        nmt_text_untrusted(text, frame->file);
        if (frame->line)
            fprintf(text->stream, ":%u", frame->line);
    }
}

void nmt_text_stack(const struct nmt_text *text, const struct nmt_process_info *process,
                    const struct nmt_site_info *site, const char *indent)
{
    for (uint32_t depth = 0; depth < site->frame_count; depth++) {
        fputs(indent, text->stream);
        put_frame(text, process, nmt_site_frame(process, site, depth));
        fputc('\n', text->stream);
    }
    if (cut_reasons[site->end])
        fprintf(text->stream, "%s%s\n", indent, cut_reasons[site->end]);
}

static void put_type(const struct nmt_text *text, const char *label,
                     const struct nmt_process_info *process, const struct nmt_site_info *site)
{
    fputs(label, text->stream);
    nmt_text_untrusted(text, nmt_process_category(process, site->category)->name);
}

/* NMT puts the change of a malloc site after its type, and that of a mapping before. */
static void put_malloc_site(const struct nmt_text *text, const struct nmt_process_info *process,
                            const struct nmt_site_info *site, const struct nmt_usage *now,
                            const struct nmt_usage *old)
{
    put_amount(text, NMT_SITE_INDENT "(malloc=", now->malloc.bytes, NULL);
    put_type(text, " type=", process, site);
    if (old)
        put_change(text, now->malloc.bytes, old->malloc.bytes);
    put_count(text, now, old);
    fputc(')', text->stream);
    if (!old)
        put_malloc_peak(text, &now->malloc);
}

static void put_runtime_site(const struct nmt_text *text, const struct nmt_process_info *process,
                             const struct nmt_site_info *site, const struct nmt_usage *now,
                             const struct nmt_usage *old)
{
    bool is_estimate = site->kind == NMT_SITE_OBJECTS && site->frame_count;

    if (!site->frame_count)
        fputs("(no call site is known)\n", text->stream);
    if (old)
        put_resident(text, NMT_SITE_INDENT "(resident=", now, old);
    else
        put_amount(text, NMT_SITE_INDENT "(resident=", site->inferred_bytes, NULL);
    put_type(text, " type=", process, site);
    if (!old && site->type) {
        fprintf(text->stream, ", %" PRIu64 " x ", site->count);
        nmt_text_untrusted(text, site->type);
    }
    fputc(')', text->stream);
    if (is_estimate)
        fprintf(text->stream, " (estimated from %" PRIu64 " samples)", site->inferred_samples);
    if (site->waiting && !old)
        fprintf(text->stream, " (%" PRIu64 " wait here; the last frame started them)",
                site->waiting);
    fputc('\n', text->stream);
    if (site->profile_allocations && !old)
        fprintf(text->stream, NMT_SITE_INDENT "(in the runtime's profile: %s #%" PRIu64 ")\n",
                nmt_scaled_label(site->profile_bytes, text->scale).text, site->profile_count);
}

void nmt_text_site(const struct nmt_text *text, const struct nmt_process_info *process,
                   const struct nmt_site_info *site, const struct nmt_usage *now,
                   const struct nmt_usage *old)
{
    nmt_text_stack(text, process, site, "");
    if (nmt_site_kind_is_of_runtime(site->kind)) {
        put_runtime_site(text, process, site, now, old);
        return;
    }
    if (site->kind == NMT_SITE_FAULT) {
        put_resident(text, NMT_SITE_INDENT "(resident=", now, old);
        put_type(text, " type=", process, site);
        fprintf(text->stream, ") (+/-%s, from %" PRIu64 " sampled faults)\n",
                nmt_scaled_label(MAX(site->resident_error, text->scale), text->scale).text,
                site->samples);
        return;
    }
    if (site->kind == NMT_SITE_MALLOC) {
        put_malloc_site(text, process, site, now, old);
    } else {
        fputs(old ? NMT_SITE_INDENT "(mmap: " : NMT_SITE_INDENT "(", text->stream);
        put_mmap(text, now, old);
        put_type(text, " Type=", process, site);
        fputc(')', text->stream);
        if (!old)
            put_mmap_peak(text, &now->mmap);
    }
    put_resident(text, "\n" NMT_SITE_INDENT "(resident=", now, old);
    fputs(")\n", text->stream);
}

void nmt_text_omitted(const struct nmt_text *text, unsigned count, const char *what)
{
    if (count)
        fprintf(text->stream, "(%u %s weighting less than 1%s each omitted.)\n\n", count, what,
                nmt_scale_name(text->scale));
}
