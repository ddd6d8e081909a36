#include "binary/lines.h"

#include <dwarf.h>
#include <errno.h>

#include "base/arithmetic.h"
#include "base/spans.h"

#define MAX_SCOPE_DEPTH 64

struct die_range {
    uint64_t start;
    uint64_t end;
    Dwarf_Die die;
};

/* The functions of one unit, listed when it is first asked about. */
struct unit {
    GArray *functions;                    /* struct die_range */
    const struct nmt_split_ranges *split; /* or NULL */
    GError *error;                        /* why some functions may be missing */
};

/* Indexed here because clang writes no .debug_aranges, and libdw's scope search is linear. */
struct nmt_lines {
    GArray *units; /* struct die_range */
    GHashTable *listed;
    struct nmt_split_units *split;
    GArray *spans; /* scratch */
};

static bool damaged(GError **error, const char *what)
{
    return nmt_fail(error, EINVAL, "its %s are damaged, or of an unknown form", what);
}

static bool add_ranges(struct nmt_lines *lines, const struct nmt_split_ranges *split,
                       Dwarf_Die *die, GArray *ranges)
{
    if (!nmt_code_ranges_read(split, die, lines->spans))
        return false;
    for (guint i = 0; i < lines->spans->len; i++) {
        const struct nmt_span *span = &g_array_index(lines->spans, struct nmt_span, i);

        g_array_append_vals(ranges, &(struct die_range){span->start, span->end, *die}, 1);
    }
    return true;
}

static int compare_ends(const void *a, const void *b)
{
    return NMT_COMPARE(((const struct die_range *)a)->end, ((const struct die_range *)b)->end);
}

static void free_unit(void *data)
{
    struct unit *unit = data;

    g_array_unref(unit->functions);
    g_clear_error(&unit->error);
    g_free(unit);
}

struct nmt_lines *nmt_lines_new(Dwarf *dwarf, struct nmt_split_units *split, GError **error)
{
    struct nmt_lines *lines = g_new(struct nmt_lines, 1);
    bool is_sound = true;
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    int status;

    *lines = (struct nmt_lines){g_array_new(FALSE, FALSE, sizeof(struct die_range)),
                                g_hash_table_new_full(NULL, NULL, NULL, free_unit), split,
                                nmt_spans_new()};
    while ((status = dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL)) == 0) {
        int tag = dwarf_tag(&die);

        if (tag == DW_TAG_compile_unit || tag == DW_TAG_skeleton_unit)
            is_sound &= add_ranges(lines, NULL, &die, lines->units);
        else
            is_sound &= tag == DW_TAG_partial_unit || tag == DW_TAG_type_unit;
    }
    if (status < 0 || !is_sound)
        damaged(error, "units");
    g_array_sort(lines->units, compare_ends);
    return lines;
}

void nmt_lines_free(struct nmt_lines *lines)
{
    if (!lines)
        return;
    g_array_unref(lines->units);
    g_hash_table_unref(lines->listed);
    g_array_unref(lines->spans);
    g_free(lines);
}

/* Functions can be defined inside namespaces, types and other functions. */
static bool collect_functions(struct nmt_lines *lines, struct unit *unit, Dwarf_Die *scope,
                              unsigned depth)
{
    Dwarf_Die child;
    int status = depth == MAX_SCOPE_DEPTH ? -1 : dwarf_child(scope, &child);
    bool is_sound = true;

    for (; !status; status = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);

        if (tag == DW_TAG_subprogram)
            is_sound &= add_ranges(lines, unit->split, &child, unit->functions);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
            tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
            tag == DW_TAG_enumeration_type || tag == DW_TAG_lexical_block)
            is_sound &= collect_functions(lines, unit, &child, depth + 1);
    }
    return is_sound && status > 0;
}

