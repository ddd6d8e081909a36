#include "binary/image.h"

#include <string.h>

#include "arch/epilogue.h"
#include "base/arithmetic.h"
#include "binary/debug_files.h"
#include "binary/debug_info.h"

/* Start-up code is short, and often has no CFI to say that it is the outermost frame. */
#define ENTRY_STUB_BYTES 96
#define MAX_LOADED_BYTES NMT_GIB

struct nmt_image_parts {
    gint references; /* atomic */
    GRecMutex lock;
    struct nmt_elf_file *debug_file;
    GBytes *mini_bytes;
    Elf *mini_elf;
    Dwarf_CFI *eh_frame;
    struct nmt_debug_info *debug_info;
    struct nmt_decoder *decoder;
    const Elf_Data *function_table; /* .eh_frame_hdr, which outlives stripping */
    uint64_t function_table_address;
};

static char *module_name(const struct nmt_elf_file *file, const char *path)
{
    char *name = g_path_get_basename(path);
    const char *soname = nmt_elf_file_soname(file);

    if (soname && *soname && g_str_has_prefix(name, soname) && name[strlen(soname)] == '.')
        name[strlen(soname)] = '\0';
    return name;
}

static void read_symbols(struct nmt_image *image)
{
    struct nmt_image_parts *parts = image->parts;
    g_autoptr(GError) error = NULL;

    image->symbols = nmt_symbols_new();
    nmt_symbols_add(image->symbols, image->file->elf);
    if (parts->debug_file)
        nmt_symbols_add(image->symbols, parts->debug_file->elf);
    else
        parts->mini_bytes = nmt_debug_file_unpack_mini(image->file, &error);
    nmt_debug_info_note(parts->debug_info, error);
    if (parts->mini_bytes) {
        gsize size;
        char *bytes = (char *)g_bytes_get_data(parts->mini_bytes, &size);

        parts->mini_elf = elf_memory(bytes, size);
        nmt_symbols_add(image->symbols, parts->mini_elf);
    }
    nmt_symbols_seal(image->symbols);
}

GArray *nmt_image_objects(const struct nmt_image *image)
{
    GArray *objects = nmt_symbols_new();

    nmt_image_lock(image);
    nmt_symbols_add_objects(objects, image->file->elf);
    if (image->parts->debug_file)
        nmt_symbols_add_objects(objects, image->parts->debug_file->elf);
    nmt_symbols_add_objects(objects, image->parts->mini_elf);
    nmt_image_unlock(image);
    return objects;
}

/*
 * Without the section, libdw goes by the program headers. For that it loads the whole file, after
 * which libelf never frees the sections that it had read.
 */
static Dwarf_CFI *open_eh_frame(const struct nmt_elf_file *file)
{
    bool by_segments = !elf_nextscn(file->elf, NULL) && file->size <= MAX_LOADED_BYTES;

    return by_segments || nmt_elf_file_section(file, ".eh_frame") ? dwarf_getcfi_elf(file->elf)
                                                                  : NULL;
}

static const struct nmt_elf_file *dwarf_file(const struct nmt_image *image)
{
    return image->parts->debug_file ? image->parts->debug_file : image->file;
}

