/* The ways in which huge page loaders put a copy in the place of code. Here it is malloc's. */
#pragma once

#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <sys/mman.h>

#include "workload.h"

#define CODE (PROT_READ | PROT_EXEC)
#define FRESH (MAP_PRIVATE | MAP_ANONYMOUS)

struct text {
    char *start;
    size_t size;
    const char *path;
    off_t offset;
};

static inline int find_segment(struct dl_phdr_info *module, size_t unused, void *found)
{
    uintptr_t wanted = (uintptr_t)malloc - module->dlpi_addr;

    (void)unused;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        struct text *text = (struct text *)found;
        size_t lead = segment->p_vaddr % PAGE;

        if (segment->p_type != PT_LOAD || wanted - segment->p_vaddr >= segment->p_memsz)
            continue;
        text->start = (char *)(module->dlpi_addr + segment->p_vaddr - lead);
        text->size = (lead + segment->p_memsz + PAGE - 1) / PAGE * PAGE;
        text->path = module->dlpi_name;
        text->offset = (off_t)(segment->p_offset - lead);
        return 1;
    }
    return 0;
}

static inline struct text text_of_malloc(void)
{
    struct text text;

    require(dl_iterate_phdr(find_segment, &text), "dl_iterate_phdr");
    return text;
}

static inline void *map_or_die(void *address, size_t size, int prot, int flags, int fd, off_t at)
{
    void *mapped = mmap(address, size, prot, flags, fd, at);

    require(mapped != MAP_FAILED, "mmap");
    return mapped;
}

static inline void *spare_copy(struct text text)
{
    return memcpy(map_or_die(NULL, text.size, PROT_READ | PROT_WRITE, FRESH, -1, 0), text.start,
                  text.size);
}

static inline void replace_by_move(struct text text)
{
    void *copy = spare_copy(text);

    mprotect(copy, text.size, CODE);
    require(mremap(copy, text.size, text.size, MREMAP_MAYMOVE | MREMAP_FIXED, text.start) ==
                text.start,
            "mremap");
}

static inline void replace_by_refill(struct text text)
{
    void *copy = spare_copy(text);

    map_or_die(text.start, text.size, PROT_READ | PROT_WRITE, FRESH | MAP_FIXED, -1, 0);
    memcpy(text.start, copy, text.size);
    munmap(copy, text.size);
    mprotect(text.start, text.size, CODE);
}

static inline void replace_by_executable_refill(struct text text)
{
    void *copy = spare_copy(text);

    map_or_die(text.start, text.size, CODE | PROT_WRITE, FRESH | MAP_FIXED, -1, 0);
    memcpy(text.start, copy, text.size);
    munmap(copy, text.size);
}

static inline void replace_by_file(struct text text)
{
    int file = memfd_create("text", 0);

    require(write(file, text.start, text.size) == (ssize_t)text.size, "write");
    munmap(text.start, text.size);
    map_or_die(text.start, text.size, CODE, MAP_PRIVATE | MAP_FIXED, file, 0);
    close(file);
}

static inline void replace_by_hint(struct text text)
{
    void *copy = spare_copy(text);

    munmap(text.start, text.size);
    require(map_or_die(text.start, text.size, PROT_READ | PROT_WRITE, FRESH, -1, 0) == text.start,
            "the hint");
    memcpy(text.start, copy, text.size);
    mprotect(text.start, text.size, CODE);
    munmap(copy, text.size);
}

static void (*const replacements[])(struct text) = {replace_by_move, replace_by_refill,
                                                    replace_by_executable_refill, replace_by_file,
                                                    replace_by_hint};
