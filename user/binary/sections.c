#include "binary/sections.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include "base/arithmetic.h"
#include "base/files.h"
#include "base/units.h"

#define MAX_SECTION_BYTES (2 * NMT_GIB)
/* Real sections shrink to no less than about a hundredth. */
#define MAX_EXPANSION 2000

/* ch_type, where Debian 12's elf.h lacks zstd's, and two values that it cannot have. */
#define PACKED_BY_ZLIB 1
#define PACKED_BY_ZSTD 2
#define NOT_PACKED (-1)
#define BAD_HEADER (-2)

struct piece {
    uint64_t offset; /* in the file, after any compression header */
    uint64_t stored_size;
    uint64_t size;
    int64_t packing;
};

struct section {
    GArray *pieces;
    uint64_t size;
    GBytes *whole; /* once it has been read */
};

struct nmt_sections {
    const struct nmt_elf_file *file;
    uint64_t *allowance;
    GHashTable *by_name;
};

static void free_section(void *data)
{
    struct section *section = data;

    g_array_unref(section->pieces);
    g_bytes_unref(section->whole);
    g_free(section);
}

static bool take_header(const struct nmt_elf_file *file, struct piece *piece, void *header,
                        size_t size)
{
    piece->packing = BAD_HEADER;
    if (piece->stored_size < size ||
        !nmt_file_read_at(file->fd, file->start + piece->offset, header, size))
        return false;
    piece->offset += size;
    piece->stored_size -= size;
    return true;
}

static struct piece describe(const struct nmt_elf_file *file, const GElf_Shdr *header,
                             bool is_zdebug)
{
    struct piece piece = {header->sh_offset, header->sh_size, header->sh_size, NOT_PACKED};
    Elf64_Chdr standard;
    struct __attribute__((packed)) {
        char magic[4];
        uint64_t size;
    } old;

    if (header->sh_flags & SHF_COMPRESSED) {
        if (take_header(file, &piece, &standard, sizeof(standard))) {
            piece.packing = standard.ch_type;
            piece.size = standard.ch_size;
        }
    } else if (is_zdebug && take_header(file, &piece, &old, sizeof(old)) &&
               memcmp(old.magic, "ZLIB", sizeof(old.magic)) == 0) {
        piece.packing = PACKED_BY_ZLIB;
        piece.size = GUINT64_FROM_BE(old.size);
    }
    return piece;
}

static void add(struct nmt_sections *sections, const char *stored_name, const GElf_Shdr *header)
{
    bool is_zdebug = g_str_has_prefix(stored_name, ".zdebug_");
    g_autofree char *name = g_strdup_printf(".%.40s", stored_name + 1 + is_zdebug);
    struct section *section = g_hash_table_lookup(sections->by_name, name);
    struct piece piece = describe(sections->file, header, is_zdebug);

    if (!section) {
        section = g_new0(struct section, 1);
        section->pieces = g_array_new(FALSE, FALSE, sizeof(struct piece));
        g_hash_table_insert(sections->by_name, g_steal_pointer(&name), section);
    }
    g_array_append_val(section->pieces, piece);
    /* Far above every limit, and far below an overflow. */
    section->size = MIN(section->size + MIN(piece.size, NMT_GIB << 20), NMT_GIB << 20);
}

struct nmt_sections *nmt_sections_new(const struct nmt_elf_file *file, uint64_t *allowance)
{
    struct nmt_sections *sections = g_new(struct nmt_sections, 1);
    size_t names = 0;
    GElf_Shdr header;

    *sections = (struct nmt_sections){
        file, allowance, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_section)};
    elf_getshdrstrndx(file->elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(file->elf, names, header.sh_name) : NULL;

        if (name && header.sh_type != SHT_NOBITS && header.sh_size &&
            (nmt_elf_name_is_of_dwarf(name) || g_str_equal(name, ".gnu_debugaltlink")))
            add(sections, name, &header);
    }
    return sections;
}

void nmt_sections_free(struct nmt_sections *sections)
{
    if (!sections)
        return;
    g_hash_table_unref(sections->by_name);
    g_free(sections);
}

uint64_t nmt_sections_size(const struct nmt_sections *sections, const char *name)
{
    const struct section *section = g_hash_table_lookup(sections->by_name, name);

    return section ? section->size : 0;
}

static bool is_in_file(const struct nmt_sections *sections, const char *name,
                       const struct piece *piece, GError **error)
{
    return piece->stored_size <= nmt_excess(sections->file->size, piece->offset) ||
           nmt_fail(error, EINVAL, "section %s is cut off", name);
}

static bool is_plausible(const char *name, const struct piece *piece, GError **error)
{
    if (piece->packing == NOT_PACKED)
        return true;
    if (piece->packing == BAD_HEADER)
        return nmt_fail(error, EINVAL, "section %s has a damaged compression header", name);
    if (piece->packing != PACKED_BY_ZLIB && piece->packing != PACKED_BY_ZSTD)
        return nmt_fail(error, ENOTSUP, "section %s has compression of the unknown type %u", name,
                        (unsigned)piece->packing);
    if (piece->size / MAX_EXPANSION > piece->stored_size)
        return nmt_fail(error, EFBIG, "section %s would unpack to more than %d times its size",
                        name, MAX_EXPANSION);
    return true;
}

