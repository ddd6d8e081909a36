/*
 * Go's table of functions (.gopclntab), which stripping leaves: names, lines, inlined calls and the
 * size of each frame. It may be hostile. Once open it does not change, so threads may share it.
 */
#pragma once

#include "binary/image.h"
#include "runtime/go/module.h"

struct nmt_go_table;

/* NULL if it is damaged. It borrows `file`. Without `function_data` it gives no lines. */
struct nmt_go_table *nmt_go_table_open(const struct nmt_elf_file *file,
                                       const struct nmt_go_module *module);
void nmt_go_table_free(struct nmt_go_table *table);

/* Has the image name and unwind Go's functions by the table, which must last as long. */
void nmt_go_table_install(const struct nmt_go_table *table, struct nmt_image *image);

/* Of two with one name, the larger: the other only adapts its arguments. NULL if there is none. */
const struct nmt_symbol *nmt_go_table_named(const struct nmt_go_table *table, const char *name);
const struct nmt_symbol *nmt_go_table_at(const struct nmt_go_table *table, uint64_t address);

/* The rule's CFA is always an offset from the stack pointer. False outside Go's functions. */
bool nmt_go_table_rule(const struct nmt_go_table *table, uint64_t address,
                       struct nmt_unwind_rule *rule);

/* For code that was inlined: the address that stands for its call. Otherwise 0. */
uint64_t nmt_go_table_inlined_at(const struct nmt_go_table *table, uint64_t address);
