#include "binary/debug_info.h"

#include <errno.h>

#include "base/files.h"
#include "binary/debug_files.h"
#include "binary/sections.h"

#define SHARED_LINK ".gnu_debugaltlink"

struct nmt_debug_info {
    char *name;
    char *warning;         /* atomic, and set once */
    gint lines_are_loaded; /* atomic, so that asking never waits for a load */
    struct nmt_sections *sections;

    /* Unwinding has a lock of its own, so that reading lines never holds it up. */
    GMutex frames_lock;
    struct nmt_sections *frame_sections; /* NULL if there is no .debug_frame, or once it is read */
    uint64_t frames_allowance;
    struct nmt_dwarf_view frames;

    GMutex lock; /* guards the rest, and reading `sections` */
    struct nmt_debug_search *search;
    uint64_t allowance;
    bool is_loaded;
    struct nmt_dwarf_view own;
    struct nmt_dwarf_view shared;
    struct nmt_split_units *split;
    struct nmt_lines *lines;
};

static bool has(const struct nmt_debug_info *info, enum nmt_dwarf_section section)
{
    return nmt_sections_size(info->sections, nmt_dwarf_section_name(section));
}

struct nmt_debug_info *nmt_debug_info_new(const struct nmt_elf_file *file, const char *name,
                                          struct nmt_debug_search *search)
{
    struct nmt_debug_info *info = g_new0(struct nmt_debug_info, 1);

    g_mutex_init(&info->lock);
    g_mutex_init(&info->frames_lock);
    info->name = g_strdup(name);
    info->search = search;
    info->allowance = info->frames_allowance = NMT_MAX_DWARF_BYTES;
    info->sections = nmt_sections_new(file, &info->allowance);
    if (has(info, NMT_DWARF_FRAME))
        info->frame_sections = nmt_sections_new(file, &info->frames_allowance);
    info->is_loaded = !has(info, NMT_DWARF_INFO);
    info->lines_are_loaded = info->is_loaded;
    /* Only dwz's file and split units, whose addresses are in .debug_addr, are looked for later. */
    if (!has(info, NMT_DWARF_ADDR) && !nmt_sections_size(info->sections, SHARED_LINK))
        nmt_fd_close(&search->root);
    return info;
}

void nmt_debug_info_free(struct nmt_debug_info *info)
{
    nmt_lines_free(info->lines);
    nmt_split_units_free(info->split);
    nmt_dwarf_view_clear(&info->own);
    nmt_dwarf_view_clear(&info->shared);
    nmt_dwarf_view_clear(&info->frames);
    nmt_sections_free(info->frame_sections);
    nmt_sections_free(info->sections);
    nmt_debug_search_free(info->search);
    g_mutex_clear(&info->frames_lock);
    g_mutex_clear(&info->lock);
    g_free(info->warning);
    g_free(info->name);
    g_free(info);
}

const char *nmt_debug_info_warning(const struct nmt_debug_info *info)
{
    return g_atomic_pointer_get(&info->warning);
}

void nmt_debug_info_note(struct nmt_debug_info *info, const GError *reason)
{
    if (!reason || nmt_debug_info_warning(info))
        return;
    char *warning = g_strdup_printf("%s has debug information that cannot be read (%s), so lines, "
                                    "inlined frames and names in it may be missing",
                                    info->name, reason->message);

    if (!g_atomic_pointer_compare_and_exchange(&info->warning, NULL, warning))
        g_free(warning);
}

static bool open_view(struct nmt_dwarf_view *view, struct nmt_sections *sections,
                      enum nmt_dwarf_section first, enum nmt_dwarf_section last, GError **error)
{
    for (unsigned i = first; i <= last; i++)
        if (!(view->sections[i] = nmt_sections_read(sections, nmt_dwarf_section_name(i), error)))
            return false;
    return nmt_dwarf_view_open(view, error);
}

