#include "binary/split_units.h"

#include <dwarf.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>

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

/* A .dwo, or a unit's share of a package. */
struct split_file {
    struct nmt_dwarf_view view;
    GHashTable *roots; /* Dwarf_Die, by the unit's id */
    GError *error;     /* why it lacks a unit, or all */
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
    GHashTable *files;    /* struct split_file, by identity: one .dwo can serve many skeletons */
    GHashTable *outcomes; /* by the skeleton's place in memory */
};

static void free_file(void *data)
{
    struct split_file *file = data;

    nmt_dwarf_view_clear(&file->view);
    g_hash_table_unref(file->roots);
    g_clear_error(&file->error);
    g_free(file);
}

static void free_outcome(void *data)
{
    struct outcome *outcome = data;

    g_clear_error(&outcome->error);
    g_free(outcome);
}

struct nmt_split_units *nmt_split_units_new(const struct nmt_dwarf_view *binary,
                                            const struct nmt_debug_search *search,
                                            uint64_t *allowance)
{
    struct nmt_split_units *units = g_new(struct nmt_split_units, 1);

    *units =
        (struct nmt_split_units){binary,
                                 search,
                                 allowance,
                                 NULL,
                                 g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_file),
                                 g_hash_table_new_full(NULL, NULL, NULL, free_outcome)};
    return units;
}

