/* An ELF core file, the kernel's or gcore's, which may be truncated or hostile. */
#pragma once

#include "source/corefile/contents.h"

struct nmt_core_file *nmt_core_file_open(const char *path, GError **error);
void nmt_core_file_free(struct nmt_core_file *core);

/* All or nothing. `core` is a struct nmt_core_file, so that this can serve as a callback. */
bool nmt_core_file_read(void *core, uint64_t address, void *buffer, size_t size);

/* Whether it is a regular file that begins as a core file does. */
bool nmt_core_file_is_elf(const char *path);
