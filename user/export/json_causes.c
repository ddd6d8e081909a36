#include "export/json_causes.h"

#include "diagnose/verdict.h"

static json_t *integer_if(bool is_known, int64_t number)
{
    return is_known ? json_integer(number) : json_null();
}

static json_t *members_of(const struct nmt_cause *cause)
{
    json_t *sites = json_array();

    for (guint i = 0; i < cause->sites->len; i++)
        json_array_append_new(sites, json_integer(g_array_index(cause->sites, uint32_t, i)));
    json_t *object = json_pack(
        "{si ss ss? sI so sb ss? ss? so ss? ss? so ss? so ss? ss ss}", "pid", cause->process->pid,
        "kind", nmt_cause_kind_names[cause->kind], "basis", nmt_basis_names[cause->basis], "bytes",
        cause->bytes, "growth", integer_if(cause->has_growth, cause->growth), "growing",
        cause->is_growing, "function", cause->function, "file", cause->file, "line",
        integer_if(cause->line, cause->line), "second_function", cause->second, "type", cause->type,
        "count", integer_if(cause->count, (int64_t)cause->count), "holder", cause->holder, "sites",
        sites, "evidence", cause->evidence, "text", cause->text, "advice", cause->advice);
    json_t *pids = json_array();
    for (guint i = 0; i < (cause->pids ? cause->pids->len : 1); i++)
        json_array_append_new(pids,
                              json_integer(cause->pids ? g_array_index(cause->pids, uint32_t, i)
                                                       : cause->process->pid));
    json_object_set_new(object, "pids", pids);
    if (cause->process->death.is_known)
        json_object_set_new(object, "gained", json_integer((json_int_t)cause->gained));
    return object;
}

json_t *nmt_json_causes(const struct nmt_snapshot *snapshot)
{
    g_autoptr(GArray) causes = nmt_causes(snapshot, NULL);
    g_autofree char *verdict = nmt_verdict(snapshot, causes);
    json_t *array = json_array();

    for (guint i = 0; i < causes->len; i++)
        json_array_append_new(array, members_of(nmt_cause_at(causes, i)));
    return json_pack("{ss so}", "verdict", verdict, "causes", array);
}
