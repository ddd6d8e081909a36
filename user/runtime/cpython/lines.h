/* From an instruction of a code object to its line, by the table of that release. */
#pragma once

#include <stddef.h>

#include "runtime/cpython/layout.h"

struct nmt_python_lines {
    enum nmt_python_line_table format;
    const uint8_t *table;
    size_t size;
    uint32_t first_line;
};

/* `position` is as the frame has it: in bytes for NMT_PY_LNOTAB, else in instructions. 0 if none.
 */
uint32_t nmt_python_line_at(const struct nmt_python_lines *lines, int32_t position);
