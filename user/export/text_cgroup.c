#include "export/text_cgroup.h"

#include <inttypes.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/container.h"
#include "diagnose/cause_words.h"
#include "diagnose/cgroup_words.h"
#include "diagnose/review.h"

#define BRIEF_CGROUPS 2
#define BRIEF_ROWS 5
#define BRIEF_PERCENT 2
#define NOTABLE_AGE (10 * NMT_SECOND)

/* One screen has scale 0, and gives each size its own unit. */
static struct nmt_label size_of(uint64_t bytes, uint64_t scale)
{
    return scale ? nmt_scaled_label(bytes, scale) : nmt_size_label(bytes);
}

static void put_heading(const struct nmt_text *text, const struct nmt_cgroup_info *cgroup,
                        uint64_t scale)
{
    g_autofree char *place = cgroup->path ? nmt_container_label(cgroup->path) : g_strdup("cgroup");

    *place = g_ascii_toupper(*place);
    nmt_text_untrusted(text, place);
    if (cgroup->version)
        fprintf(text->stream, " uses %s", size_of(cgroup->usage, scale).text);
    if (cgroup->limit)
        fprintf(text->stream, " of its limit of %s", size_of(cgroup->limit, scale).text);
    if (cgroup->others)
        fprintf(text->stream, ", with %" PRIu64 " other process%s", cgroup->others,
                cgroup->others == 1 ? "" : "es");
    if (cgroup->age >= NOTABLE_AGE)
        fprintf(text->stream, ", as seen %.0f s before", nmt_clock_seconds(cgroup->age));
    fputs(":\n", text->stream);
}

static void put_charge(const struct nmt_text *text, const struct nmt_charge *charge, uint64_t usage,
                       uint64_t scale)
{
    g_autofree char *contents = nmt_charge_contents(charge);
    g_autofree char *holder = nmt_charge_holder(charge);

    fprintf(text->stream, "%12s ", size_of(charge->bytes, scale).text);
    if (usage)
        fprintf(text->stream, "%4.0f%% ", nmt_percent(charge->bytes, usage));
    fputc(' ', text->stream);
    nmt_text_untrusted(text, contents);
    fputs(holder                           ? ", held by "
          : nmt_charge_is_inferred(charge) ? ", not open (inferred)"
                                           : "",
          text->stream);
    nmt_text_untrusted(text, holder ? holder : "");
    if (charge->is_growing || (scale && charge->growth))
        fprintf(text->stream, ", %s%s",
                charge->is_growing   ? "growing by "
                : charge->growth < 0 ? "-"
                                     : "+",
                nmt_rate_label(charge->growth).text);
    fputc('\n', text->stream);
}

static void put_ending(const struct nmt_text *text, const struct nmt_cgroup_info *cgroup,
                       uint64_t scale)
{
    /* On one screen, the verdict has the outlook. */
    g_autofree char *outlook = scale ? nmt_cgroup_outlook(cgroup) : nmt_cgroup_neighbours(cgroup);

    if (cgroup->version)
        fprintf(text->stream, "  The kernel can take back about %s.",
                size_of(cgroup->reclaimable, scale).text);
    if (cgroup->swap)
        fprintf(text->stream, " Another %s is in swap.", size_of(cgroup->swap, scale).text);
    if (cgroup->oom_kills)
        fprintf(text->stream, " It has had %" PRIu64 " OOM kill%s.", cgroup->oom_kills,
                cgroup->oom_kills == 1 ? "" : "s");
    fputs(cgroup->version ? "\n" : "", text->stream);
    if (outlook) {
        fputs("  ", text->stream);
        nmt_text_untrusted(text, outlook);
        fputc('\n', text->stream);
    }
    for (guint i = 0; i < cgroup->warnings->len; i++) {
        fputs("  Partial: ", text->stream);
        nmt_text_untrusted(text, g_array_index(cgroup->warnings, const char *, i));
        fputc('\n', text->stream);
    }
}

static bool is_whole_in_rows(const struct nmt_cgroup_info *cgroup, const struct nmt_charge *holding)
{
    for (guint i = 0; i < cgroup->rows->len; i++) {
        const struct nmt_charge *row = nmt_charge_at(cgroup->rows, i);

        if (row->bytes == holding->bytes && row->pid == holding->pid &&
            g_str_equal(row->name, holding->name))
            return true;
    }
    return false;
}

static void put_ledger(const struct nmt_text *text, const struct nmt_cgroup_info *cgroup)
{
    unsigned omitted = 0;
    unsigned listed = 0;

    put_heading(text, cgroup, text->scale);
    for (guint i = 0; i < cgroup->rows->len; i++) {
        if (nmt_charge_at(cgroup->rows, i)->bytes < text->scale && text->scale > 1)
            omitted++;
        else
            put_charge(text, nmt_charge_at(cgroup->rows, i), cgroup->usage, text->scale);
    }
    for (guint i = 0; i < cgroup->holdings->len; i++) {
        const struct nmt_charge *holding = nmt_charge_at(cgroup->holdings, i);

        if (is_whole_in_rows(cgroup, holding))
            continue;
        omitted += holding->bytes < text->scale;
        if (holding->bytes < text->scale)
            continue;
        if (!listed++ && cgroup->version)
            fputs("  Held, though these rows have less of it, or none:\n", text->stream);
        put_charge(text, holding, 0, text->scale);
    }
    put_ending(text, cgroup, text->scale);
    fputc('\n', text->stream);
    nmt_text_omitted(text, omitted, "rows");
}

void nmt_text_cgroups(const struct nmt_text *text, const struct nmt_snapshot *snapshot)
{
    for (guint i = 0; i < snapshot->cgroups->len; i++)
        put_ledger(text, nmt_cgroup_at(snapshot->cgroups, i));
}

static void put_briefly(const struct nmt_text *text, const struct nmt_cgroup_info *cgroup)
{
    struct nmt_charge rest = {.name = "The rest", .bytes = cgroup->usage};

    fputc('\n', text->stream);
    put_heading(text, cgroup, 0);
    for (guint i = 0; i < MIN(cgroup->rows->len, BRIEF_ROWS); i++) {
        const struct nmt_charge *row = nmt_charge_at(cgroup->rows, i);

        if (nmt_percent(row->bytes, cgroup->usage) < BRIEF_PERCENT && !row->is_growing)
            continue;
        put_charge(text, row, cgroup->usage, 0);
        rest.bytes = nmt_excess(rest.bytes, row->bytes);
    }
    if (nmt_percent(rest.bytes, cgroup->usage) >= 0.5)
        put_charge(text, &rest, cgroup->usage, 0);
    put_ending(text, cgroup, 0);
}

void nmt_text_cgroups_briefly(const struct nmt_text *text, const struct nmt_snapshot *snapshot)
{
    unsigned count = 0;

    for (guint i = 0; i < snapshot->cgroups->len; i++) {
        const struct nmt_cgroup_info *cgroup = nmt_cgroup_at(snapshot->cgroups, i);
        bool is_tight =
            cgroup->limit && (cgroup->is_filling || cgroup->headroom < cgroup->limit / 10);

        if ((cgroup->is_own || is_tight || !cgroup->version) && ++count <= BRIEF_CGROUPS)
            put_briefly(text, cgroup);
    }
    if (count > BRIEF_CGROUPS)
        fprintf(text->stream, "And %u more cgroups, which --format json lists.\n",
                count - BRIEF_CGROUPS);
}
