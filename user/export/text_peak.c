#include "export/text_peak.h"

#include <inttypes.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "diagnose/peak.h"
#include "diagnose/review.h"

#define USUAL_TOP 10
#define BRIEF_TOP 3

static const char *title_of(enum nmt_peak_kind kind)
{
    return kind == NMT_PEAK_OF_MALLOC ? "malloc" : "malloc and own mappings";
}

static uint64_t distance(uint64_t one, uint64_t other)
{
    return MAX(one, other) - MIN(one, other);
}

/* Empty if it rounds to nothing. */
static struct nmt_label change_label(const struct nmt_text *text, uint64_t now, uint64_t old)
{
    struct nmt_label label = {""};

    if (nmt_scaled(distance(now, old), text->scale))
        g_snprintf(label.text, sizeof(label.text), " %c%s", now > old ? '+' : '-',
                   nmt_scaled_label(distance(now, old), text->scale).text);
    return label;
}

static void put_row(const struct nmt_text *text, const struct nmt_breakdown *breakdown,
                    const struct nmt_amount *amounts, bool compares, const char *label)
{
    uint64_t bytes = amounts[NMT_NEW].bytes;

    fprintf(text->stream, "%14s", nmt_scaled_label(bytes, text->scale).text);
    if (compares)
        fprintf(text->stream, "%-13s ", change_label(text, bytes, amounts[NMT_OLD].bytes).text);
    else
        fprintf(text->stream, " %4.0f%%  ", nmt_percent(bytes, breakdown->totals[NMT_NEW].bytes));
    nmt_text_untrusted(text, label);
    if (amounts[NMT_NEW].count)
        fprintf(text->stream, " #%" PRIu64, amounts[NMT_NEW].count);
    fputc('\n', text->stream);
}

static uint64_t weight_of(const struct nmt_portion *portion)
{
    return distance(portion->amounts[NMT_NEW].bytes, portion->amounts[NMT_OLD].bytes);
}

static int heaviest_first(const void *one, const void *other)
{
    return NMT_COMPARE(weight_of(*(const struct nmt_portion *const *)other),
                       weight_of(*(const struct nmt_portion *const *)one));
}

static void put_rows(const struct nmt_text *text, struct nmt_breakdown *breakdown, bool compares,
                     uint64_t top)
{
    struct nmt_amount rest[NMT_SIDES] = {breakdown->totals[NMT_OLD], breakdown->totals[NMT_NEW]};
    guint listed = 0;

    g_ptr_array_sort(breakdown->portions, heaviest_first);
    for (; listed < MIN(breakdown->portions->len, top ? top : USUAL_TOP); listed++) {
        const struct nmt_portion *portion = breakdown->portions->pdata[listed];

        if (weight_of(portion) < text->scale)
            break;
        put_row(text, breakdown, portion->amounts, compares, portion->label);
        for (enum nmt_side side = NMT_OLD; side < NMT_SIDES; side++) {
            rest[side].bytes -= portion->amounts[side].bytes;
            rest[side].count -= portion->amounts[side].count;
        }
    }
    g_autofree char *others = g_strdup_printf("(%u more)", breakdown->portions->len - listed);
    if (listed < breakdown->portions->len)
        put_row(text, breakdown, rest, compares, others);
    fputc('\n', text->stream);
}

void nmt_text_peak(const struct nmt_text *text, const struct nmt_process_info *process,
                   uint64_t top)
{
    for (enum nmt_peak_kind kind = 0;
         process->peak.is_known && kind <= nmt_peak_main_kind(process, NULL); kind++) {
        uint64_t bytes = nmt_peak_total(process, kind).bytes;

        if (bytes < text->scale)
            continue;
        g_autoptr(nmt_breakdown_t) breakdown = nmt_peak_breakdown(NULL, process, kind);
        fprintf(text->stream, "Live at the peak of %s, %s", title_of(kind),
                nmt_scaled_label(bytes, text->scale).text);
        if (nmt_peak_is_known(process))
            fprintf(text->stream, " at %.3f s", nmt_clock_seconds(nmt_peak_time(process, kind)));
        fputs(":\n", text->stream);
        put_rows(text, breakdown, false, top);
    }
}

