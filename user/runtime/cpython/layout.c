#include "runtime/cpython/layout.h"

#include <glib.h>
#include <string.h>

enum published_word {
    COOKIE,
    VERSION,
    IS_FREE_THREADED,
    INTERPRETERS_HEAD = 5,
    INTERPRETER_NEXT = 8,
    THREADS_HEAD
};

#define WITH_FRAME_OBJECTS                                                                         \
    .interpreters = 32, .interpreter_threads = 8, .thread_next = 8, .thread_id = 176,              \
    .thread_frame = 24, .frame_previous = 24, .frame_code = 32, .code_first_line = 40,             \
    .code_name = 112, .code_file = 104, .code_lines = 120, .ascii_bytes = 48, .compact_bytes = 72

#define SINCE_3_11                                                                                 \
    .thread_next = 8, .frame_position = 56, .code_name = 128, .code_file = 112, .code_lines = 136

#define SINCE_3_12                                                                                 \
    SINCE_3_11, .frame_previous = 8, .code_first_line = 68, .code_version = 92, .ascii_bytes = 40, \
                .compact_bytes = 56

/* From the DWARF of each release. `make runtimes` tests them all. */
static const struct nmt_python_layout layouts[] = {
    {9, NMT_PY_LNOTAB, {WITH_FRAME_OBJECTS, .frame_position = 104}, 360, 72, 864, 0, 24, 0},
    {10, NMT_PY_LINE_RANGES, {WITH_FRAME_OBJECTS, .frame_position = 96}, 352, 72, 872, 0, 24, 0},
    {11,
     NMT_PY_LOCATIONS,
     {SINCE_3_11, .interpreters = 40, .interpreter_threads = 16, .thread_id = 152,
      .thread_frame = 56, .has_calls = true, .call_frame = 8, .call_previous = 16,
      .frame_previous = 48, .frame_code = 32, .frame_owner = 69, .frame_is_entry = 68,
      .code_first_line = 72, .code_first_traceable = 168, .code_instructions = 184,
      .ascii_bytes = 48, .compact_bytes = 72},
     72,
     96,
     872,
     0,
     24,
     80},
    {12,
     NMT_PY_LOCATIONS,
     {SINCE_3_12, .interpreters = 40, .interpreter_threads = 72, .thread_id = 136,
      .thread_frame = 56, .has_calls = true, .frame_owner = 70, .code_first_traceable = 176,
      .code_instructions = 192},
     72,
     96,
     880,
     0,
     24,
     72},
    {13,
     NMT_PY_LOCATIONS,
     {SINCE_3_12, .thread_id = 152, .thread_frame = 72, .frame_owner = 70,
      .code_first_traceable = 184, .code_instructions = 200},
     72,
     96,
     880,
     8,
     24,
     72},
    {14,
     NMT_PY_LOCATIONS,
     {SINCE_3_12, .thread_id = 152, .thread_frame = 72, .frame_owner = 74,
      .code_first_traceable = 192, .code_instructions = 208},
     80,
     96,
     880,
     8,
     32,
     72}};

const struct nmt_python_layout *nmt_python_layout_of(unsigned minor)
{
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++)
        if (layouts[i].minor == minor)
            return &layouts[i];
    return NULL;
}

bool nmt_python_layout_adopt(struct nmt_python_layout *layout,
                             const uint64_t published[NMT_PY_PUBLISHED_WORDS])
{
    if (memcmp(&published[COOKIE], "xdebugpy", sizeof(*published)) != 0 ||
        published[VERSION] >> 16 != (3U << 8 | layout->minor) || published[IS_FREE_THREADED] ||
        (published[INTERPRETERS_HEAD] | published[INTERPRETER_NEXT] | published[THREADS_HEAD]) >
            UINT16_MAX)
        return false;
    layout->walk.interpreters = published[INTERPRETERS_HEAD];
    layout->walk.interpreter_next = (uint16_t)published[INTERPRETER_NEXT];
    layout->walk.interpreter_threads = (uint16_t)published[THREADS_HEAD];
    return true;
}
