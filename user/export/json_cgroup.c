#include "export/json_cgroup.h"

#include "base/clock.h"
#include "base/container.h"

static json_t *integer_if(bool is_known, uint64_t number)
{
    return is_known ? json_integer((json_int_t)number) : json_null();
}

static json_t *charges_of(const struct nmt_cgroup_info *cgroup, const GArray *charges)
{
    json_t *array = json_array();

    for (guint i = 0; i < charges->len; i++) {
        const struct nmt_charge *charge = nmt_charge_at(charges, i);
        json_t *object =
            json_pack("{ss ss sI so sb sb}", "name", charge->name, "kind",
                      nmt_charge_kind_names[charge->kind], "bytes", charge->bytes, "growth",
                      integer_if(cgroup->watched, (uint64_t)charge->growth), "growing",
                      charge->is_growing, "reclaimable", nmt_charge_is_reclaimable(charge));

        if (charge->count)
            json_object_update_new(
                object,
                json_pack("{sI so ss? ss? so sb sb}", "count", charge->count, "pid",
                          integer_if(charge->pid, charge->pid), "comm", charge->comm, "largest",
                          charge->largest, "unread",
                          integer_if(nmt_charge_is_of_sockets(charge), charge->unread), "mapped",
                          charge->is_mapped, "inferred", nmt_charge_is_inferred(charge)));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *ledger_of(const struct nmt_cgroup_info *cgroup)
{
    double seconds_left = nmt_cgroup_seconds_left(cgroup);
    bool is_read = cgroup->version;
    json_t *warnings = json_array();

    for (guint i = 0; i < cgroup->warnings->len; i++)
        json_array_append_new(warnings,
                              json_string(g_array_index(cgroup->warnings, const char *, i)));
    return json_pack(
        "{so so so sb so sf so so so so so so so so so}", "usage",
        integer_if(is_read, cgroup->usage), "limit", integer_if(cgroup->limit, cgroup->limit),
        "version", integer_if(is_read, cgroup->version), "own", cgroup->is_own, "other_processes",
        integer_if(is_read && cgroup->knows_members, cgroup->others), "age",
        nmt_clock_seconds(cgroup->age), "growth",
        integer_if(is_read && cgroup->watched, (uint64_t)cgroup->growth), "reclaimable",
        integer_if(is_read, cgroup->reclaimable), "headroom",
        integer_if(cgroup->limit, cgroup->headroom), "seconds_to_limit",
        seconds_left < 0 ? json_null() : json_real(seconds_left), "swap_usage",
        integer_if(is_read, cgroup->swap), "oom_kills", integer_if(is_read, cgroup->oom_kills),
        "rows", charges_of(cgroup, cgroup->rows), "holdings", charges_of(cgroup, cgroup->holdings),
        "warnings", warnings);
}

json_t *nmt_json_cgroup(const char *path, const struct nmt_cgroup_info *cgroup)
{
    struct nmt_container container = nmt_container_of(path);
    json_t *object = json_pack("{ss? ss?}", "container", *container.id ? container.id : NULL, "pod",
                               *container.pod ? container.pod : NULL);

    if (cgroup)
        json_object_update_new(object, ledger_of(cgroup));
    return object;
}