void nmt_split_units_free(struct nmt_split_units *units)
{
    if (!units)
        return;
    g_hash_table_unref(units->outcomes);
    g_hash_table_unref(units->files);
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

/* Where a unit's shares of the binary's sections begin. Past the end if that cannot be read. */
struct bases {
    uint64_t addresses;
    uint64_t ranges;
};

static uint64_t base_in(Dwarf_Attribute *attribute)
{
    Dwarf_Word base = 0;

    return attribute && dwarf_formudata(attribute, &base) != 0 ? UINT64_MAX : base;
}

static struct bases bases_of(Dwarf_Die *skeleton)
{
    Dwarf_Attribute attribute;
    struct bases bases;

    bases.addresses = base_in(either(skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base, &attribute));
    bases.ranges = base_in(dwarf_attr(skeleton, DW_AT_GNU_ranges_base, &attribute));
    return bases;
}

static GBytes *share_of(GBytes *section, uint64_t start)
{
    size_t size = g_bytes_get_size(section);

    return start < size ? g_bytes_new_from_bytes(section, start, size - start)
                        : g_bytes_new(NULL, 0);
}

/* Takes over `identity`. */
static struct split_file *add_file(struct nmt_split_units *units, char *identity)
{
    struct split_file *file = g_new0(struct split_file, 1);

    file->roots = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_hash_table_insert(units->files, identity, file);
    return file;
}

/* Its own sections have been read, unless it has an error. */
static void list_roots(const struct nmt_split_units *units, struct bases bases,
                       struct split_file *file)
{
    GBytes *const *shared = units->binary->sections;
    Dwarf_CU *unit = NULL;
    Dwarf_Die root;
    uint8_t type;
    int status;

    file->view.sections[NMT_DWARF_ADDR] = share_of(shared[NMT_DWARF_ADDR], bases.addresses);
    file->view.sections[NMT_DWARF_RANGES] = share_of(shared[NMT_DWARF_RANGES], bases.ranges);
    if (!file->error && !g_bytes_get_size(file->view.sections[NMT_DWARF_INFO]))
        nmt_fail(&file->error, EINVAL, "it has no split DWARF, or is truncated");
    if (file->error || !nmt_dwarf_view_open(&file->view, &file->error)) {
        nmt_dwarf_view_clear(&file->view);
        return;
    }
    while (!(status = dwarf_get_units(file->view.dwarf, unit, &unit, NULL, &type, &root, NULL)))
        if (type != DW_UT_split_type && type != DW_UT_type && root.addr)
            g_hash_table_insert(file->roots, GSIZE_TO_POINTER(id_of(&root)),
                                g_memdup2(&root, sizeof(root)));
    nmt_fail(&file->error, EINVAL, status < 0 ? "it is damaged" : "it is from another build");
}

static const struct split_file *read_packaged(struct nmt_split_units *units,
                                              const struct package_file *package,
                                              Dwarf_Die *skeleton)
{
    struct split_file *file =
        add_file(units, g_strdup_printf("%p in %p", skeleton->addr, (const void *)package));

    if (package->package)
        nmt_package_read_unit(package->package, id_of(skeleton), &file->view, &file->error);
    else
        file->error = g_error_copy(package->error);
    list_roots(units, bases_of(skeleton), file);
    return file;
}

static char *identity_of(int fd, struct bases bases)
{
    struct stat status = {0};

    fstat(fd, &status);
    return g_strdup_printf("%lx %lx %" PRIx64 " %" PRIx64, status.st_dev, status.st_ino,
                           bases.addresses, bases.ranges);
}

/* Takes over `fd`, and closes it, as a program can have thousands. */
static const struct split_file *read_loose(struct nmt_split_units *units, int fd,
                                           Dwarf_Die *skeleton)
{
    g_autofree char *identity = identity_of(fd, bases_of(skeleton));
    struct split_file *file = g_hash_table_lookup(units->files, identity);

    if (file) {
        nmt_fd_close(&fd);
        return file;
    }
    file = add_file(units, g_steal_pointer(&identity));

    struct nmt_elf_file *elf = nmt_elf_file_open(fd, &file->error);
    struct nmt_sections *sections = elf ? nmt_sections_new(elf, units->allowance) : NULL;
    for (unsigned i = 0; !file->error && i < NMT_DWARF_SPLIT_COUNT; i++)
        file->view.sections[i] =
            nmt_sections_read(sections, nmt_split_section_name(i).text, &file->error);
    nmt_sections_free(sections);
    nmt_elf_file_free(elf);
    list_roots(units, bases_of(skeleton), file);
    return file;
}

/* If the file lacks the unit, the first such reason is kept, for when no other file has it. */
static bool take_unit(const struct split_file *file, const char *path, Dwarf_Die *skeleton,
                      struct outcome *outcome)
{
    const Dwarf_Die *root = g_hash_table_lookup(file->roots, GSIZE_TO_POINTER(id_of(skeleton)));

    if (root) {
        outcome->unit = (struct nmt_split_unit){file->view.dwarf, *root, {.view = &file->view}};
        dwarf_lowpc(skeleton, &outcome->unit.ranges.base_address);
        g_clear_error(&outcome->error);
    } else if (!outcome->error) {
        nmt_fail(&outcome->error, file->error->code, "%s: %s", path, file->error->message);
    }
    return root;
}

static void seek(struct nmt_split_units *units, Dwarf_Die *skeleton, struct outcome *outcome)
{
    open_packages(units);
    for (guint i = 0; i < units->packages->len; i++) {
        const struct package_file *package =
            &g_array_index(units->packages, struct package_file, i);

        if (take_unit(read_packaged(units, package, skeleton), package->path, skeleton, outcome))
            return;
    }

    g_autofree char *path = path_of(skeleton);
    g_autoptr(GArray) places = nmt_debug_search_split(units->search, path);
    for (guint i = 0; i < places->len; i++) {
        const struct nmt_debug_place *place = &g_array_index(places, struct nmt_debug_place, i);
        int fd = nmt_debug_search_open(units->search, place);

        if (fd >= 0 && take_unit(read_loose(units, fd, skeleton), place->path, skeleton, outcome))
            return;
    }
    if (!outcome->error)
        nmt_fail(&outcome->error, ENOENT, "%s is missing, and there is no %s.dwp", path,
                 units->search->path);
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
        seek(units, skeleton, outcome);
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

static uint64_t loose_bytes(const struct nmt_split_units *units, const char *path)
{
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
    g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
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
        g_autofree char *path = is_packaged ? NULL : path_of(&root);
        bytes += BYTES_PER_UNIT;
        if (path && g_hash_table_add(paths, g_strdup(path)))
            bytes += loose_bytes(units, path);
    }
    return bytes + packaged;
}
