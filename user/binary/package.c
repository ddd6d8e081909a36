#include "binary/package.h"

#include <errno.h>
#include <string.h>

#include "base/arithmetic.h"
#include "binary/fields.h"

#define HEADER_BYTES 16
#define MAX_COLUMNS 16
#define MAX_UNITS (UINT64_C(1) << 24)

/* One unit's parts of the sections. */
struct row {
    uint64_t id;
    uint32_t offsets[NMT_DWARF_SPLIT_COUNT];
    uint32_t sizes[NMT_DWARF_SPLIT_COUNT];
};

struct nmt_package {
    struct nmt_sections *sections;
    GArray *units;      /* struct row, by id */
    GArray *type_units; /* the same, by where their abbreviations are */
};

struct nmt_split_name nmt_split_section_name(enum nmt_dwarf_section section)
{
    struct nmt_split_name name;

    g_snprintf(name.text, sizeof(name.text), "%s.dwo", nmt_dwarf_section_name(section));
    return name;
}

/* -1 for those that are not read. The two versions number some differently. */
static int section_of_column(uint64_t version, uint64_t code)
{
    switch (code) {
    case 1:
        return NMT_DWARF_INFO;
    case 2:
        return version == 2 ? NMT_DWARF_TYPES : -1;
    case 3:
        return NMT_DWARF_ABBREV;
    case 6:
        return NMT_DWARF_STR_OFFSETS;
    case 8:
        return version == 5 ? NMT_DWARF_RNGLISTS : -1;
    default:
        return -1;
    }
}

/* After the header: each slot's id, each slot's row, the columns' sections, offsets, and sizes. */
static bool read_index(struct nmt_sections *sections, const char *name, GArray *rows,
                       GError **error)
{
    g_autoptr(GBytes) bytes = nmt_sections_read(sections, name, error);
    if (!bytes || !g_bytes_get_size(bytes))
        return bytes;

    struct nmt_field_reader index = nmt_fields_of(bytes, 0);
    uint64_t version = nmt_fields_next(&index, 4);
    uint64_t columns = nmt_fields_next(&index, 4);
    uint64_t units = nmt_fields_next(&index, 4);
    uint64_t slots = nmt_fields_next(&index, 4);
    uint64_t codes = HEADER_BYTES + 12 * slots;

    if (version != 2 && version != 5)
        return nmt_fail(error, ENOTSUP, "%s has the unknown version %u", name, (unsigned)version);
    index.has_failed |= columns > MAX_COLUMNS || units > MAX_UNITS;
    for (uint64_t slot = 0; slot < slots && !index.has_failed; slot++) {
        struct row row = {.id = nmt_fields_at(&index, HEADER_BYTES + 8 * slot, 8)};
        uint64_t number = nmt_fields_at(&index, HEADER_BYTES + 8 * slots + 4 * slot, 4);

        if (!number)
            continue;
        for (uint64_t column = 0; column < columns; column++) {
            int section = section_of_column(version, nmt_fields_at(&index, codes + 4 * column, 4));
            uint64_t cell = codes + 4 * (number * columns + column);

            if (section < 0)
                continue;
            row.offsets[section] = (uint32_t)nmt_fields_at(&index, cell, 4);
            row.sizes[section] = (uint32_t)nmt_fields_at(&index, cell + 4 * units * columns, 4);
        }
        g_array_append_val(rows, row);
        index.has_failed |= number > units || rows->len > units;
    }
    return !index.has_failed || nmt_fail(error, EINVAL, "%s is damaged", name);
}

static int by_abbreviations(const void *one, const void *other)
{
    return NMT_COMPARE(((const struct row *)one)->offsets[NMT_DWARF_ABBREV],
                       ((const struct row *)other)->offsets[NMT_DWARF_ABBREV]);
}

struct nmt_package *nmt_package_new(struct nmt_sections *sections, GError **error)
{
    struct nmt_package *package = g_new(struct nmt_package, 1);

    *package = (struct nmt_package){sections, g_array_new(FALSE, FALSE, sizeof(struct row)),
                                    g_array_new(FALSE, FALSE, sizeof(struct row))};
    if (read_index(sections, ".debug_cu_index", package->units, error) &&
        read_index(sections, ".debug_tu_index", package->type_units, error) &&
        (package->units->len || nmt_fail(error, EINVAL, "it has no index of units"))) {
        g_array_sort(package->units, nmt_compare_words);
        g_array_sort(package->type_units, by_abbreviations);
        return package;
    }
    nmt_package_free(package);
    return NULL;
}

void nmt_package_free(struct nmt_package *package)
{
    if (!package)
        return;
    g_array_unref(package->units);
    g_array_unref(package->type_units);
    g_free(package);
}

bool nmt_package_has_unit(const struct nmt_package *package, uint64_t id)
{
    return g_array_binary_search(package->units, &id, nmt_compare_words, NULL);
}

static GBytes *read_part(struct nmt_package *package, const struct row *row,
                         enum nmt_dwarf_section section, GError **error)
{
    return nmt_sections_read_part(package->sections, nmt_split_section_name(section).text,
                                  row->offsets[section], row->sizes[section], error);
}

/* Type units that came from the unit's .dwo share its abbreviations and string offsets. */
static GBytes *read_with_type_units(struct nmt_package *package, const struct row *unit,
                                    enum nmt_dwarf_section section, GError **error)
{
    const struct row *types = (const void *)package->type_units->data;
    uint64_t size = unit->sizes[section];
    guint first;

    if (!g_array_binary_search(package->type_units, unit, by_abbreviations, &first))
        return read_part(package, unit, section, error);
    while (first && by_abbreviations(&types[first - 1], unit) == 0)
        first--;
    guint end = first;
    while (end < package->type_units->len && by_abbreviations(&types[end], unit) == 0)
        size += types[end++].sizes[section];
    if (!nmt_sections_charge(package->sections, nmt_split_section_name(section).text,
                             size + (end - first) * sizeof(struct row), error))
        return NULL;

    g_autofree uint8_t *joined = g_malloc0(size + NMT_SECTION_PADDING);
    for (uint64_t i = first, done = 0; done < size; i++) {
        const struct row *row = i == first ? unit : &types[i - 1];
        g_autoptr(GBytes) part = read_part(package, row, section, error);

        if (!part)
            return NULL;
        if (row->sizes[section])
            memcpy(joined + done, g_bytes_get_data(part, NULL), row->sizes[section]);
        done += row->sizes[section];
    }
    return g_bytes_new_take(g_steal_pointer(&joined), size);
}

bool nmt_package_read_unit(struct nmt_package *package, uint64_t id, struct nmt_dwarf_view *view,
                           GError **error)
{
    guint found;

    if (!g_array_binary_search(package->units, &id, nmt_compare_words, &found))
        return nmt_fail(error, ENOENT, "it is from another build, or is incomplete");

    const struct row *unit = &g_array_index(package->units, struct row, found);
    for (unsigned i = 0; i < NMT_DWARF_SPLIT_COUNT; i++) {
        if (i == NMT_DWARF_STR)
            view->sections[i] =
                nmt_sections_read(package->sections, nmt_split_section_name(i).text, error);
        else if (i == NMT_DWARF_INFO || i == NMT_DWARF_TYPES)
            view->sections[i] = read_with_type_units(package, unit, i, error);
        else
            view->sections[i] = read_part(package, unit, i, error);
        if (!view->sections[i])
            return false;
    }
    return true;
}
