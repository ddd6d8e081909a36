/* A byte of a process's code that differs from its file, as a breakpoint does. */
#pragma once

#include <stdint.h>

struct nmt_patch {
    uint64_t address;
    uint8_t byte; /* as it is now */
};
