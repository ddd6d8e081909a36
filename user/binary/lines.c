#include "binary/lines.h"

#include <dwarf.h>
#include <stdbool.h>

#include "base/arithmetic.h"
#include "base/spans.h"

#define MAX_SCOPE_DEPTH 64

struct die_range {
    uint64_t start;
    uint64_t end;
    Dwarf_Die die;
};

/* Indexed here because clang writes no .debug_aranges, and libdw's scope search is linear. */
struct nmt_lines {
    GArray *units;
    GHashTable *functions_by_unit;
};

static void add_ranges(GArray *ranges, Dwarf_Die *die)
{
    struct die_range range = {.die = *die};
    Dwarf_Addr base;

    /* The linker leaves discarded code at address 0. */
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &range.start, &range.end)) > 0;)
        if (range.start && range.start < range.end)
            g_array_append_val(ranges, range);
}

static int compare_ends(const void *a, const void *b)
{
    return NMT_COMPARE(((const struct die_range *)a)->end, ((const struct die_range *)b)->end);
}

struct nmt_lines *nmt_lines_new(Dwarf *dwarf)
{
    struct nmt_lines *lines = g_new0(struct nmt_lines, 1);
    Dwarf_Die die;

    lines->units = g_array_new(FALSE, FALSE, sizeof(struct die_range));
    lines->functions_by_unit =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        if (dwarf_tag(&die) == DW_TAG_compile_unit)
            add_ranges(lines->units, &die);
    g_array_sort(lines->units, compare_ends);
    return lines;
}

void nmt_lines_free(struct nmt_lines *lines)
{
    if (!lines)
        return;
    g_array_unref(lines->units);
    g_hash_table_unref(lines->functions_by_unit);
    g_free(lines);
}

/* Functions can be defined inside namespaces, types and other functions. */
static void collect_functions(GArray *functions, Dwarf_Die *scope, unsigned depth)
{
    Dwarf_Die child;

    if (depth == MAX_SCOPE_DEPTH || dwarf_child(scope, &child) != 0)
        return;
    do {
        int tag = dwarf_tag(&child);

        if (tag == DW_TAG_subprogram)
            add_ranges(functions, &child);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
            tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_lexical_block)
            collect_functions(functions, &child, depth + 1);
    } while (dwarf_siblingof(&child, &child) == 0);
}

static const GArray *unit_functions(struct nmt_lines *lines, Dwarf_Die *unit)
{
    GArray *functions = g_hash_table_lookup(lines->functions_by_unit, unit->addr);

    if (!functions) {
        functions = g_array_new(FALSE, FALSE, sizeof(struct die_range));
        collect_functions(functions, unit, 0);
        g_array_sort(functions, compare_ends);
        g_hash_table_insert(lines->functions_by_unit, unit->addr, functions);
    }
    return functions;
}

/* Moves `scope` to its child that covers the address. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die child;

    for (int done = dwarf_child(scope, &child); !done; done = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);

        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            dwarf_haspc(&child, address) == 1) {
            *scope = child;
            return true;
        }
    }
    return false;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* In C a linkage name is an assembler alias such as __GI_malloc, which nobody looks for. */
static const char *function_name(Dwarf_Die *die)
{
    const char *linkage = text_attribute(die, DW_AT_linkage_name);

    if (linkage && (g_str_has_prefix(linkage, "_Z") || g_str_has_prefix(linkage, "_R")))
        return linkage;
    return text_attribute(die, DW_AT_name);
}

static void read_call_position(Dwarf_Die *inlined, Dwarf_Die *unit,
                               struct nmt_source_position *position)
{
    Dwarf_Attribute attribute;
    Dwarf_Files *files;
    Dwarf_Word value;

    position->file = NULL;
    position->line = 0;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &value) == 0 &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0)
        position->file = dwarf_filesrc(files, value, NULL, NULL);
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &value) == 0)
        position->line = (unsigned)value;
}

unsigned nmt_lines_at(struct nmt_lines *lines, uint64_t address,
                      struct nmt_source_position positions[NMT_MAX_INLINE_DEPTH])
{
    struct die_range *unit = nmt_ranges_find(lines->units, address);
    if (!unit)
        return 0;

    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    int line = 0;
    dwarf_lineno(row, &line);
    struct nmt_source_position position = {.file = row ? dwarf_linesrc(row, NULL, NULL) : NULL,
                                           .directory = text_attribute(&unit->die, DW_AT_comp_dir),
                                           .line = (unsigned)line};
    const struct die_range *function = nmt_ranges_find(unit_functions(lines, &unit->die), address);
    if (!function) {
        positions[0] = position;
        return 1;
    }

    Dwarf_Die chain[NMT_MAX_INLINE_DEPTH] = {function->die};
    unsigned count = 1;
    for (Dwarf_Die scope = function->die; descend(&scope, address);) {
        if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
            continue;
        if (count == NMT_MAX_INLINE_DEPTH) {
            read_call_position(&scope, &unit->die, &position);
            break;
        }
        chain[count++] = scope;
    }
    for (unsigned i = 0; i < count; i++) {
        position.function = function_name(&chain[count - 1 - i]);
        positions[i] = position;
        read_call_position(&chain[count - 1 - i], &unit->die, &position);
    }
    return count;
}
