/*
 * An open ELF file of this architecture, which may be hostile. It is read, never mapped: a mapping
 * would raise SIGBUS if the owner truncated the file. Addresses are those that the file was linked
 * at.
 */
#pragma once

#include <gelf.h>
#include <stdint.h>
#include <sys/stat.h>

#include "binary/zip.h"

struct nmt_elf_file {
    int fd;
    Elf *elf;
    struct stat status; /* when it was opened */
    char *member;       /* its name in the zip archive that `fd` is, or NULL */
    uint64_t start;     /* of its bytes in `fd` */
    uint64_t size;
    void *copy; /* of a member, less its code and DWARF: libelf cannot read at an offset */
    uint64_t entry;
    GArray *segments; /* GElf_Phdr, the loadable ones, with their offsets in `fd` */
    char *build_id;   /* hex, or NULL */
};

/* Takes over `fd`, also on failure. */
struct nmt_elf_file *nmt_elf_file_open(int fd, GError **error);
struct nmt_elf_file *nmt_elf_file_open_member(int fd, const struct nmt_zip_member *member,
                                              GError **error);
void nmt_elf_file_free(struct nmt_elf_file *file);

/* Whether its loadable segments reach as far as that offset in `fd`. */
bool nmt_elf_file_holds(const struct nmt_elf_file *file, uint64_t offset);

/* A new string: `path`, or for a member "`path`!/MEMBER". */
char *nmt_elf_file_full_path(const struct nmt_elf_file *file, const char *path);

/* False if it ends before its segments or section headers do, or has no sections. */
bool nmt_elf_file_is_whole(const struct nmt_elf_file *file);

/* False once it has been rewritten in place, when reading more of it would mix two versions. */
bool nmt_elf_file_unchanged(const struct nmt_elf_file *file);

/* NULL if it is absent, empty, or claims an absurd size. */
Elf_Scn *nmt_elf_file_section(const struct nmt_elf_file *file, const char *name);

bool nmt_elf_file_has_dwarf(const struct nmt_elf_file *file);

/* Reads up to `size` bytes of an executable segment; returns how many. */
size_t nmt_elf_file_read_code(const struct nmt_elf_file *file, uint64_t address, void *buffer,
                              size_t size);

/* The same for any segment that is not writable. */
size_t nmt_elf_file_read_constant(const struct nmt_elf_file *file, uint64_t address, void *buffer,
                                  size_t size);

/* The same for any segment, as it is before the dynamic linker has been at it. */
size_t nmt_elf_file_read(const struct nmt_elf_file *file, uint64_t address, void *buffer,
                         size_t size);

/* The pointer into the file itself that the dynamic linker leaves at `address`, or 0. */
uint64_t nmt_elf_file_read_pointer(const struct nmt_elf_file *file, uint64_t address);

/* Where the code at `address` lies in the file. */
bool nmt_elf_file_code_offset(const struct nmt_elf_file *file, uint64_t address, uint64_t *offset);

/* The load bias, given that code at `offset` in the file is mapped at [start, end). */
bool nmt_elf_file_bias(const struct nmt_elf_file *file, uint64_t start, uint64_t end,
                       uint64_t offset, uint64_t *bias);

/* The DT_SONAME, or NULL. */
const char *nmt_elf_file_soname(const struct nmt_elf_file *file);

/* The index of the first of the NULL-terminated `texts` found in .rodata, or -1. */
int nmt_elf_file_find_text(const struct nmt_elf_file *file, const char *const *texts);

/* The name of the symbol that the dynamic linker stores in a GOT slot, or NULL. */
const char *nmt_elf_file_slot_symbol(const struct nmt_elf_file *file, uint64_t slot);

/* Whether a section is small enough, also once decompressed, to be read into memory. */
bool nmt_elf_section_is_sane(Elf_Scn *section);

bool nmt_elf_name_is_of_dwarf(const char *section_name);

/* A build id in hex, or NULL if its length is not plausible. */
char *nmt_build_id_text(const void *bytes, ssize_t length);
