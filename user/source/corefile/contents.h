/* What has been read from the headers of a core file. */
#pragma once

#include "binary/elf_file.h"
#include "heap/memory.h"

struct nmt_core_file {
    struct nmt_elf_file *file;
    GArray *segments; /* where each range of memory is stored */
    GArray *vmas;     /* a file's mapping that was not stored has no access */
    GArray *stored;   /* sealed span sets: the pages that hold anything but zeros */
    GArray *missing;  /* past the end of the file */
    GArray *threads;  /* struct nmt_thread_state */
    bool has_files;   /* it says which files were mapped */
    pid_t pid;
    char *comm;
    char *cmdline;
};