static bool load_shared(struct nmt_debug_info *info, GError **error)
{
    /* libdw would look for that file's entries in this one, and find wrong names. */
    if (nmt_sections_size(info->sections, ".debug_sup"))
        return nmt_fail(error, ENOTSUP, "dwz --dwarf-5 has moved part of it to another file");

    g_autoptr(GBytes) link = nmt_sections_read(info->sections, SHARED_LINK, error);
    if (!link || !g_bytes_get_size(link))
        return link;

    struct nmt_elf_file *file = nmt_debug_file_find_shared(link, info->search, error);
    if (!file)
        return false;

    struct nmt_sections *sections = nmt_sections_new(file, &info->allowance);
    bool is_open = open_view(&info->shared, sections, NMT_DWARF_INFO, NMT_DWARF_LINE_STR, error);
    if (!is_open)
        g_prefix_error(error, "in the file that dwz made for it, ");
    nmt_sections_free(sections);
    nmt_elf_file_free(file);
    return is_open;
}

static Dwarf *load(struct nmt_debug_info *info)
{
    g_autoptr(GError) error = NULL;

    if (info->is_loaded)
        return info->own.dwarf;
    info->is_loaded = true;
    if (!load_shared(info, &error) ||
        !open_view(&info->own, info->sections, NMT_DWARF_INFO, NMT_DWARF_LINE_STR, &error)) {
        nmt_debug_info_note(info, error);
        nmt_dwarf_view_clear(&info->own);
        nmt_dwarf_view_clear(&info->shared);
        return NULL;
    }
    if (info->shared.dwarf)
        dwarf_setalt(info->own.dwarf, info->shared.dwarf);
    info->split = nmt_split_units_new(&info->own, info->search, &info->allowance);
    return info->own.dwarf;
}

bool nmt_debug_info_rule(struct nmt_debug_info *info, uint64_t address,
                         struct nmt_unwind_rule *rule)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&info->frames_lock);
    g_autoptr(GError) error = NULL;

    if (info->frame_sections) {
        open_view(&info->frames, info->frame_sections, NMT_DWARF_FRAME, NMT_DWARF_FRAME, &error);
        nmt_debug_info_note(info, error);
        g_clear_pointer(&info->frame_sections, nmt_sections_free);
    }
    return nmt_cfi_rule(dwarf_getcfi(info->frames.dwarf), address, rule);
}

bool nmt_debug_info_lines_are_loaded(const struct nmt_debug_info *info)
{
    return g_atomic_int_get(&info->lines_are_loaded);
}

void nmt_debug_info_load_lines(struct nmt_debug_info *info)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&info->lock);
    g_autoptr(GError) error = NULL;

    if (!info->lines && load(info))
        info->lines = nmt_lines_new(info->own.dwarf, info->split, &error);
    nmt_debug_info_note(info, error);
    g_atomic_int_set(&info->lines_are_loaded, true);
}

unsigned nmt_debug_info_source_at(struct nmt_debug_info *info, uint64_t address,
                                  struct nmt_source_position positions[NMT_MAX_INLINE_DEPTH])
{
    if (!nmt_debug_info_lines_are_loaded(info))
        nmt_debug_info_load_lines(info);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&info->lock);
    g_autoptr(GError) error = NULL;
    unsigned count = info->lines ? nmt_lines_at(info->lines, address, positions, &error) : 0;

    nmt_debug_info_note(info, error);
    return count;
}

uint64_t nmt_debug_info_bytes(const struct nmt_debug_info *info)
{
    /* Its other sections together are about as large as this one. */
    return 2 * nmt_sections_size(info->sections, nmt_dwarf_section_name(NMT_DWARF_INFO));
}

uint64_t nmt_debug_info_split_bytes(struct nmt_debug_info *info)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&info->lock);

    return load(info) ? nmt_split_units_bytes(info->split) : 0;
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

Dwarf *nmt_debug_info_split(struct nmt_debug_info *info, Dwarf_Die *skeleton)
{
    g_autoptr(GError) error = NULL;
    const struct nmt_split_unit *unit = nmt_split_units_find(info->split, skeleton, &error);

    nmt_debug_info_note(info, error);
    return unit ? unit->dwarf : NULL;
}
