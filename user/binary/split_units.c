#include "binary/split_units.h"

#include <dwarf.h>
#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/arithmetic.h"
#include "base/files.h"
#include "base/units.h"
#include "binary/package.h"

#define MAX_PACKAGES 4
/* What libdw and libelf keep for each handle, however small its unit. */
#define BYTES_PER_UNIT (16 * NMT_KIB)

struct package_file {
    char *path;
    struct stat status;
    struct nmt_elf_file *file;
    struct nmt_sections *sections;
    struct nmt_package *package; /* or NULL, and then there is an error */
    GError *error;
};

/* A search is made once, whether or not it succeeds. */
struct outcome {
    struct nmt_split_unit unit;
    GError *error;
};

struct nmt_split_units {
    const struct nmt_dwarf_view *binary;
    const struct nmt_debug_search *search;
    uint64_t *allowance;
    GArray *packages;     /* struct package_file; NULL until they have been looked for */
    GHashTable *outcomes; /* by the skeleton's place in memory */
};

static void free_outcome(void *data)
{
    struct outcome *outcome = data;

    nmt_dwarf_view_clear(&outcome->unit.view);
    g_clear_error(&outcome->error);
    g_free(outcome);
}

struct nmt_split_units *nmt_split_units_new(const struct nmt_dwarf_view *binary,
                                            const struct nmt_debug_search *search,
                                            uint64_t *allowance)
{
    struct nmt_split_units *units = g_new(struct nmt_split_units, 1);

    *units = (struct nmt_split_units){binary, search, allowance, NULL,
                                      g_hash_table_new_full(NULL, NULL, NULL, free_outcome)};
    return units;
}

void nmt_split_units_free(struct nmt_split_units *units)
{
    if (!units)
        return;
    g_hash_table_unref(units->outcomes);
    g_clear_pointer(&units->packages, g_array_unref);
    g_free(units);
}

/* DWARF 5 gave GNU's attributes new numbers. */
static Dwarf_Attribute *either(Dwarf_Die *die, unsigned standard, unsigned gnu,
                               Dwarf_Attribute *attribute)
{
    return dwarf_attr(die, standard, attribute) ? attribute : dwarf_attr(die, gnu, attribute);
}

bool nmt_unit_is_skeleton(Dwarf_Die *unit)
{
    return dwarf_tag(unit) == DW_TAG_skeleton_unit || dwarf_hasattr(unit, DW_AT_dwo_name) ||
           dwarf_hasattr(unit, DW_AT_GNU_dwo_name);
}

static uint64_t id_of(Dwarf_Die *unit)
{
    uint64_t id = 0;

    dwarf_cu_info(unit->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    return id;
}

/* Where the compiler left the .dwo. A new string. */
static char *path_of(Dwarf_Die *skeleton)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(either(skeleton, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &attribute));
    const char *directory = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));

    if (!name || *name == '/' || !directory)
        return g_strdup_printf("%.*s", PATH_MAX, name ? name : "a .dwo without a name");
    return g_strdup_printf("%.*s/%.*s", PATH_MAX, directory, PATH_MAX, name);
}

static void clear_package(void *data)
{
    struct package_file *package = data;

    nmt_package_free(package->package);
    nmt_sections_free(package->sections);
    nmt_elf_file_free(package->file);
    g_clear_error(&package->error);
    g_free(package->path);
}

static bool is_listed(const GArray *packages, const struct stat *status)
{
    for (guint i = 0; i < packages->len; i++) {
        const struct stat *known = &g_array_index(packages, struct package_file, i).status;

        if (known->st_dev == status->st_dev && known->st_ino == status->st_ino)
            return true;
    }
    return false;
}

