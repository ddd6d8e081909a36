/* The structures of each release of CPython, as far as they are read. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "managed.h"

/* These are the same in all. */
#define NMT_PY_TYPE 8
#define NMT_PY_SIZE 16
#define NMT_PY_BYTES_HEADER 32
#define NMT_PY_STR_STATE 32
#define NMT_PY_DICT_KEYS 32
#define NMT_PY_DICT_VALUES 40
#define NMT_PY_MODULE_DICT 16
#define NMT_PY_MODULE_NAME 48
#define NMT_PY_TYPE_DESTRUCTOR 48
#define NMT_PY_GC_BYTES 16

enum nmt_python_line_table {
    NMT_PY_LNOTAB,
    NMT_PY_LINE_RANGES,
    NMT_PY_LOCATIONS
};

struct nmt_python_layout {
    uint8_t minor;
    enum nmt_python_line_table line_table;
    struct nmt_interpreter_layout walk; /* `interpreters` is an offset in _PyRuntime */
    uint16_t frame_locals;
    uint8_t code_local_names;
    uint16_t type_shared_keys;
    uint8_t values_header; /* before the values of a dictionary whose keys are shared */
    uint8_t tuple_items;
    uint8_t generator_frame; /* 0 if that is an object of its own */
};

/* NULL for a release that is not known. */
const struct nmt_python_layout *nmt_python_layout_of(unsigned minor);

#define NMT_PY_PUBLISHED_WORDS 12

/*
 * From 3.13 on _PyRuntime begins with offsets, some of which move between patch releases. Returns
 * false if they are not those of this release.
 */
bool nmt_python_layout_adopt(struct nmt_python_layout *layout,
                             const uint64_t published[NMT_PY_PUBLISHED_WORDS]);
