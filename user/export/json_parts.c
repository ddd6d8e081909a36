#include "export/json_parts.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"

/* ASCII only, so that no name can steer a terminal that the JSON is printed on. */
#define DUMP_FLAGS (JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12))
#define JSON_VERSION 1

void nmt_json_members(FILE *stream, json_t *object)
{
    json_dumpf(object, stream, DUMP_FLAGS | JSON_EMBED);
    json_decref(object);
}

void nmt_json_separate(FILE *stream, size_t index)
{
    fputs(index ? ",\n" : "\n", stream);
}

json_t *nmt_json_with_usage(json_t *object, const struct nmt_usage *usage)
{
    const struct nmt_malloc_usage *heap = &usage->malloc;

    json_object_update_new(
        object,
        json_pack("{sI sI sI s{sI sI sI sI sI sI} s{sI sI sI}}", "reserved",
                  nmt_usage_reserved(usage), "committed", nmt_usage_committed(usage), "resident",
                  usage->resident, "malloc", "bytes", heap->bytes, "count", heap->count,
                  "peak_bytes", heap->peak_bytes, "peak_count", heap->peak_count, "allocations",
                  heap->allocations, "allocated_bytes", heap->allocated_bytes, "mmap", "reserved",
                  usage->mmap.reserved, "committed", usage->mmap.committed, "peak_committed",
                  usage->mmap.peak_committed));
    return object;
}

json_t *nmt_json_without_peaks(json_t *object, const struct nmt_usage *usage)
{
    nmt_json_with_usage(object, usage);
    json_object_update_new(
        json_object_get(object, "malloc"),
        json_pack("{sn sn sn sn}", "peak_bytes", "peak_count", "allocations", "allocated_bytes"));
    json_object_set_new(json_object_get(object, "mmap"), "peak_committed", json_null());
    return object;
}

json_t *nmt_json_groups(const struct nmt_group_info *groups, guint count)
{
    json_t *array = json_array();

    for (guint i = 0; i < count; i++)
        json_array_append_new(
            array,
            nmt_json_without_peaks(json_pack("{ss}", "name", groups[i].name), &groups[i].usage));
    return array;
}

json_t *nmt_json_address(uint64_t address)
{
    return json_sprintf("0x%016" PRIx64, address);
}

json_t *nmt_json_document(const struct nmt_snapshot *snapshot)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(snapshot->time / G_USEC_PER_SEC);
    g_autofree char *stamp = time ? g_date_time_format_iso8601(time) : NULL;

    return json_pack("{ss si ss ss? sf ss ss}", "format", "nmtrace", "version", JSON_VERSION,
                     "level", nmt_snapshot_level_name(snapshot), "time", stamp, "duration",
                     (double)snapshot->duration / 1e9, "host", snapshot->host, "kernel",
                     snapshot->kernel);
}

json_t *nmt_json_strings(const char *const *strings, size_t count)
{
    json_t *array = json_array();

    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_string(strings[i]));
    return array;
}

json_t *nmt_json_process(const struct nmt_process_info *process)
{
    json_t *modules = json_array();

    for (guint ref = 1; ref <= process->modules->len; ref++) {
        const struct nmt_module_info *module = nmt_process_module(process, ref);

        json_array_append_new(modules, json_pack("{ss ss? ss so}", "path", module->path, "build_id",
                                                 module->build_id, "name", module->name, "bias",
                                                 nmt_json_address(module->bias)));
    }
    return json_pack("{si ss ss sb so sb s{sI sI}}", "pid", (int)process->pid, "comm",
                     process->comm, "cmdline", process->cmdline, "exited", process->exited,
                     "modules", modules, "exact", process->exact, "lost", "events",
                     process->lost_events, "stacks", process->lost_stacks);
}

static json_t *field_value(const struct nmt_field *field, const void *object)
{
    if (field->words || !nmt_field_is_number(field))
        return json_pack("s?", nmt_field_text(field, object));

    uint64_t number = nmt_field_number(field, object);
    if (field->type == NMT_FIELD_DURATION)
        return json_real(nmt_clock_seconds(number));
    return field->type == NMT_FIELD_BOOL ? json_boolean(number) : json_integer((json_int_t)number);
}

/* A field that does not apply is left out, and a group with none left is null. */
static void add_field(json_t *object, const struct nmt_field *field, const void *site)
{
    const char *dot = strchr(field->shown_as, '.');
    bool applies = nmt_field_applies(field, site);

    if (dot) {
        size_t length = (size_t)(dot - field->shown_as);

        if (!json_is_object(json_object_getn(object, field->shown_as, length)))
            json_object_setn_new(object, field->shown_as, length,
                                 applies ? json_object() : json_null());
        object = json_object_getn(object, field->shown_as, length);
    }
    if (applies)
        json_object_set_new(object, dot ? dot + 1 : field->shown_as, field_value(field, site));
}

void nmt_json_add_site_fields(json_t *object, const struct nmt_site_info *site, bool of_identity)
{
    NMT_FOR_FIELDS (field, &nmt_site_schema)
        if (field->shown_as && field->is_identity == of_identity)
            add_field(object, field, site);
}

json_t *nmt_json_site(const struct nmt_process_info *process, const struct nmt_site_info *site)
{
    json_t *object =
        json_pack("{ss sb}", "category", nmt_process_category(process, site->category)->name,
                  "truncated", site->end != NMT_END_ENTRY);

    nmt_json_add_site_fields(object, site, true);
    return object;
}

static char *render_frame(const struct nmt_process_info *process,
                          const struct nmt_frame_info *frame)
{
    const struct nmt_module_info *module = nmt_process_module(process, frame->module_ref);
    json_t *object = json_pack(
        "{so ss? so? ss? ss? so? sb}", "address", nmt_json_address(frame->address), "function",
        frame->function, "offset",
        frame->function && !frame->inlined ? json_integer((json_int_t)frame->offset) : NULL,
        "module", module ? module->name : NULL, "file", frame->file, "line",
        frame->line ? json_integer(frame->line) : NULL, "inlined", frame->inlined);
    char *text = json_dumps(object, DUMP_FLAGS);

    json_decref(object);
    return text;
}

GHashTable *nmt_json_frame_cache(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, free);
}

void nmt_json_write_site(FILE *stream, json_t *members, const struct nmt_process_info *process,
                         const struct nmt_site_info *site, GHashTable *frame_cache)
{
    fputc('{', stream);
    nmt_json_members(stream, members);
    fputs(", \"frames\": [", stream);
    for (uint32_t depth = 0; depth < site->frame_count; depth++) {
        const struct nmt_frame_info *frame = nmt_site_frame(process, site, depth);
        char *text = g_hash_table_lookup(frame_cache, frame);

        if (!text) {
            text = render_frame(process, frame);
            g_hash_table_insert(frame_cache, (void *)frame, text);
        }
        fputs(depth ? ", " : "", stream);
        fputs(text, stream);
    }
    fputs("]}", stream);
}
