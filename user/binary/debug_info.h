/* The DWARF of one binary, which is large and so is loaded on first use. Threads may share it. */
#pragma once

#include "binary/cfi.h"
#include "binary/elf_file.h"
#include "binary/lines.h"

struct nmt_debug_info;

/*
 * `file` is the binary or its debug file, and must outlive it. `name` is the binary's in a warning.
 * Takes over `search`.
 */
struct nmt_debug_info *nmt_debug_info_new(const struct nmt_elf_file *file, const char *name,
                                          struct nmt_debug_search *search);
void nmt_debug_info_free(struct nmt_debug_info *info);

/* As nmt_image_debug_warning. Only the first reason is kept; a NULL one is none. */
const char *nmt_debug_info_warning(const struct nmt_debug_info *info);
void nmt_debug_info_note(struct nmt_debug_info *info, const GError *reason);

/* As nmt_cfi_rule, from .debug_frame. */
bool nmt_debug_info_rule(struct nmt_debug_info *info, uint64_t address,
                         struct nmt_unwind_rule *rule);

/* As nmt_image_lines_are_loaded and nmt_image_load_lines. */
bool nmt_debug_info_lines_are_loaded(const struct nmt_debug_info *info);
void nmt_debug_info_load_lines(struct nmt_debug_info *info);

/* As nmt_lines_at. */
unsigned nmt_debug_info_source_at(struct nmt_debug_info *info, uint64_t address,
                                  struct nmt_source_position positions[NMT_MAX_INLINE_DEPTH]);

/* As nmt_image_dwarf_bytes and nmt_image_split_dwarf_bytes. */
uint64_t nmt_debug_info_bytes(const struct nmt_debug_info *info);
uint64_t nmt_debug_info_split_bytes(struct nmt_debug_info *info);

/* NULL if there is none. Unlock it either way. */
Dwarf *nmt_debug_info_lock(struct nmt_debug_info *info);
void nmt_debug_info_unlock(struct nmt_debug_info *info);

/* As nmt_image_split_dwarf. */
Dwarf *nmt_debug_info_split(struct nmt_debug_info *info, Dwarf_Die *skeleton);
