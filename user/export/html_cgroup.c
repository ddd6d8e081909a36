#include "export/html_cgroup.h"

#include "base/container.h"
#include "diagnose/cgroup_words.h"
#include "export/html_parts.h"

static void put_charges(struct nmt_html_table *row, const char *column, const GArray *charges)
{
    struct nmt_html_table table = nmt_html_open(row, column);

    for (guint i = 0; i < charges->len; i++) {
        const struct nmt_charge *charge = nmt_charge_at(charges, i);

        nmt_html_row(&table);
        nmt_html_text(&table, "kind", nmt_charge_kind_names[charge->kind]);
        nmt_html_text(&table, "name", charge->name);
        nmt_html_sentence(&table, "contents", nmt_charge_contents(charge));
        nmt_html_sentence(&table, "holder", nmt_charge_holder(charge));
        nmt_html_number(&table, "pid", charge->pid);
        nmt_html_number(&table, "bytes", charge->bytes);
        nmt_html_signed(&table, "growth", charge->growth);
        nmt_html_flag(&table, "isGrowing", charge->is_growing);
        nmt_html_flag(&table, "isInferred", nmt_charge_is_inferred(charge));
        nmt_html_flag(&table, "isReclaimable", nmt_charge_is_reclaimable(charge));
    }
    nmt_html_close(&table);
}

static void put_cgroup(struct nmt_html_table *row, const struct nmt_cgroup_info *cgroup)
{
    nmt_html_text(row, "path", cgroup->path);
    nmt_html_sentence(row, "label", cgroup->path ? nmt_container_label(cgroup->path) : NULL);
    nmt_html_flag(row, "wasRead", cgroup->version);
    nmt_html_flag(row, "isOwn", cgroup->is_own);
    nmt_html_flag(row, "isFilling", cgroup->is_filling);
    nmt_html_flag(row, "hasGrowth", cgroup->watched);
    nmt_html_number(row, "others", cgroup->others);
    nmt_html_number(row, "age", cgroup->age);
    nmt_html_number(row, "usage", cgroup->usage);
    nmt_html_number(row, "limit", cgroup->limit);
    nmt_html_number(row, "headroom", cgroup->headroom);
    nmt_html_number(row, "reclaimable", cgroup->reclaimable);
    nmt_html_number(row, "swap", cgroup->swap);
    nmt_html_number(row, "oomKills", cgroup->oom_kills);
    nmt_html_signed(row, "growth", cgroup->growth);
    nmt_html_sentence(row, "outlook", nmt_cgroup_outlook(cgroup));
    nmt_html_sentence(row, "neighbours", nmt_cgroup_neighbours(cgroup));
    nmt_html_strings(row, "warnings", cgroup->warnings);
    put_charges(row, "rows", cgroup->rows);
    put_charges(row, "holdings", cgroup->holdings);
}

void nmt_html_cgroups(struct nmt_html_table *root, const struct nmt_snapshot *snapshot)
{
    struct nmt_html_table table = nmt_html_open(root, "cgroups");

    for (guint i = 0; i < snapshot->cgroups->len; i++) {
        nmt_html_row(&table);
        put_cgroup(&table, nmt_cgroup_at(snapshot->cgroups, i));
    }
    nmt_html_close(&table);
}