void nmt_text_peak_diff(const struct nmt_text *text, const struct nmt_process_diff *diff,
                        uint64_t top)
{
    const struct nmt_process_info *old = diff->sides[NMT_OLD];
    const struct nmt_process_info *new = diff->sides[NMT_NEW];
    bool has_rows = (!old || nmt_peak_is_known(old)) && (!new || nmt_peak_is_known(new));

    for (enum nmt_peak_kind kind = 0;
         !text->lacks_malloc && kind <= (has_rows ? nmt_peak_main_kind(old, new) : 0); kind++) {
        g_autoptr(nmt_breakdown_t) breakdown = nmt_peak_breakdown(old, new, kind);
        uint64_t now = breakdown->totals[NMT_NEW].bytes;
        uint64_t before = breakdown->totals[NMT_OLD].bytes;

        if (MAX(now, before) < text->scale)
            continue;
        fprintf(text->stream, "Peak of %s: %s%s\n", title_of(kind),
                nmt_scaled_label(now, text->scale).text, change_label(text, now, before).text);
        if (has_rows)
            put_rows(text, breakdown, true, top);
        else
            fputc('\n', text->stream);
    }
}

void nmt_text_peak_in_brief(const struct nmt_text *text, const struct nmt_process_info *process)
{
    enum nmt_peak_kind kind = nmt_peak_main_kind(process, NULL);
    uint64_t peak = nmt_peak_total(process, kind).bytes;
    uint64_t end = MAX(process->total.resident, process->total.malloc.bytes);

    if (!nmt_peak_is_known(process) || nmt_excess(peak, end) < MAX(NMT_MIN_NOTABLE_BYTES, end / 4))
        return;
    g_autoptr(nmt_breakdown_t) breakdown = nmt_peak_breakdown(NULL, process, kind);
    fprintf(text->stream, "\nAt %.1f s, %s peaked at %s, not all of it necessarily resident:\n",
            nmt_clock_seconds(nmt_peak_time(process, kind)), title_of(kind),
            nmt_size_label(peak).text);
    for (guint i = 0; i < MIN(breakdown->portions->len, BRIEF_TOP); i++) {
        const struct nmt_portion *portion = breakdown->portions->pdata[i];
        uint64_t bytes = portion->amounts[NMT_NEW].bytes;

        if (nmt_percent(bytes, peak) < 2)
            break;
        fprintf(text->stream, "%12s %4.0f%%  ", nmt_size_label(bytes).text,
                nmt_percent(bytes, peak));
        nmt_text_untrusted(text, portion->label);
        fputc('\n', text->stream);
    }
}

bool nmt_text_peak_changed(const struct nmt_text *text, const struct nmt_usage *now,
                           const struct nmt_usage *old)
{
    return distance(now->malloc.peak_bytes, old->malloc.peak_bytes) >= text->scale ||
           distance(now->mmap.peak_committed, old->mmap.peak_committed) >= text->scale;
}

static void put_own_peak(const struct nmt_text *text, const char *indent, const char *name,
                         uint64_t now, uint64_t old)
{
    if (distance(now, old) >= text->scale)
        fprintf(text->stream, "%s(%s peak: %s%s)\n", indent, name,
                nmt_scaled_label(now, text->scale).text, change_label(text, now, old).text);
}

void nmt_text_row_at_peak(const struct nmt_text *text, const char *indent,
                          const struct nmt_usage *now, const struct nmt_usage *old)
{
    if (!old) {
        if (now->at_peak.bytes >= text->scale)
            fprintf(text->stream, "%s(at the process's peak: %s #%" PRIu64 ")\n", indent,
                    nmt_scaled_label(now->at_peak.bytes, text->scale).text, now->at_peak.count);
        return;
    }
    /* A row that is at its peak on both sides has shown this change already. */
    if (!text->lacks_malloc &&
        (now->malloc.peak_bytes > now->malloc.bytes || old->malloc.peak_bytes > old->malloc.bytes))
        put_own_peak(text, indent, "malloc", now->malloc.peak_bytes, old->malloc.peak_bytes);
    if (now->mmap.peak_committed > now->mmap.committed ||
        old->mmap.peak_committed > old->mmap.committed)
        put_own_peak(text, indent, "mmap", now->mmap.peak_committed, old->mmap.peak_committed);
}
