/* A function or variable in a symbol table. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct nmt_symbol {
    uint64_t address;
    const char *name; /* owned by the Elf that it came from */
    uint32_t size;
    bool global : 1;
    bool hidden : 1;      /* global, perhaps, but not for other binaries to call */
    int to_function : 30; /* in a part such as f.cold: how many bytes on f begins; else 0 */
};
