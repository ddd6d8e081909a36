/* Finding a Go binary's function table, and the runtime's record of its sections (moduledata). */
#pragma once

#include "base/spans.h"
#include "runtime/go/release.h"

#define NMT_GO_TABLE_1_18 0xfffffff0
#define NMT_GO_TABLE_1_20 0xfffffff1

/* How the table begins. The last five are offsets from there. */
struct nmt_go_table_header {
    uint32_t magic;
    uint8_t sizes[4];
    uint64_t function_count;
    uint64_t file_count;
    uint64_t unused;
    uint64_t names;
    uint64_t units;
    uint64_t files;
    uint64_t values;
    uint64_t functions;
};

/* The addresses are those that the file was linked at. */
struct nmt_go_module {
    struct nmt_span table;
    uint64_t text;
    struct nmt_span data; /* these two hold all the variables that have pointers */
    struct nmt_span bss;
    uint64_t function_data; /* 0 without a layout */
};

/* `layout` may be NULL. */
bool nmt_go_module_find(const struct nmt_elf_file *file, const struct nmt_go_layout *layout,
                        struct nmt_go_module *module);
