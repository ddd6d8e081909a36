#include "binary/elf_file.h"

#include "machine.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/files.h"

#define MAX_SECTION_BYTES (2 * NMT_GIB)
#define MAX_SEARCHED_BYTES (64 * NMT_MIB)
#define MAX_BUILD_ID_BYTES 64
#define MAX_SEGMENTS 256

char *nmt_build_id_text(const void *bytes, ssize_t length)
{
    if (length < 2 || length > MAX_BUILD_ID_BYTES)
        return NULL;
    GString *hex = g_string_new(NULL);
    for (ssize_t i = 0; i < length; i++)
        g_string_append_printf(hex, "%02x", ((const uint8_t *)bytes)[i]);
    return g_string_free(hex, FALSE);
}

struct nmt_elf_file *nmt_elf_file_open(int fd, GError **error)
{
    struct nmt_elf_file *file = g_new0(struct nmt_elf_file, 1);
    GElf_Ehdr header;
    GElf_Phdr segment;

    elf_version(EV_CURRENT);
    file->fd = fd;
    file->segments = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
    file->elf = elf_begin(fd, ELF_C_READ, NULL);
    if (fstat(fd, &file->status) != 0 || !file->elf || !gelf_getehdr(file->elf, &header)) {
        nmt_fail(error, ENOEXEC, "it is not a readable ELF file");
    } else if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != NMT_ELF_MACHINE) {
        nmt_fail(error, ENOTSUP, "it is not " NMT_MACHINE_NAME " code");
    } else {
        const void *id = NULL;
        ssize_t id_length = dwelf_elf_gnu_build_id(file->elf, &id);

        file->entry = header.e_entry;
        file->build_id = nmt_build_id_text(id, id_length);
        for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(file->elf, i, &segment); i++)
            if (segment.p_type == PT_LOAD)
                g_array_append_val(file->segments, segment);
        return file;
    }
    nmt_elf_file_free(file);
    return NULL;
}

void nmt_elf_file_free(struct nmt_elf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    nmt_fd_close(&file->fd);
    g_array_unref(file->segments);
    g_free(file->build_id);
    g_free(file);
}

bool nmt_elf_file_is_whole(const struct nmt_elf_file *file)
{
    size_t names;

    for (guint i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);

        if (segment->p_offset + segment->p_filesz > (uint64_t)file->status.st_size)
            return false;
    }
    return elf_getshdrstrndx(file->elf, &names) == 0 && elf_strptr(file->elf, names, 0);
}

bool nmt_elf_file_unchanged(const struct nmt_elf_file *file)
{
    struct stat now;

    return fstat(file->fd, &now) == 0 && now.st_size == file->status.st_size &&
           now.st_mtim.tv_sec == file->status.st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == file->status.st_mtim.tv_nsec;
}

bool nmt_elf_section_is_sane(Elf_Scn *section)
{
    GElf_Shdr header;
    GElf_Chdr compression;

    if (!gelf_getshdr(section, &header) || header.sh_size > MAX_SECTION_BYTES)
        return false;
    return !(header.sh_flags & SHF_COMPRESSED) ||
           (gelf_getchdr(section, &compression) && compression.ch_size <= MAX_SECTION_BYTES);
}

Elf_Scn *nmt_elf_file_section(const struct nmt_elf_file *file, const char *name)
{
    size_t names;
    GElf_Shdr header;

    if (elf_getshdrstrndx(file->elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS && header.sh_size &&
            header.sh_size <= MAX_SECTION_BYTES &&
            g_strcmp0(elf_strptr(file->elf, names, header.sh_name), name) == 0)
            return section;
    }
    return NULL;
}

static const GElf_Phdr *segment_at(const struct nmt_elf_file *file, uint64_t address)
{
    for (guint i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);

        if (address - segment->p_vaddr < segment->p_filesz)
            return segment;
    }
    return NULL;
}

static const GElf_Phdr *code_segment(const struct nmt_elf_file *file, uint64_t address)
{
    const GElf_Phdr *segment = segment_at(file, address);

    return segment && segment->p_flags & PF_X ? segment : NULL;
}

bool nmt_elf_file_code_offset(const struct nmt_elf_file *file, uint64_t address, uint64_t *offset)
{
    const GElf_Phdr *segment = code_segment(file, address);

    if (segment)
        *offset = address - segment->p_vaddr + segment->p_offset;
    return segment && *offset < (uint64_t)file->status.st_size;
}

static size_t read_segment(const struct nmt_elf_file *file, const GElf_Phdr *segment,
                           uint64_t address, void *buffer, size_t size)
{
    if (!segment)
        return 0;
    uint64_t within = address - segment->p_vaddr;
    ssize_t count = pread(file->fd, buffer, MIN(size, segment->p_filesz - within),
                          (off_t)(segment->p_offset + within));
    return count < 0 ? 0 : (size_t)count;
}

size_t nmt_elf_file_read_code(const struct nmt_elf_file *file, uint64_t address, void *buffer,
                              size_t size)
{
    return read_segment(file, code_segment(file, address), address, buffer, size);
}

