#include "runtime/cpython/frames.h"

#include <string.h>

#include "base/arithmetic.h"
#include "runtime/cpython/lines.h"
#include "runtime/cpython/str.h"

#define MAX_KEPT_BYTES (32 * NMT_MIB)
#define BYTES_FOR_CODE 512
#define EVALUATOR "_PyEval_EvalFrameDefault"

struct code {
    char *name;
    char *file;
    uint32_t first_line;
    GByteArray *lines;  /* the bytes object, as far as it has come */
    GHashTable *frames; /* by position */
};

struct nmt_python_frames {
    struct nmt_interleaver interleaver;
    struct nmt_frames *frames;
    struct nmt_python_layout layout;
    GHashTable *codes; /* by identity */
    uint64_t kept_bytes;
    unsigned resets;
    bool lacks_names;
};

static void free_code(void *data)
{
    struct code *code = data;

    g_free(code->name);
    g_free(code->file);
    g_byte_array_unref(code->lines);
    g_hash_table_unref(code->frames);
    g_free(code);
}

static struct code *code_of(struct nmt_python_frames *python, const struct nmt_event *event)
{
    struct code *code = g_hash_table_lookup(python->codes, GSIZE_TO_POINTER(event->address));

    if (code)
        return code;
    if (python->kept_bytes > MAX_KEPT_BYTES) {
        g_hash_table_remove_all(python->codes);
        python->kept_bytes = 0;
        python->resets++;
    }
    code = g_new(struct code, 1);
    *code = (struct code){.first_line = (uint32_t)event->size,
                          .lines = g_byte_array_new(),
                          .frames = g_hash_table_new(NULL, NULL)};
    g_hash_table_insert(python->codes, GSIZE_TO_POINTER(event->address), code);
    python->kept_bytes += BYTES_FOR_CODE;
    return code;
}

/* Several threads and processes may describe the same code at once. */
void nmt_python_frames_learn(struct nmt_python_frames *python, const struct nmt_event *event,
                             size_t size)
{
    struct code *code = code_of(python, event);
    size_t bytes = size - sizeof(*event);

    if (event->detail == NMT_CODE_NAME && !code->name)
        code->name = nmt_python_str_text(&python->layout, event + 1, bytes);
    else if (event->detail == NMT_CODE_FILE && !code->file)
        code->file = nmt_python_str_text(&python->layout, event + 1, bytes);
    else if (event->detail == NMT_CODE_LINES && event->old_size == code->lines->len)
        g_byte_array_append(code->lines, (const uint8_t *)(event + 1), (guint)bytes);
    else
        return;
    python->kept_bytes += bytes;
}

static uint32_t line_at(const struct nmt_python_frames *python, const struct code *code,
                        uint32_t position)
{
    uint64_t size = 0;

    if (code->lines->len < NMT_PY_BYTES_HEADER)
        return 0;
    memcpy(&size, code->lines->data + NMT_PY_SIZE, sizeof(size));
    struct nmt_python_lines lines = {python->layout.line_table,
                                     code->lines->data + NMT_PY_BYTES_HEADER,
                                     code->lines->len - NMT_PY_BYTES_HEADER, code->first_line};

    /* The other formats end before a position that was cut off, but this one would go on. */
    return lines.size == size || lines.format != NMT_PY_LNOTAB
               ? nmt_python_line_at(&lines, (int32_t)position)
               : 0;
}

static const struct nmt_module *module_of(const struct nmt_python_frames *python)
{
    return nmt_frames_module(python->frames, NULL, NMT_PYTHON_MODULE, 0);
}

static const struct nmt_frame *frame_of(struct nmt_python_frames *python,
                                        const struct nmt_managed_frame *managed)
{
    struct code *code = g_hash_table_lookup(python->codes, GSIZE_TO_POINTER(managed->identity));
    void *key = GUINT_TO_POINTER(managed->position);

    if (!code || !code->name)
        return NULL;
    const struct nmt_frame *frame = g_hash_table_lookup(code->frames, key);
    if (frame)
        return frame;
    uint32_t offset = (uint32_t)MAX((int32_t)managed->position, 0) *
                      (python->layout.line_table == NMT_PY_LNOTAB ? 1 : 2);
    frame = nmt_frames_managed_frame(
        python->frames, module_of(python),
        &(struct nmt_managed_position){code->name, code->file, managed->code + offset, offset,
                                       line_at(python, code, managed->position)});
    g_hash_table_insert(code->frames, key, (void *)frame);
    return frame;
}