/* A package has no build id, so only its units can tell which of several is the right one. */
static void open_packages(struct nmt_split_units *units)
{
    if (units->packages)
        return;
    g_autoptr(GArray) places = nmt_debug_search_packages(units->search);

    units->packages = g_array_new(FALSE, FALSE, sizeof(struct package_file));
    g_array_set_clear_func(units->packages, clear_package);
    for (guint i = 0; i < places->len && units->packages->len < MAX_PACKAGES; i++) {
        const struct nmt_debug_place *place = &g_array_index(places, struct nmt_debug_place, i);
        NMT_AUTOCLOSE int fd = nmt_debug_search_open(units->search, place);
        struct package_file found = {0};

        if (fd < 0 || fstat(fd, &found.status) != 0 || is_listed(units->packages, &found.status))
            continue;
        found.path = g_strdup(place->path);
        found.file = nmt_elf_file_open(g_steal_fd(&fd), &found.error);
        found.sections = found.file ? nmt_sections_new(found.file, units->allowance) : NULL;
        found.package = found.file ? nmt_package_new(found.sections, &found.error) : NULL;
        g_array_append_val(units->packages, found);
    }
}

/* The binary's section from where the unit's share of it begins, which may be nowhere. */
static GBytes *share_of(GBytes *section, Dwarf_Attribute *base)
{
    size_t size = g_bytes_get_size(section);
    Dwarf_Word start = 0;

    if ((base && dwarf_formudata(base, &start) != 0) || start >= size)
        return g_bytes_new(NULL, 0);
    return g_bytes_new_from_bytes(section, start, size - start);
}

/* Its own sections have been read. */
static bool join(const struct nmt_split_units *units, Dwarf_Die *skeleton,
                 struct nmt_split_unit *unit, GError **error)
{
    GBytes *const *shared = units->binary->sections;
    Dwarf_Attribute base;
    Dwarf_CU *next = NULL;
    uint8_t type;
    int status;

    unit->view.sections[NMT_DWARF_ADDR] = share_of(
        shared[NMT_DWARF_ADDR], either(skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base, &base));
    unit->view.sections[NMT_DWARF_RANGES] =
        share_of(shared[NMT_DWARF_RANGES], dwarf_attr(skeleton, DW_AT_GNU_ranges_base, &base));
    unit->ranges = (struct nmt_split_ranges){.view = &unit->view};
    dwarf_lowpc(skeleton, &unit->ranges.base_address);
    if (!g_bytes_get_size(unit->view.sections[NMT_DWARF_INFO]))
        return nmt_fail(error, EINVAL, "it has no split DWARF, or is truncated");
    if (!nmt_dwarf_view_open(&unit->view, error))
        return false;
    while (
        !(status = dwarf_get_units(unit->view.dwarf, next, &next, NULL, &type, &unit->root, NULL)))
        if (type != DW_UT_split_type && type != DW_UT_type && unit->root.addr &&
            id_of(&unit->root) == id_of(skeleton))
            return true;
    return nmt_fail(error, EINVAL, status < 0 ? "it is damaged" : "it is from another build");
}

static bool read_packaged(const struct package_file *package, Dwarf_Die *skeleton,
                          struct nmt_dwarf_view *view, GError **error)
{
    if (package->package)
        return nmt_package_read_unit(package->package, id_of(skeleton), view, error);
    g_propagate_error(error, g_error_copy(package->error));
    return false;
}

/* Takes over `fd`, and closes it, as a program can have thousands. */
static bool read_loose(struct nmt_split_units *units, int fd, struct nmt_dwarf_view *view,
                       GError **error)
{
    struct nmt_elf_file *file = nmt_elf_file_open(fd, error);
    struct nmt_sections *sections = file ? nmt_sections_new(file, units->allowance) : NULL;
    bool is_read = file;

    for (unsigned i = 0; is_read && i < NMT_DWARF_SPLIT_COUNT; i++) {
        view->sections[i] = nmt_sections_read(sections, nmt_split_section_name(i).text, error);
        is_read = view->sections[i];
    }
    nmt_sections_free(sections);
    nmt_elf_file_free(file);
    return is_read;
}

/* Keeps the first reason, for when no other file serves. */
static void refuse(struct outcome *outcome, const char *path, GError **reason)
{
    nmt_dwarf_view_clear(&outcome->unit.view);
    if (!outcome->error)
        nmt_fail(&outcome->error, (*reason)->code, "%s: %s", path, (*reason)->message);
    g_clear_error(reason);
}