bool nmt_sections_charge(struct nmt_sections *sections, const char *name, uint64_t size,
                         GError **error)
{
    if (size > MAX_SECTION_BYTES)
        return nmt_fail(error, EFBIG, "section %s is larger than the limit of %s", name,
                        nmt_size_label(MAX_SECTION_BYTES).text);
    if (size > *sections->allowance)
        return nmt_fail(error, EFBIG, "section %s passes the limit of %s for one binary's DWARF",
                        name, nmt_size_label(NMT_MAX_DWARF_BYTES).text);
    *sections->allowance -= size;
    return true;
}

static uint8_t *allocate(struct nmt_sections *sections, const char *name, uint64_t size,
                         GError **error)
{
    if (!nmt_sections_charge(sections, name, size, error))
        return NULL;

    uint8_t *bytes = g_try_malloc0(size + NMT_SECTION_PADDING);
    if (!bytes)
        nmt_fail(error, ENOMEM, "there is no memory for section %s", name);
    return bytes;
}

static bool read_stored(const struct nmt_sections *sections, const char *name, uint64_t offset,
                        uint8_t *bytes, uint64_t size, GError **error)
{
    const struct nmt_elf_file *file = sections->file;
    bool is_read = nmt_file_read_at(file->fd, file->start + offset, bytes, size);

    if (!nmt_elf_file_unchanged(file))
        return nmt_fail(error, ESTALE, "the file was rewritten while it was in use");
    return is_read || nmt_fail(error, EIO, "section %s cannot be read", name);
}

static bool unpack(const struct piece *piece, const uint8_t *packed, uint8_t *bytes)
{
    uLongf size = piece->size;

    if (piece->packing == PACKED_BY_ZSTD)
        return ZSTD_decompress(bytes, piece->size, packed, piece->stored_size) == piece->size;
    return uncompress(bytes, &size, packed, piece->stored_size) == Z_OK && size == piece->size;
}

static bool read_piece(struct nmt_sections *sections, const char *name, const struct piece *piece,
                       uint8_t *bytes, GError **error)
{
    if (piece->packing == NOT_PACKED)
        return read_stored(sections, name, piece->offset, bytes, piece->size, error);

    g_autofree uint8_t *packed = allocate(sections, name, piece->stored_size, error);
    if (!packed || !read_stored(sections, name, piece->offset, packed, piece->stored_size, error))
        return false;
    return unpack(piece, packed, bytes) ||
           nmt_fail(error, EINVAL, "section %s has corrupt %s data", name,
                    piece->packing == PACKED_BY_ZSTD ? "zstd" : "zlib");
}

GBytes *nmt_sections_read(struct nmt_sections *sections, const char *name, GError **error)
{
    struct section *section = g_hash_table_lookup(sections->by_name, name);
    if (!section)
        return g_bytes_new(NULL, 0);
    if (section->whole)
        return g_bytes_ref(section->whole);

    const struct piece *pieces = (const void *)section->pieces->data;
    for (guint i = 0; i < section->pieces->len; i++)
        if (!is_in_file(sections, name, &pieces[i], error) ||
            !is_plausible(name, &pieces[i], error))
            return NULL;

    g_autofree uint8_t *bytes = allocate(sections, name, section->size, error);
    if (!bytes)
        return NULL;
    for (uint64_t i = 0, done = 0; i < section->pieces->len; done += pieces[i++].size)
        if (!read_piece(sections, name, &pieces[i], bytes + done, error))
            return NULL;
    section->whole = g_bytes_new_take(g_steal_pointer(&bytes), section->size);
    return g_bytes_ref(section->whole);
}

GBytes *nmt_sections_read_part(struct nmt_sections *sections, const char *name, uint64_t offset,
                               uint64_t size, GError **error)
{
    const struct section *section = g_hash_table_lookup(sections->by_name, name);

    if (!size)
        return g_bytes_new(NULL, 0);
    if (!section || size > nmt_excess(section->size, offset)) {
        nmt_fail(error, EINVAL, "section %s is shorter than its index says", name);
        return NULL;
    }

    const struct piece *piece = &g_array_index(section->pieces, struct piece, 0);
    if (section->pieces->len > 1 || piece->packing != NOT_PACKED) {
        g_autoptr(GBytes) whole = nmt_sections_read(sections, name, error);

        return whole ? g_bytes_new_from_bytes(whole, offset, size) : NULL;
    }
    g_autofree uint8_t *bytes =
        is_in_file(sections, name, piece, error) ? allocate(sections, name, size, error) : NULL;
    return bytes && read_stored(sections, name, piece->offset + offset, bytes, size, error)
               ? g_bytes_new_take(g_steal_pointer(&bytes), size)
               : NULL;
}
