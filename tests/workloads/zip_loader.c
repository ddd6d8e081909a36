/*
 * Maps libraries from inside an archive, as Android's linker does and glibc's cannot, and calls the
 * last: `zip_loader ARCHIVE FUNCTION OFFSET...`
 */
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>

#include "workload.h"

#define RESERVED MIB

struct library {
    char *base;
    uint64_t dynamic[DT_NUM];
};

static void map_segment(char *base, const Elf64_Phdr *segment, int fd, size_t offset)
{
    size_t slack = segment->p_vaddr % PAGE;
    char *start = base + segment->p_vaddr;
    int access = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                 (segment->p_flags & PF_X ? PROT_EXEC : 0);

    require(segment->p_vaddr + segment->p_memsz <= RESERVED, "the library's size");
    if (segment->p_memsz > segment->p_filesz)
        require(mprotect(start - slack, slack + segment->p_memsz, access) == 0, "mprotect");
    require(mmap(start - slack, slack + segment->p_filesz, access, MAP_PRIVATE | MAP_FIXED, fd,
                 (off_t)(offset + segment->p_offset - slack)) != MAP_FAILED,
            "mmap");
    if (segment->p_memsz > segment->p_filesz)
        memset(start + segment->p_filesz, 0, segment->p_memsz - segment->p_filesz);
}

static const Elf64_Sym *symbols_of(const struct library *library)
{
    return (const Elf64_Sym *)(library->base + library->dynamic[DT_SYMTAB]);
}

static const char *name_of(const struct library *library, const Elf64_Sym *symbol)
{
    return library->base + library->dynamic[DT_STRTAB] + symbol->st_name;
}

static void relocate(const struct library *library, int table_tag, int size_tag)
{
    const Elf64_Rela *table = (const Elf64_Rela *)(library->base + library->dynamic[table_tag]);

    for (size_t i = 0; i < library->dynamic[size_tag] / sizeof(*table); i++) {
        const Elf64_Sym *symbol = &symbols_of(library)[ELF64_R_SYM(table[i].r_info)];
        char *value = symbol->st_shndx || !symbol->st_name
                          ? library->base + symbol->st_value
                          : dlsym(RTLD_DEFAULT, name_of(library, symbol));

        *(uintptr_t *)(library->base + table[i].r_offset) = (uintptr_t)value + table[i].r_addend;
    }
}

static struct library load(int fd, size_t offset)
{
    struct library library = {
        .base = mmap(NULL, RESERVED, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)};
    Elf64_Ehdr page[PAGE / sizeof(Elf64_Ehdr)];

    require(pread(fd, page, sizeof(page), (off_t)offset) == sizeof(page), "pread");
    const Elf64_Phdr *segments = (const Elf64_Phdr *)((char *)page + page->e_phoff);
    for (int i = 0; i < page->e_phnum; i++) {
        const Elf64_Dyn *entry = (const Elf64_Dyn *)(library.base + segments[i].p_vaddr);

        if (segments[i].p_type == PT_LOAD)
            map_segment(library.base, &segments[i], fd, offset);
        for (; segments[i].p_type == PT_DYNAMIC && entry->d_tag; entry++)
            if (entry->d_tag < DT_NUM)
                library.dynamic[entry->d_tag] = entry->d_un.d_val;
    }
    relocate(&library, DT_RELA, DT_RELASZ);
    relocate(&library, DT_JMPREL, DT_PLTRELSZ);
    return library;
}

int main(int argc, char **argv)
{
    struct library library = {0};

    require(argc > 3, "usage");
    int fd = open(argv[1], O_RDONLY | O_CLOEXEC);
    for (int i = 3; i < argc; i++)
        library = load(fd, number(argv[i]));

    const Elf64_Sym *symbol = symbols_of(&library);
    while (strcmp(name_of(&library, symbol), argv[2]) != 0)
        symbol++;
    checkpoint("ready");
    ((void (*)(long))(library.base + symbol->st_value))(1000); /* main's line */
    checkpoint("done");
    return 0;
}