size_t nmt_elf_file_read(const struct nmt_elf_file *file, uint64_t address, void *buffer,
                         size_t size)
{
    return read_segment(file, segment_at(file, address), address, buffer, size);
}

size_t nmt_elf_file_read_constant(const struct nmt_elf_file *file, uint64_t address, void *buffer,
                                  size_t size)
{
    const GElf_Phdr *segment = segment_at(file, address);

    return segment && !(segment->p_flags & PF_W)
               ? read_segment(file, segment, address, buffer, size)
               : 0;
}

bool nmt_elf_file_bias(const struct nmt_elf_file *file, uint64_t start, uint64_t end,
                       uint64_t offset, uint64_t *bias)
{
    for (guint i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);

        if (segment->p_flags & PF_X && offset < segment->p_offset + segment->p_filesz &&
            segment->p_offset < offset + (end - start)) {
            *bias = start - offset + segment->p_offset - segment->p_vaddr;
            return true;
        }
    }
    return false;
}

static Elf_Data *section_data(Elf_Scn *section, GElf_Shdr *header)
{
    return section && gelf_getshdr(section, header) && nmt_elf_section_is_sane(section)
               ? elf_getdata(section, NULL)
               : NULL;
}

uint64_t nmt_elf_file_read_pointer(const struct nmt_elf_file *file, uint64_t address)
{
    uint64_t pointer = 0;
    GElf_Shdr header;
    GElf_Rela relocation;

    /* Some linkers leave the value in place, and others only in the relocation. */
    read_segment(file, segment_at(file, address), address, &pointer, sizeof(pointer));
    Elf_Data *data =
        pointer ? NULL : section_data(nmt_elf_file_section(file, ".rela.dyn"), &header);
    for (int i = 0; data && gelf_getrela(data, i, &relocation); i++)
        if (relocation.r_offset == address &&
            GELF_R_TYPE(relocation.r_info) == NMT_RELOCATION_RELATIVE)
            return (uint64_t)relocation.r_addend;
    return pointer;
}

const char *nmt_elf_file_soname(const struct nmt_elf_file *file)
{
    GElf_Shdr header;
    GElf_Dyn entry;
    Elf_Data *data = section_data(nmt_elf_file_section(file, ".dynamic"), &header);

    for (int i = 0; data && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++)
        if (entry.d_tag == DT_SONAME)
            return elf_strptr(file->elf, header.sh_link, entry.d_un.d_val);
    return NULL;
}

int nmt_elf_file_find_text(const struct nmt_elf_file *file, const char *const *texts)
{
    enum {
        CHUNK = 1 << 16,
        OVERLAP = 64
    };
    Elf_Scn *section = nmt_elf_file_section(file, ".rodata");
    g_autofree char *buffer = g_malloc(CHUNK + OVERLAP);
    GElf_Shdr header;

    if (!section || !gelf_getshdr(section, &header))
        return -1;
    for (uint64_t done = 0; done < MIN(header.sh_size, MAX_SEARCHED_BYTES); done += CHUNK) {
        ssize_t count = pread(file->fd, buffer, MIN(CHUNK + OVERLAP, header.sh_size - done),
                              (off_t)(header.sh_offset + done));

        for (int i = 0; count > 0 && texts[i]; i++)
            if (memmem(buffer, (size_t)count, texts[i], strlen(texts[i])))
                return i;
    }
    return -1;
}

static const char *resolver_symbol(const struct nmt_elf_file *file, uint64_t resolver)
{
    static const char *const tables[] = {".dynsym", ".symtab"};
    GElf_Shdr header;
    GElf_Sym symbol;

    for (size_t table = 0; table < G_N_ELEMENTS(tables); table++) {
        Elf_Data *data = section_data(nmt_elf_file_section(file, tables[table]), &header);

        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
            if (GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC && symbol.st_value == resolver)
                return elf_strptr(file->elf, header.sh_link, symbol.st_name);
    }
    return NULL;
}

const char *nmt_elf_file_slot_symbol(const struct nmt_elf_file *file, uint64_t slot)
{
    static const char *const tables[] = {".rela.plt", ".rela.dyn"};
    GElf_Shdr header;
    GElf_Rela relocation;
    GElf_Sym symbol;

    for (size_t table = 0; table < G_N_ELEMENTS(tables); table++) {
        Elf_Data *data = section_data(nmt_elf_file_section(file, tables[table]), &header);

        for (int i = 0; data && gelf_getrela(data, i, &relocation); i++) {
            if (relocation.r_offset == slot &&
                GELF_R_TYPE(relocation.r_info) == NMT_RELOCATION_IRELATIVE)
                return resolver_symbol(file, (uint64_t)relocation.r_addend);
            if (relocation.r_offset != slot || !GELF_R_SYM(relocation.r_info))
                continue;
            Elf_Data *symbols = section_data(elf_getscn(file->elf, header.sh_link), &header);
            if (!symbols || !gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
                return NULL;
            return elf_strptr(file->elf, header.sh_link, symbol.st_name);
        }
    }
    return NULL;
}
