#include "export/json_peak.h"

#include "base/clock.h"
#include "diagnose/peak.h"

static const char *const peak_names[] = {"peak", "peak_with_mappings"};

static json_t *members_of(struct nmt_amount amount)
{
    return json_pack("{sI sI}", "bytes", amount.bytes, "count", amount.count);
}

static json_t *amount_or_change(const struct nmt_amount *amounts, bool compares)
{
    json_t *object =
        members_of((struct nmt_amount){amounts[NMT_NEW].bytes - amounts[NMT_OLD].bytes,
                                       amounts[NMT_NEW].count - amounts[NMT_OLD].count});

    if (compares)
        json_object_update_new(object, json_pack("{so so}", "old", members_of(amounts[NMT_OLD]),
                                                 "new", members_of(amounts[NMT_NEW])));
    return object;
}

json_t *nmt_json_portions(const struct nmt_breakdown *breakdown, bool compares, bool with_sites)
{
    json_t *array = json_array();

    for (guint i = 0; i < breakdown->portions->len; i++) {
        const struct nmt_portion *portion = breakdown->portions->pdata[i];
        json_t *object = json_pack("{ss ss? ss? so?}", "name", portion->label, "function",
                                   portion->function, "file", portion->file, "line",
                                   portion->line ? json_integer(portion->line) : NULL);
        json_t *sites = with_sites ? json_array() : NULL;

        json_object_update_new(object, amount_or_change(portion->amounts, compares));
        for (guint k = 0; sites && k < portion->sites->len; k++)
            json_array_append_new(sites, json_integer(g_array_index(portion->sites, uint32_t, k)));
        if (sites)
            json_object_set_new(object, "sites", sites);
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *peak_members(const struct nmt_process_info *old, const struct nmt_process_info *new,
                            enum nmt_peak_kind kind, bool compares)
{
    if ((old && !nmt_peak_is_known(old)) || (new && !nmt_peak_is_known(new)))
        return json_null();
    g_autoptr(nmt_breakdown_t) breakdown = nmt_peak_breakdown(old, new, kind);
    json_t *object = amount_or_change(breakdown->totals, compares);

    if (new && !compares)
        json_object_set_new(object, "time", json_real(nmt_clock_seconds(nmt_peak_time(new, kind))));
    json_object_set_new(object, "causes", nmt_json_portions(breakdown, compares, !compares));
    return object;
}

void nmt_json_add_peaks(json_t *object, const struct nmt_process_info *process)
{
    const struct nmt_death_info *death = &process->death;

    for (enum nmt_peak_kind kind = 0; kind < NMT_PEAK_KIND_COUNT; kind++)
        json_object_set_new(object, peak_names[kind], peak_members(NULL, process, kind, false));
    json_object_set_new(object, "death",
                        death->is_known
                            ? json_pack("{sf sf sI sI}", "time", nmt_clock_seconds(death->time),
                                        "gains_since", nmt_clock_seconds(death->since), "rss",
                                        process->kernel.rss, "unplaced", death->unplaced)
                            : json_null());
}

void nmt_json_add_peak_changes(json_t *object, const struct nmt_process_diff *diff)
{
    for (enum nmt_peak_kind kind = 0; kind < NMT_PEAK_KIND_COUNT; kind++)
        json_object_set_new(object, peak_names[kind],
                            peak_members(diff->sides[NMT_OLD], diff->sides[NMT_NEW], kind, true));
}

json_t *nmt_json_with_moments(json_t *object, const struct nmt_process_info *process,
                              const struct nmt_usage *usage)
{
    if (nmt_peak_is_known(process))
        json_object_set_new(object, "at_peak",
                            json_pack("{sI sI sI}", "bytes", usage->at_peak.bytes, "count",
                                      usage->at_peak.count, "with_mappings",
                                      usage->at_peak.with_mappings));
    if (process->death.is_known)
        json_object_set_new(
            object, "at_death",
            json_pack("{sI sI}", "bytes", usage->at_death.bytes, "gained", usage->at_death.gained));
    return object;
}
