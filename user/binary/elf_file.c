#include "binary/elf_file.h"

#include "machine.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/files.h"
#include "base/units.h"

#define MAX_SECTION_BYTES (2 * NMT_GIB)
#define MAX_MEMBER_BYTES (4 * NMT_GIB)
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

bool nmt_elf_name_is_of_dwarf(const char *section_name)
{
    return g_str_has_prefix(section_name, ".debug_") || g_str_has_prefix(section_name, ".zdebug_");
}

static struct nmt_elf_file *new_file(int fd)
{
    struct nmt_elf_file *file = g_new0(struct nmt_elf_file, 1);

    elf_version(EV_CURRENT);
    file->fd = fd;
    file->segments = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
    return file;
}

/* Frees the file if it fails. */
static struct nmt_elf_file *read_headers(struct nmt_elf_file *file, GError **error)
{
    GElf_Ehdr header;
    GElf_Phdr segment;

    if (fstat(file->fd, &file->status) != 0 || !file->elf || !gelf_getehdr(file->elf, &header)) {
        nmt_fail(error, ENOEXEC, "it is not a readable ELF file");
    } else if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != NMT_ELF_MACHINE) {
        nmt_fail(error, ENOTSUP, "it is not " NMT_MACHINE_NAME " code");
    } else {
        const void *id = NULL;
        ssize_t id_length = dwelf_elf_gnu_build_id(file->elf, &id);

        file->size = file->member ? file->size : (uint64_t)file->status.st_size;
        file->entry = header.e_entry;
        file->build_id = nmt_build_id_text(id, id_length);
        for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(file->elf, i, &segment); i++) {
            segment.p_offset += file->start;
            if (segment.p_type == PT_LOAD)
                g_array_append_val(file->segments, segment);
        }
        return file;
    }
    nmt_elf_file_free(file);
    return NULL;
}

struct nmt_elf_file *nmt_elf_file_open(int fd, GError **error)
{
    struct nmt_elf_file *file = new_file(fd);

    file->elf = elf_begin(fd, ELF_C_READ, NULL);
    return read_headers(file, error);
}

/* Sections may overlap, so *allowance bounds the sum. */
static void copy_part(const struct nmt_elf_file *file, uint64_t offset, uint64_t size,
                      uint64_t *allowance)
{
    size = MIN(MIN(size, nmt_excess(file->size, offset)), *allowance);
    *allowance -= size;
    if (size)
        nmt_file_read_at(file->fd, file->start + offset, (char *)file->copy + offset, size);
}

/* Pages that nothing is copied to cost nothing. */
static Elf *copy_for_libelf(const struct nmt_elf_file *file)
{
    uint64_t allowance = 2 * file->size;
    const Elf64_Ehdr *header = file->copy;
    size_t names = 0;
    GElf_Shdr section;

    copy_part(file, 0, sizeof(*header), &allowance);
    /* libelf's copies of misaligned headers would not see what is read later. */
    if (header->e_shoff % sizeof(uint64_t) || header->e_phoff % sizeof(uint64_t))
        return NULL;
    if (!header->e_shnum)
        copy_part(file, 0, file->size, &allowance);
    copy_part(file, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr), &allowance);
    copy_part(file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), &allowance);

    Elf *elf = elf_memory(file->copy, file->size);
    if (elf_getshdrstrndx(elf, &names) == 0 && gelf_getshdr(elf_getscn(elf, names), &section))
        copy_part(file, section.sh_offset, section.sh_size, &allowance);
    for (Elf_Scn *next = NULL; (next = elf_nextscn(elf, next)) && gelf_getshdr(next, &section);) {
        const char *name = elf_strptr(elf, names, section.sh_name);

        if (section.sh_type != SHT_NOBITS && !(section.sh_flags & SHF_EXECINSTR) && name &&
            !nmt_elf_name_is_of_dwarf(name) && !g_str_equal(name, ".rodata"))
            copy_part(file, section.sh_offset, section.sh_size, &allowance);
    }
    return elf;
}

struct nmt_elf_file *nmt_elf_file_open_member(int fd, const struct nmt_zip_member *member,
                                              GError **error)
{
    struct nmt_elf_file *file = new_file(fd);

    file->member = g_strdup(member->name);
    file->start = member->start;
    file->size = member->size;
    if (member->size > MAX_MEMBER_BYTES ||
        !(file->copy = g_try_malloc0(MAX(member->size, sizeof(Elf64_Ehdr))))) {
        nmt_fail(error, EFBIG, "it is larger than the limit of %s, or than there is memory for",
                 nmt_size_label(MAX_MEMBER_BYTES).text);
        nmt_elf_file_free(file);
        return NULL;
    }
    file->elf = copy_for_libelf(file);
    return read_headers(file, error);
}

void nmt_elf_file_free(struct nmt_elf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    nmt_fd_close(&file->fd);
    g_array_unref(file->segments);
    g_free(file->build_id);
    g_free(file->member);
    g_free(file->copy);
    g_free(file);
}

bool nmt_elf_file_holds(const struct nmt_elf_file *file, uint64_t offset)
{
    for (guint i = 0; offset >= file->start && i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);

        if (offset < segment->p_offset + segment->p_filesz)
            return offset - file->start < file->size;
    }
    return false;
}

char *nmt_elf_file_full_path(const struct nmt_elf_file *file, const char *path)
{
    return file->member ? g_strconcat(path, "!/", file->member, NULL) : g_strdup(path);
}

bool nmt_elf_file_is_whole(const struct nmt_elf_file *file)
{
    size_t names;

    for (guint i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);

        if (segment->p_offset + segment->p_filesz > file->start + file->size)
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

bool nmt_elf_file_has_dwarf(const struct nmt_elf_file *file)
{
    return nmt_elf_file_section(file, ".debug_info") || nmt_elf_file_section(file, ".zdebug_info");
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
    return segment && *offset - file->start < file->size;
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
                              (off_t)(file->start + header.sh_offset + done));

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
