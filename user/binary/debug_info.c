#include "binary/debug_info.h"

#include <fcntl.h>
#include <string.h>

#include "base/files.h"
#include "binary/debug_files.h"

struct nmt_debug_info {
    gint lines_are_loaded;    /* atomic, so that asking never waits for a load */
    GMutex lock;              /* guards the rest */
    struct nmt_elf_file file; /* the caller's, with an Elf of its own, as libelf has no locks */
    int root;
    bool is_loaded;
    Dwarf *dwarf;
    struct nmt_elf_file *shared_file;
    Dwarf *shared_dwarf;
    struct nmt_lines *lines;
};

struct nmt_debug_info *nmt_debug_info_new(const struct nmt_elf_file *file, int root)
{
    struct nmt_debug_info *info = g_new0(struct nmt_debug_info, 1);

    g_mutex_init(&info->lock);
    info->file = *file;
    info->file.elf = NULL;
    info->lines_are_loaded =
        !nmt_elf_file_section(file, ".debug_info") && !nmt_elf_file_section(file, ".zdebug_info");
    /* Only the search for a shared debug file comes later, and needs the root. */
    info->root = root >= 0 && nmt_elf_file_section(file, ".gnu_debugaltlink")
                     ? fcntl(root, F_DUPFD_CLOEXEC, 0)
                     : -1;
    return info;
}

void nmt_debug_info_free(struct nmt_debug_info *info)
{
    nmt_lines_free(info->lines);
    dwarf_end(info->dwarf);
    dwarf_end(info->shared_dwarf);
    nmt_elf_file_free(info->shared_file);
    elf_end(info->file.elf);
    nmt_fd_close(&info->root);
    g_mutex_clear(&info->lock);
    g_free(info);
}

/* libdw checks where a string starts, but not that it ends within its section. */
static bool strings_are_terminated(const struct nmt_elf_file *file)
{
    size_t names;
    GElf_Shdr header;

    if (elf_getshdrstrndx(file->elf, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(file->elf, names, header.sh_name) : NULL;
        bool has_strings = name && (g_str_has_suffix(name, "_str") || strstr(name, "_str.dwo"));
        const Elf_Data *data = has_strings ? elf_getdata(section, NULL) : NULL;

        if (data && data->d_buf && data->d_size && ((const char *)data->d_buf)[data->d_size - 1])
            return false;
    }
    return true;
}

static Dwarf *open_dwarf(const struct nmt_elf_file *file)
{
    if (!file || !nmt_elf_file_unchanged(file))
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (!nmt_elf_section_is_sane(section))
            return NULL;

    /* This decompresses the sections, so it comes first. */
    Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (dwarf && !strings_are_terminated(file))
        dwarf_end(g_steal_pointer(&dwarf));
    return dwarf;
}

static Dwarf *load(struct nmt_debug_info *info)
{
    bool needs_shared = false;

    if (info->is_loaded || !nmt_elf_file_unchanged(&info->file))
        return info->dwarf;
    info->is_loaded = true;
    info->file.elf = elf_begin(info->file.fd, ELF_C_READ, NULL);
    info->dwarf = open_dwarf(&info->file);
    if (info->dwarf)
        info->shared_file = nmt_debug_file_find_shared(info->dwarf, info->root, &needs_shared);
    info->shared_dwarf = open_dwarf(info->shared_file);
    if (info->shared_dwarf)
        dwarf_setalt(info->dwarf, info->shared_dwarf);
    else if (needs_shared) /* libdw would open whatever path the file names */
        dwarf_end(g_steal_pointer(&info->dwarf));
    return info->dwarf;
}

bool nmt_debug_info_rule(struct nmt_debug_info *info, uint64_t address,
                         struct nmt_unwind_rule *rule)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&info->lock);

    return load(info) && nmt_cfi_rule(dwarf_getcfi(info->dwarf), address, rule);
}

bool nmt_debug_info_lines_are_loaded(const struct nmt_debug_info *info)
{
    return g_atomic_int_get(&info->lines_are_loaded);
}

void nmt_debug_info_load_lines(struct nmt_debug_info *info)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&info->lock);

    if (!info->lines && load(info))
        info->lines = nmt_lines_new(info->dwarf);
    g_atomic_int_set(&info->lines_are_loaded, true);
}

unsigned nmt_debug_info_source_at(struct nmt_debug_info *info, uint64_t address,
                                  struct nmt_source_position positions[NMT_MAX_INLINE_DEPTH])
{
    if (!nmt_debug_info_lines_are_loaded(info))
        nmt_debug_info_load_lines(info);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&info->lock);

    return info->lines ? nmt_lines_at(info->lines, address, positions) : 0;
}

Dwarf *nmt_debug_info_lock(struct nmt_debug_info *info)
{
    g_mutex_lock(&info->lock);
    return load(info);
}

void nmt_debug_info_unlock(struct nmt_debug_info *info)
{
    g_mutex_unlock(&info->lock);
}
