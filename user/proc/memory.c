#include "proc/memory.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/files.h"
#include "proc/pagemap.h"
#include "proc/proc.h"

#define MIN_LARGE_READ 16384

struct nmt_memory nmt_memory_open(int view)
{
    g_autofree char *status = nmt_proc_read(view, "status");

    return (struct nmt_memory){.mem = openat(view, "mem", O_RDONLY | O_CLOEXEC),
                               .pagemap = openat(view, "pagemap", O_RDONLY | O_CLOEXEC),
                               .tid = (pid_t)nmt_proc_field(status, "Pid:")};
}

void nmt_memory_close(struct nmt_memory *memory)
{
    nmt_fd_close(&memory->mem);
    nmt_fd_close(&memory->pagemap);
}

/*
 * process_vm_readv is three times as fast as the mem file, but pins the pages, and the kernel
 * gives the target its own copy of any that it shared with a fork.
 */
bool nmt_memory_read(void *memory, uint64_t address, void *buffer, size_t size)
{
    const struct nmt_memory *from = memory;
    struct iovec local = {buffer, size};
    struct iovec remote = {GSIZE_TO_POINTER(address), size};

    if (size >= MIN_LARGE_READ && nmt_pagemap_is_unshared(from->pagemap, address, address + size) &&
        process_vm_readv(from->tid, &local, 1, &remote, 1, 0) == (ssize_t)size)
        return true;
    return pread(from->mem, buffer, size, (off_t)address) == (ssize_t)size;
}
