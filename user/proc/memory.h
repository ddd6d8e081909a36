/* Reading another process's memory, in a way that changes nothing for it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct nmt_memory {
    int mem;
    int pagemap;
    pid_t tid;
};

/* `view` is a live thread's /proc directory. If it cannot be opened, every read fails. */
struct nmt_memory nmt_memory_open(int view);
void nmt_memory_close(struct nmt_memory *memory);

/* All or nothing. `memory` is a struct nmt_memory, so that this can serve as a callback. */
bool nmt_memory_read(void *memory, uint64_t address, void *buffer, size_t size);