static bool seek(struct nmt_split_units *units, Dwarf_Die *skeleton, struct outcome *outcome)
{
    struct nmt_split_unit *unit = &outcome->unit;
    GError *reason = NULL;

    open_packages(units);
    for (guint i = 0; i < units->packages->len; i++) {
        const struct package_file *package =
            &g_array_index(units->packages, struct package_file, i);

        if (read_packaged(package, skeleton, &unit->view, &reason) &&
            join(units, skeleton, unit, &reason))
            return true;
        refuse(outcome, package->path, &reason);
    }

    g_autofree char *path = path_of(skeleton);
    g_autoptr(GArray) places = nmt_debug_search_split(units->search, path);
    for (guint i = 0; i < places->len; i++) {
        const struct nmt_debug_place *place = &g_array_index(places, struct nmt_debug_place, i);
        int fd = nmt_debug_search_open(units->search, place);

        if (fd < 0)
            continue;
        if (read_loose(units, fd, &unit->view, &reason) && join(units, skeleton, unit, &reason))
            return true;
        refuse(outcome, place->path, &reason);
    }
    if (!outcome->error)
        nmt_fail(&outcome->error, ENOENT, "%s is missing, and there is no %s.dwp", path,
                 units->search->path);
    return false;
}

const struct nmt_split_unit *nmt_split_units_find(struct nmt_split_units *units,
                                                  Dwarf_Die *skeleton, GError **error)
{
    struct outcome *outcome = g_hash_table_lookup(units->outcomes, skeleton->addr);

    if (!outcome && *units->allowance < BYTES_PER_UNIT) {
        nmt_fail(error, EFBIG, "its split units pass the limit of %s for one binary's DWARF",
                 nmt_size_label(NMT_MAX_DWARF_BYTES).text);
        return NULL;
    }
    if (!outcome) {
        *units->allowance -= BYTES_PER_UNIT;
        outcome = g_new0(struct outcome, 1);
        g_hash_table_insert(units->outcomes, skeleton->addr, outcome);
        if (seek(units, skeleton, outcome))
            g_clear_error(&outcome->error);
    }
    if (!outcome->error)
        return &outcome->unit;
    g_propagate_error(error, g_error_copy(outcome->error));
    return NULL;
}

static uint64_t bytes_in(const struct nmt_sections *sections)
{
    uint64_t bytes = 0;

    for (unsigned i = 0; sections && i < NMT_DWARF_SPLIT_COUNT; i++)
        bytes += nmt_sections_size(sections, nmt_split_section_name(i).text);
    return MIN(bytes, NMT_MAX_DWARF_BYTES);
}

static uint64_t loose_bytes(const struct nmt_split_units *units, Dwarf_Die *skeleton)
{
    g_autofree char *path = path_of(skeleton);
    g_autoptr(GArray) places = nmt_debug_search_split(units->search, path);
    int fd = -1;

    for (guint i = 0; fd < 0 && i < places->len; i++)
        fd =
            nmt_debug_search_open(units->search, &g_array_index(places, struct nmt_debug_place, i));

    struct nmt_elf_file *file = fd < 0 ? NULL : nmt_elf_file_open(fd, NULL);
    struct nmt_sections *sections = file ? nmt_sections_new(file, units->allowance) : NULL;
    uint64_t bytes = bytes_in(sections);

    nmt_sections_free(sections);
    nmt_elf_file_free(file);
    return bytes;
}

uint64_t nmt_split_units_bytes(struct nmt_split_units *units)
{
    uint64_t packaged = 0;
    uint64_t bytes = 0;
    Dwarf_Die root;

    for (Dwarf_CU *unit = NULL;
         bytes < NMT_MAX_DWARF_BYTES &&
         dwarf_get_units(units->binary->dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;) {
        bool is_packaged = false;

        if (!root.addr || !nmt_unit_is_skeleton(&root))
            continue;
        open_packages(units);
        for (guint i = 0; i < units->packages->len; i++) {
            const struct package_file *package =
                &g_array_index(units->packages, struct package_file, i);

            if (package->package && nmt_package_has_unit(package->package, id_of(&root))) {
                packaged = MAX(packaged, bytes_in(package->sections));
                is_packaged = true;
            }
        }
        bytes += BYTES_PER_UNIT + (is_packaged ? 0 : loose_bytes(units, &root));
    }
    return bytes + packaged;
}