char *nmt_image_identity(const struct stat *status)
{
    return g_strdup_printf("%lx %lx %lx %lx %lx", status->st_dev, status->st_ino, status->st_size,
                           status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
}

/* A member's debug files are looked for as if it lay beside its archive. */
static char *search_path(const struct nmt_elf_file *file, const char *path)
{
    if (!file->member)
        return g_strdup(path);
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(file->member);

    return g_build_filename(directory, name, NULL);
}

static void find_debug_info(struct nmt_image *image, const char *path, int root,
                            const struct nmt_image_options *options)
{
    struct nmt_image_parts *parts = image->parts;
    g_autofree char *searched = search_path(image->file, path);
    struct nmt_debug_search *search =
        nmt_debug_search_new(searched, image->file->build_id, root, options->debug_directories);
    struct nmt_debug_finder finder = options->finder;
    g_autoptr(GError) refusal = NULL;

    if (finder.find && search->build_id && !nmt_elf_file_has_dwarf(image->file))
        search->found_separate = finder.find(finder.data, search->build_id, searched, &refusal);
    parts->debug_file = nmt_debug_file_find(image->file, search, refusal ? NULL : &refusal);

    g_autofree char *shared = finder.find ? nmt_debug_file_shared_id(dwarf_file(image)) : NULL;
    search->found_shared = shared ? finder.find(finder.data, shared, "", NULL) : NULL;
    parts->debug_info = nmt_debug_info_new(dwarf_file(image), image->path, search);
    if (!nmt_debug_info_bytes(parts->debug_info))
        nmt_debug_info_note(parts->debug_info, refusal);
}

struct nmt_image *nmt_image_open(int fd, const char *path, int root, GError **error)
{
    return nmt_image_open_with(fd, path, root, &(struct nmt_image_options){0}, error);
}

struct nmt_image *nmt_image_open_with(int fd, const char *path, int root,
                                      const struct nmt_image_options *options, GError **error)
{
    struct nmt_elf_file *file = options->member
                                    ? nmt_elf_file_open_member(fd, options->member, error)
                                    : nmt_elf_file_open(fd, error);
    if (!file)
        return NULL;

    struct nmt_image *image = g_new0(struct nmt_image, 1);
    image->path = nmt_elf_file_full_path(file, path);
    image->name = module_name(file, image->path);
    image->file = file;
    image->parts = g_new0(struct nmt_image_parts, 1);
    image->parts->references = 1;
    g_rec_mutex_init(&image->parts->lock);
    find_debug_info(image, path, root, options);
    image->parts->eh_frame = open_eh_frame(file);
    read_symbols(image);
    image->is_whole = nmt_elf_file_is_whole(file);
    image->is_musl = nmt_symbols_named(image->symbols, "__dls3") ||
                     nmt_symbols_named(image->symbols, "libc_start_main_stage2");
    image->hides_thread_entries = image->is_musl;
    return image;
}

struct nmt_image *nmt_image_ref(struct nmt_image *image)
{
    g_atomic_int_inc(&image->parts->references);
    return image;
}

bool nmt_image_try_ref(struct nmt_image *image)
{
    for (gint count; (count = g_atomic_int_get(&image->parts->references));)
        if (g_atomic_int_compare_and_exchange(&image->parts->references, count, count + 1))
            return true;
    return false;
}

void nmt_image_unref(struct nmt_image *image)
{
    if (!image || !g_atomic_int_dec_and_test(&image->parts->references))
        return;
    struct nmt_image_parts *parts = image->parts;

    g_datalist_clear(&image->attached);
    nmt_decoder_free(parts->decoder);
    nmt_debug_info_free(parts->debug_info);
    dwarf_cfi_end(parts->eh_frame);
    elf_end(parts->mini_elf);
    g_bytes_unref(parts->mini_bytes);
    nmt_elf_file_free(parts->debug_file);
    g_rec_mutex_clear(&parts->lock);
    g_free(parts);
    g_array_unref(image->symbols);
    nmt_elf_file_free(image->file);
    g_free(image->name);
    g_free(image->path);
    g_free(image);
}

void nmt_image_lock(const struct nmt_image *image)
{
    g_rec_mutex_lock(&image->parts->lock);
}

void nmt_image_unlock(const struct nmt_image *image)
{
    g_rec_mutex_unlock(&image->parts->lock);
}

const void *nmt_image_derive(struct nmt_image *image, const char *key,
                             void *(*make)(struct nmt_image *image, const void *data),
                             const void *data, GDestroyNotify free)
{
    void *result = g_datalist_get_data(&image->attached, key);
    if (result)
        return result;

    nmt_image_lock(image);
    result = g_datalist_get_data(&image->attached, key);
    if (!result) {
        result = make(image, data);
        g_datalist_set_data_full(&image->attached, key, result, free);
    }
    nmt_image_unlock(image);
    return result;
}

bool nmt_image_is_same_file(const struct nmt_image *one, const struct nmt_image *other)
{
    return one && one->file->status.st_dev == other->file->status.st_dev &&
           one->file->status.st_ino == other->file->status.st_ino &&
           one->file->start == other->file->start;
}

bool nmt_image_is_mapped_by(const struct nmt_image *image, const struct nmt_vma *mapping)
{
    return !image->file->member || mapping->offset - image->file->start < image->file->size;
}

static struct nmt_unwind_rule find_rule(struct nmt_image *image, uint64_t address, bool after_call)
{
    /* A call can be a function's last instruction, so its return address may lie in the next. */
    uint64_t within = address - after_call;
    struct nmt_unwind_rule rule = {.kind = NMT_RULE_NONE};

    if ((image->code_table && image->code_table->unwind_rule(image->code_table, within, &rule)) ||
        nmt_cfi_rule(image->parts->eh_frame, within, &rule) ||
        nmt_debug_info_rule(image->parts->debug_info, within, &rule))
        return rule;
    if (image->file->entry && within - image->file->entry < ENTRY_STUB_BYTES)
        rule.kind = NMT_RULE_OUTERMOST;
    else if (image->keeps_frame_pointers && after_call)
        rule = nmt_frame_pointer_rule();
    else if (nmt_elf_file_unchanged(image->file))
        nmt_epilogue_rule(nmt_image_decoder(image), address,
                          after_call && !image->keeps_frame_pointers, &rule);
    return rule;
}

struct nmt_unwind_rule nmt_image_unwind_rule(struct nmt_image *image, uint64_t address,
                                             bool after_call)
{
    nmt_image_lock(image);
    struct nmt_unwind_rule rule = find_rule(image, address, after_call);
    nmt_image_unlock(image);
    return rule;
}

bool nmt_image_returns_from_signal(const struct nmt_image *image, uint64_t address)
{
    uint8_t code[NMT_SIGNAL_RETURN_BYTES] = {0};

    nmt_elf_file_read_code(image->file, address, code, sizeof(code));
    return nmt_code_returns_from_signal(code);
}

void nmt_image_load_unwind_rules(struct nmt_image *image)
{
    struct nmt_unwind_rule unused;

    if (!image->code_table)
        nmt_debug_info_rule(image->parts->debug_info, image->file->entry, &unused);
}

bool nmt_image_lines_are_loaded(const struct nmt_image *image)
{
    return nmt_debug_info_lines_are_loaded(image->parts->debug_info);
}

void nmt_image_load_lines(struct nmt_image *image)
{
    nmt_debug_info_load_lines(image->parts->debug_info);
}

unsigned nmt_image_source_at(struct nmt_image *image, uint64_t address,
                             struct nmt_source_position positions[NMT_MAX_INLINE_DEPTH])
{
    const struct nmt_code_table *table = image->code_table;
    unsigned count = table ? table->source_at(table, address, positions) : 0;

    return count ? count : nmt_debug_info_source_at(image->parts->debug_info, address, positions);
}

const char *nmt_image_debug_warning(const struct nmt_image *image)
{
    return nmt_debug_info_warning(image->parts->debug_info);
}

Dwarf *nmt_image_lock_dwarf(const struct nmt_image *image)
{
    return nmt_debug_info_lock(image->parts->debug_info);
}

void nmt_image_unlock_dwarf(const struct nmt_image *image)
{
    nmt_debug_info_unlock(image->parts->debug_info);
}

Dwarf *nmt_image_split_dwarf(const struct nmt_image *image, Dwarf_Die *skeleton)
{
    return nmt_debug_info_split(image->parts->debug_info, skeleton);
}

uint64_t nmt_image_dwarf_bytes(const struct nmt_image *image)
{
    return nmt_debug_info_bytes(image->parts->debug_info);
}

uint64_t nmt_image_split_dwarf_bytes(const struct nmt_image *image)
{
    return nmt_debug_info_split_bytes(image->parts->debug_info);
}

static size_t read_code(const void *image, uint64_t address, void *buffer, size_t size)
{
    return nmt_elf_file_read_code(((const struct nmt_image *)image)->file, address, buffer, size);
}

static bool starts_function(const void *data, uint64_t address)
{
    const struct nmt_image *image = data;
    const struct nmt_symbol *symbol = nmt_symbols_at(image->symbols, address);

    if (symbol)
        return symbol->address == address;
    return nmt_symbols_at(image->symbols, address - 1) ||
           nmt_cfi_starts_function(image->parts->function_table,
                                   image->parts->function_table_address, address);
}

static uint64_t slot_target(const void *data, uint64_t slot)
{
    const struct nmt_image *image = data;
    const char *name = nmt_elf_file_slot_symbol(image->file, slot);
    const struct nmt_symbol *symbol = name ? nmt_symbols_named(image->symbols, name) : NULL;

    return symbol ? symbol->address : 0;
}

struct nmt_decoder *nmt_image_decoder(struct nmt_image *image)
{
    struct nmt_image_parts *parts = image->parts;
    GElf_Shdr header;

    if (parts->decoder)
        return parts->decoder;
    Elf_Scn *table = nmt_elf_file_section(image->file, ".eh_frame_hdr");
    if (table && gelf_getshdr(table, &header)) {
        parts->function_table = elf_rawdata(table, NULL);
        parts->function_table_address = header.sh_addr;
    }
    parts->decoder =
        nmt_decoder_new((struct nmt_code_source){read_code, starts_function, slot_target, image});
    return parts->decoder;
}