struct merging {
    struct nmt_python_frames *python;
    struct nmt_managed_frames rest;
    struct nmt_unwound *into;
    bool is_whole;
};

static void append(const struct merging *merging, const struct nmt_frame *frame)
{
    if (merging->into->count < NMT_MAX_UNWOUND)
        merging->into->frames[merging->into->count++] = frame;
    else
        merging->into->end = NMT_END_DEPTH;
}

/* The frames that the next call of the interpreter runs. */
static unsigned next_call(struct nmt_managed_frames rest)
{
    unsigned count = 0;

    while (count < rest.count && !rest.frames[count++].anchor)
        ;
    return count;
}

static void append_call(struct merging *merging)
{
    for (unsigned count = next_call(merging->rest); count; count--, merging->rest.count--) {
        const struct nmt_managed_frame *managed = merging->rest.frames++;
        const struct nmt_frame *frame = frame_of(merging->python, managed);

        merging->is_whole &= frame != NULL;
        append(merging,
               frame ? frame
                     : nmt_frames_frame(merging->python->frames, NULL, managed->code, false));
    }
}

/* A stripped binary has no name for the cold part of the evaluator, so an anchor says more. */
static bool runs_next_call(const struct merging *merging, const struct nmt_unwound *native,
                           unsigned index)
{
    const struct nmt_symbol *symbol = native->frames[index]->symbol;

    if (!merging->rest.count)
        return false;
    uint32_t anchor = merging->rest.frames[next_call(merging->rest) - 1].anchor;
    if (anchor > NMT_SOME_ANCHOR && index + 1 < native->count)
        return anchor < native->bottoms[index + 1];
    return symbol && g_str_has_prefix(symbol->name, EVALUATOR);
}

static bool merge(struct nmt_interleaver *interleaver, struct nmt_unwound *unwound,
                  struct nmt_managed_frames managed, G_GNUC_UNUSED const GArray *code)
{
    struct merging merging = {(struct nmt_python_frames *)interleaver, managed, unwound, true};
    struct nmt_unwound native = *unwound;

    unwound->count = unwound->first;
    for (unsigned i = native.first; i < native.count; i++) {
        if (runs_next_call(&merging, &native, i))
            append_call(&merging);
        else
            append(&merging, native.frames[i]);
    }
    /* Python's own chain goes on where the native one breaks off. */
    while (merging.rest.count)
        append_call(&merging);
    merging.python->lacks_names |= !merging.is_whole;
    return merging.is_whole;
}

static void forget_code_frames(G_GNUC_UNUSED void *identity, void *code, G_GNUC_UNUSED void *data)
{
    g_hash_table_remove_all(((struct code *)code)->frames);
}

static void forget_frames(struct nmt_interleaver *interleaver)
{
    g_hash_table_foreach(((struct nmt_python_frames *)interleaver)->codes, forget_code_frames,
                         NULL);
}

static void free_frames(struct nmt_interleaver *interleaver)
{
    g_hash_table_unref(((struct nmt_python_frames *)interleaver)->codes);
    g_free(interleaver);
}

struct nmt_python_frames *nmt_python_frames_new(struct nmt_frames *frames,
                                                const struct nmt_python_layout *layout)
{
    struct nmt_python_frames *python = g_new(struct nmt_python_frames, 1);

    *python =
        (struct nmt_python_frames){.interleaver = {merge, forget_frames, free_frames},
                                   .frames = frames,
                                   .layout = *layout,
                                   .codes = g_hash_table_new_full(NULL, NULL, NULL, free_code)};
    return python;
}

struct nmt_interleaver *nmt_python_frames_interleaver(struct nmt_python_frames *python)
{
    return &python->interleaver;
}

unsigned nmt_python_frames_resets(const struct nmt_python_frames *python)
{
    return python->resets;
}

bool nmt_python_frames_lack_names(const struct nmt_python_frames *python)
{
    return python->lacks_names;
}
