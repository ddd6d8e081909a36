#include "runtime/v8/inlining.h"

#include "base/files.h"
#include "runtime/v8/names.h"
#include "runtime/v8/objects.h"
#include "runtime/v8/positions.h"

/* Fields move between releases, so each is looked for, by its kind, among so many words. */
#define FIELDS_SEARCHED 10
#define STREAM_HEADER_WORDS 4
#define MAX_STREAM_HEADER_BYTES 64
#define INLINED_IN_ITSELF UINT32_MAX

/* Where the instructions of a code object begin. The word before points to what holds them. */
static uint64_t start_of(const struct nmt_v8_objects *objects, uint64_t code)
{
    if (nmt_v8_kind_of(objects, code) != NMT_V8_CODE_OBJECT)
        return 0;
    if (objects->types->code_header_bytes)
        return nmt_v8_address(code) + objects->types->code_header_bytes;
    for (int i = 1; i < FIELDS_SEARCHED; i++) {
        uint64_t stream = nmt_v8_word(objects, code, i);
        uint64_t start = stream & 1 ? nmt_v8_word(objects, code, i + 1) : 0;

        if (start && !(start & 1) && start - stream < MAX_STREAM_HEADER_BYTES)
            return start;
    }
    return 0;
}

static uint64_t code_at(const struct nmt_v8_objects *objects, uint64_t start)
{
    uint64_t code = start - objects->types->code_header_bytes + 1;

    if (objects->types->code_header_bytes)
        return start_of(objects, code) == start ? code : 0;
    for (int i = 1; i <= STREAM_HEADER_WORDS; i++) {
        code = nmt_v8_word(objects, start + 1, -i);
        if (start_of(objects, code) == start)
            return code;
    }
    return 0;
}

/* The first of an object's words from `*index` on that points to that kind; or 0. */
static uint64_t find_field(const struct nmt_v8_objects *objects, uint64_t object,
                           enum nmt_v8_kind kind, int *index)
{
    for (int end = *index + FIELDS_SEARCHED; *index < end;) {
        uint64_t field = nmt_v8_word(objects, object, (*index)++);

        if (nmt_v8_kind_of(objects, field) == kind)
            return field;
    }
    return 0;
}

/* A function points first to its baseline code, or to its copy of the interpreter, or neither. */
static uint64_t own_code_of(const struct nmt_v8_objects *objects, uint64_t function)
{
    uint64_t data = nmt_v8_word(objects, function, 1);

    return start_of(objects, nmt_v8_kind_of(objects, data) == NMT_V8_INTERPRETER_DATA
                                 ? nmt_v8_word(objects, data, 2)
                                 : data);
}

static bool find_start(const struct nmt_v8_objects *objects, uint64_t literals, uint32_t index,
                       uint64_t own_start, uint64_t *start)
{
    uint64_t function = nmt_v8_element(objects, literals, index);

    *start = index == INLINED_IN_ITSELF ? own_start : own_code_of(objects, function);
    return index == INLINED_IN_ITSELF || nmt_v8_kind_of(objects, function) == NMT_V8_FUNCTION;
}

int nmt_v8_find_inlined(const struct nmt_perf_place *place, uint64_t starts[NMT_PERF_MAX_INLINED])
{
    if (!nmt_v8_is_optimised(place->entry->name))
        return 0;
    NMT_AUTOCLOSE int memory = nmt_process_open_memory(place->process);
    const struct nmt_v8_objects objects = {nmt_v8_types_of(place->host), memory};
    uint64_t code = code_at(&objects, place->entry->start);
    int in_code = 1;
    int in_data = 1;
    /* Its data for deoptimisation come just before its positions, and have the rest. */
    uint64_t data = find_field(&objects, code, NMT_V8_ARRAY, &in_code);
    uint64_t literals = find_field(&objects, data, NMT_V8_WEAK_ARRAY, &in_data);
    g_autoptr(GBytes) inlinings =
        literals ? nmt_v8_bytes(&objects, find_field(&objects, data, NMT_V8_BYTES, &in_data))
                 : NULL;
    if (!inlinings)
        return -1;
    if (!g_bytes_get_size(inlinings))
        return 0;

    g_autoptr(GBytes) positions = nmt_v8_bytes(&objects, nmt_v8_word(&objects, code, in_code));
    uint32_t indices[NMT_PERF_MAX_INLINED];
    int count = positions
                    ? nmt_v8_inlined_at(positions, inlinings, place->address - place->entry->start,
                                        indices, NMT_PERF_MAX_INLINED)
                    : -1;

    for (int i = 0; i < count; i++)
        if (!find_start(&objects, literals, indices[i], place->entry->start, &starts[i]))
            return -1;
    return count;
}
