/* The DWARF of one file, which is large and so is loaded on first use. Threads may share it. */
#pragma once

#include "binary/cfi.h"
#include "binary/elf_file.h"
#include "binary/lines.h"

struct nmt_debug_info;

/* `file` must outlive it. `root` is the target's root directory, or -1, and stays the caller's. */
struct nmt_debug_info *nmt_debug_info_new(const struct nmt_elf_file *file, int root);
void nmt_debug_info_free(struct nmt_debug_info *info);

/* As nmt_cfi_rule, from .debug_frame. */
bool nmt_debug_info_rule(struct nmt_debug_info *info, uint64_t address,
                         struct nmt_unwind_rule *rule);

/* As nmt_image_lines_are_loaded and nmt_image_load_lines. */
bool nmt_debug_info_lines_are_loaded(const struct nmt_debug_info *info);
void nmt_debug_info_load_lines(struct nmt_debug_info *info);

/* As nmt_lines_at. */
unsigned nmt_debug_info_source_at(struct nmt_debug_info *info, uint64_t address,
                                  struct nmt_source_position positions[NMT_MAX_INLINE_DEPTH]);

/* NULL if there is none. Unlock it either way. */
Dwarf *nmt_debug_info_lock(struct nmt_debug_info *info);
void nmt_debug_info_unlock(struct nmt_debug_info *info);