static const struct unit *list_unit(struct nmt_lines *lines, Dwarf_Die *die)
{
    struct unit *unit = g_hash_table_lookup(lines->listed, die->addr);
    if (unit)
        return unit;

    unit = g_new0(struct unit, 1);
    unit->functions = g_array_new(FALSE, FALSE, sizeof(struct die_range));
    g_hash_table_insert(lines->listed, die->addr, unit);

    const struct nmt_split_unit *split =
        nmt_unit_is_skeleton(die) ? nmt_split_units_find(lines->split, die, &unit->error) : NULL;
    Dwarf_Die root = split ? split->root : *die;
    Dwarf_Die child;

    unit->split = split ? &split->ranges : NULL;
    /* With -fsplit-dwarf-inlining, the skeleton has a copy of every inlined call. */
    if (dwarf_child(&root, &child) == 0)
        g_clear_error(&unit->error);
    if (!unit->error && !collect_functions(lines, unit, &root, 0))
        damaged(&unit->error, "functions");
    g_array_sort(unit->functions, compare_ends);
    return unit;
}

static bool covers(const GArray *spans, uint64_t address)
{
    for (guint i = 0; i < spans->len; i++) {
        const struct nmt_span *span = &g_array_index(spans, struct nmt_span, i);

        if (address >= span->start && address < span->end)
            return true;
    }
    return false;
}

/* Moves `scope` to its child that covers the address. As dwarf_child: 0, or 1 for none, or -1. */
static int descend(struct nmt_lines *lines, const struct unit *unit, Dwarf_Die *scope,
                   uint64_t address)
{
    Dwarf_Die child;
    int status = dwarf_child(scope, &child);

    for (; !status; status = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);

        if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block)
            continue;
        if (!nmt_code_ranges_read(unit->split, &child, lines->spans))
            return -1;
        if (covers(lines->spans, address)) {
            *scope = child;
            return 0;
        }
    }
    return status;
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

static struct nmt_source_position innermost_position(Dwarf_Die *unit, uint64_t address,
                                                     bool *is_sound)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    Dwarf_Lines *rows;
    size_t count;
    int line = 0;

    *is_sound =
        row || !dwarf_hasattr(unit, DW_AT_stmt_list) || dwarf_getsrclines(unit, &rows, &count) == 0;
    dwarf_lineno(row, &line);
    return (struct nmt_source_position){.file = row ? dwarf_linesrc(row, NULL, NULL) : NULL,
                                        .directory = text_attribute(unit, DW_AT_comp_dir),
                                        .line = (unsigned)line};
}

unsigned nmt_lines_at(struct nmt_lines *lines, uint64_t address,
                      struct nmt_source_position positions[NMT_MAX_INLINE_DEPTH], GError **error)
{
    /* A split unit's lines and file names are its skeleton's. */
    struct die_range *outer = nmt_ranges_find(lines->units, address);
    if (!outer)
        return 0;

    const struct unit *unit = list_unit(lines, &outer->die);
    const struct die_range *function = nmt_ranges_find(unit->functions, address);
    if (!function && unit->error) {
        g_propagate_error(error, g_error_copy(unit->error));
        return 0;
    }

    bool has_lines;
    struct nmt_source_position position = innermost_position(&outer->die, address, &has_lines);
    Dwarf_Die scope = function ? function->die : (Dwarf_Die){0};
    Dwarf_Die chain[NMT_MAX_INLINE_DEPTH] = {scope};
    unsigned count = 1;
    int status = 1;

    while (function && (status = descend(lines, unit, &scope, address)) == 0) {
        if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
            continue;
        if (count == NMT_MAX_INLINE_DEPTH) {
            read_call_position(&scope, &outer->die, &position);
            break;
        }
        chain[count++] = scope;
    }
    if (status < 0 || !has_lines)
        damaged(error, status < 0 ? "inlined calls" : "line tables");
    if (status < 0)
        return 0;
    positions[0] = position;
    for (unsigned i = 0; function && i < count; i++) {
        position.function = function_name(&chain[count - 1 - i]);
        positions[i] = position;
        read_call_position(&chain[count - 1 - i], &outer->die, &position);
    }
    return count;
}
