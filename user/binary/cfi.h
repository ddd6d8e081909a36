/* Call frame information, reduced to what it takes to find a frame's caller. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

#include "arch/frames.h"

/* False if `cfi` does not cover the address, or in a way that cannot be reduced. */
bool nmt_cfi_rule(Dwarf_CFI *cfi, uint64_t address, struct nmt_unwind_rule *rule);

/* Whether `table`, the .eh_frame_hdr at `table_address` or NULL, lists a function at `address`. */
bool nmt_cfi_starts_function(const Elf_Data *table, uint64_t table_address, uint64_t address);
