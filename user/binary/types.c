#include "binary/types.h"

#include <dwarf.h>
#include <string.h>

/* DWARF may be hostile, and its references may go round in circles. */
#define MAX_DEPTH 24
#define MAX_STEPS 20000
#define MAX_ENTRIES 1000000
#define MAX_NAME_BYTES 512

struct nmt_types {
    struct nmt_image *image;
    GHashTable *variables; /* Dwarf_Die, by address */
    GHashTable *named;     /* the same, by qualified name */
    GHashTable *declared;  /* qualified names, by their entry in the unit that is being indexed */
    GHashTable *by_signature; /* the same, for type units: a package has each in only one unit */
};

static bool is_record(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type;
}

static bool is_alias(int tag)
{
    return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
           tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type;
}

static bool follow(const struct nmt_types *types, Dwarf_Attribute *reference, Dwarf_Die *type)
{
    uint64_t signature;

    if (dwarf_whatform(reference) != DW_FORM_ref_sig8)
        return dwarf_formref_die(reference, type);
    /* libdw has no call that gives it. Sections are padded, so it is there to read. */
    memcpy(&signature, reference->valp, sizeof(signature));
    const Dwarf_Die *found = g_hash_table_lookup(types->by_signature, GSIZE_TO_POINTER(signature));
    if (found)
        *type = *found;
    return found;
}

static bool type_of(const struct nmt_types *types, Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;

    if (!follow(types, dwarf_attr_integrate(die, DW_AT_type, &attribute), type))
        return false;
    /* With -fdebug-types-section, this may only be a declaration that names a type unit. */
    follow(types, dwarf_attr(type, DW_AT_signature, &attribute), type);
    return true;
}

static void index_variable(const struct nmt_types *types, Dwarf_Die *variable)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    Dwarf_Addr address = 0;
    Dwarf_Die type;
    size_t count;

    if (!dwarf_attr(variable, DW_AT_location, &attribute) ||
        dwarf_whatform(&attribute) == DW_FORM_sec_offset ||
        dwarf_getlocation(&attribute, &operations, &count) != 0 || count != 1)
        return;
    if (operations->atom == DW_OP_addr)
        address = operations->number;
    else if ((operations->atom == DW_OP_addrx || operations->atom == DW_OP_GNU_addr_index) &&
             dwarf_getlocation_attr(&attribute, operations, &attribute) == 0)
        dwarf_formaddr(&attribute, &address);
    if (address && type_of(types, variable, &type))
        g_hash_table_insert(types->variables, GSIZE_TO_POINTER(address),
                            g_memdup2(&type, sizeof(type)));
}

static void index_name(const struct nmt_types *types, const char *name, const Dwarf_Die *record)
{
    if (name && !g_hash_table_contains(types->named, name))
        g_hash_table_insert(types->named, g_strdup(name), g_memdup2(record, sizeof(*record)));
}

/* gcc may define a record outside its namespace, and refer to a declaration that is inside. */
static void index_record(const struct nmt_types *types, Dwarf_Die *record, const char *name)
{
    Dwarf_Attribute attribute;
    Dwarf_Die declaration;

    if (dwarf_hasattr(record, DW_AT_declaration)) {
        if (g_hash_table_size(types->declared) < MAX_ENTRIES)
            g_hash_table_insert(types->declared, record->addr, g_strdup(name));
        return;
    }
    index_name(types, name, record);
    if (dwarf_formref_die(dwarf_attr(record, DW_AT_specification, &attribute), &declaration))
        index_name(types, g_hash_table_lookup(types->declared, declaration.addr), record);
}

static void index_scope(const struct nmt_types *types, Dwarf_Die *scope, GString *name, int depth)
{
    size_t length = name->len;
    Dwarf_Die child;

    for (int ended = depth > MAX_DEPTH || dwarf_child(scope, &child); !ended;
         ended = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        const char *own = is_record(tag) || tag == DW_TAG_namespace ? dwarf_diename(&child) : NULL;

        if (g_hash_table_size(types->variables) + g_hash_table_size(types->named) > MAX_ENTRIES)
            return;
        if (tag == DW_TAG_variable)
            index_variable(types, &child);
        else if (tag == DW_TAG_subprogram && !is_record(dwarf_tag(scope)))
            index_scope(types, &child, name, depth + 1);
        if ((!own && tag != DW_TAG_namespace) || (own && length + strlen(own) > MAX_NAME_BYTES))
            continue;
        g_string_append(name, own ? own : "(anonymous namespace)");
        if (is_record(tag))
            index_record(types, &child, name->str);
        /* Most of a C++ program's DWARF is the standard library's, which is reached through
         * members. */
        if (!g_str_equal(name->str, "std"))
            index_scope(types, &child, g_string_append(name, "::"), depth + 1);
        g_string_truncate(name, length);
    }
}

static void index_type_unit(const struct nmt_types *types, Dwarf_CU *unit)
{
    uint64_t signature;
    Dwarf_Die type;

    if (g_hash_table_size(types->by_signature) < MAX_ENTRIES &&
        dwarf_cu_info(unit, NULL, NULL, NULL, &type, &signature, NULL, NULL) == 0 && type.addr)
        g_hash_table_insert(types->by_signature, GSIZE_TO_POINTER(signature),
                            g_memdup2(&type, sizeof(type)));
}

/* Adds the Dwarf_Die of each unit to `roots`, or that of a skeleton to `skeletons` if it is given.
 */
static void list_units(const struct nmt_types *types, Dwarf *dwarf, GArray *roots,
                       GArray *skeletons)
{
    Dwarf_Die root;
    uint8_t kind;

    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(dwarf, unit, &unit, NULL, &kind, &root, NULL) == 0;) {
        if (kind == DW_UT_type || kind == DW_UT_split_type)
            index_type_unit(types, unit);
        if (root.addr)
            g_array_append_val(skeletons && nmt_unit_is_skeleton(&root) ? skeletons : roots, root);
    }
}

static void list_all_units(const struct nmt_types *types, Dwarf *dwarf, GArray *roots)
{
    g_autoptr(GArray) skeletons = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);

    list_units(types, dwarf, roots, skeletons);
    for (guint i = 0; i < skeletons->len; i++) {
        Dwarf *split = nmt_image_split_dwarf(types->image, &g_array_index(skeletons, Dwarf_Die, i));

        if (split && g_hash_table_add(listed, split))
            list_units(types, split, roots, NULL);
    }
}

struct nmt_types *nmt_types_new(struct nmt_image *image)
{
    Dwarf *dwarf = nmt_image_lock_dwarf(image);
    struct nmt_types *types = dwarf ? g_new(struct nmt_types, 1) : NULL;
    g_autoptr(GArray) roots = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
    g_autoptr(GString) name = g_string_new(NULL);

    if (types) {
        *types = (struct nmt_types){image, g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                                    g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                    g_hash_table_new_full(NULL, NULL, NULL, g_free)};
        list_all_units(types, dwarf, roots);
        for (guint i = 0; i < roots->len; i++) {
            index_scope(types, &g_array_index(roots, Dwarf_Die, i), g_string_truncate(name, 0), 0);
            g_hash_table_remove_all(types->declared);
        }
    }
    nmt_image_unlock_dwarf(image);
    return types;
}

void nmt_types_free(struct nmt_types *types)
{
    if (!types)
        return;
    g_hash_table_unref(types->variables);
    g_hash_table_unref(types->named);
    g_hash_table_unref(types->declared);
    g_hash_table_unref(types->by_signature);
    g_free(types);
}

static struct nmt_type wrapped(const Dwarf_Die *die)
{
    return die ? (struct nmt_type){*die} : (struct nmt_type){0};
}

struct nmt_type nmt_types_of_variable(const struct nmt_types *types, uint64_t address)
{
    return wrapped(g_hash_table_lookup(types->variables, GSIZE_TO_POINTER(address)));
}

struct nmt_type nmt_types_named(const struct nmt_types *types, const char *name)
{
    return wrapped(g_hash_table_lookup(types->named, name));
}

/* Without typedefs and qualifiers. A struct that is only declared may be defined in another unit.
 */
static bool peel(const struct nmt_types *types, Dwarf_Die *type)
{
    if (!type->addr)
        return false;
    /* Not dwarf_peel_type, which cannot follow a signature into another unit of a package. */
    for (int depth = 0; is_alias(dwarf_tag(type)); depth++)
        if (depth > MAX_DEPTH || !type_of(types, type, type))
            return false;
    const char *name = dwarf_hasattr(type, DW_AT_declaration) ? dwarf_diename(type) : NULL;
    const Dwarf_Die *definition = name ? g_hash_table_lookup(types->named, name) : NULL;

    if (definition)
        *type = *definition;
    return true;
}

/* 0 for an open array. */
static uint64_t element_count(Dwarf_Die *array)
{
    Dwarf_Attribute attribute;
    Dwarf_Die range;
    uint64_t count = 1;

    for (int ended = dwarf_child(array, &range); !ended; ended = dwarf_siblingof(&range, &range)) {
        Dwarf_Word length = 0;
        Dwarf_Word first = 0;

        dwarf_formudata(dwarf_attr(&range, DW_AT_lower_bound, &attribute), &first);
        if (dwarf_formudata(dwarf_attr(&range, DW_AT_upper_bound, &attribute), &length) == 0)
            length += 1 - first;
        else
            dwarf_formudata(dwarf_attr(&range, DW_AT_count, &attribute), &length);
        count *= length;
    }
    return count;
}

/* libdw cannot follow an array to an element that is in a type unit. */
static uint64_t size_of(const struct nmt_types *types, Dwarf_Die type)
{
    uint64_t count = 1;
    Dwarf_Word size;

    for (int depth = 0; depth < MAX_DEPTH && peel(types, &type); depth++) {
        if (dwarf_aggregate_size(&type, &size) == 0)
            return count * size;
        if (dwarf_tag(&type) != DW_TAG_array_type)
            break;
        count *= element_count(&type);
        if (!type_of(types, &type, &type))
            break;
    }
    return 0;
}

static bool offset_of(Dwarf_Die *member, uint64_t *offset)
{
    Dwarf_Attribute attribute;
    int tag = dwarf_tag(member);

    return (tag == DW_TAG_member || tag == DW_TAG_inheritance) &&
           dwarf_formudata(dwarf_attr(member, DW_AT_data_member_location, &attribute), offset) == 0;
}

static bool is_container(const struct nmt_types *types, Dwarf_Die *record,
                         struct nmt_pointee *pointee)
{
    static const struct {
        const char *name;
        int parameter; /* which is the element */
    } bases[] = {{"_Rb_tree<", 1},    {"_Hashtable<", 1},   {"_List_base<", 0},
                 {"_Deque_base<", 0}, {"_Vector_base<", 0}, {"basic_string<", 0}};
    const char *name = dwarf_diename(record);
    Dwarf_Die child;

    for (size_t i = 0; name && i < G_N_ELEMENTS(bases); i++) {
        int skipped = bases[i].parameter;

        if (!g_str_has_prefix(name, bases[i].name))
            continue;
        pointee->kind = NMT_POINTEE_ELEMENTS;
        for (int ended = dwarf_child(record, &child); !ended;
             ended = dwarf_siblingof(&child, &child))
            if (dwarf_tag(&child) == DW_TAG_template_type_parameter && !skipped--)
                type_of(types, &child, &pointee->type.die);
        return true;
    }
    return false;
}

struct descent {
    const struct nmt_types *types;
    GString *members;
    struct nmt_pointee pointee;
    unsigned steps;
};

static bool descend(struct descent *descent, Dwarf_Die type, uint64_t offset, int depth);

/* Empty bases share their offset with a real member, and an open array has no size. */
static bool descend_record(struct descent *descent, Dwarf_Die *record, uint64_t offset, int depth)
{
    size_t length = descent->members->len;
    Dwarf_Die member;
    Dwarf_Die type;
    uint64_t start;

    for (int ended = dwarf_child(record, &member); !ended && ++descent->steps < MAX_STEPS;
         ended = dwarf_siblingof(&member, &member)) {
        if (!offset_of(&member, &start) || start > offset ||
            !type_of(descent->types, &member, &type))
            continue;
        uint64_t size = size_of(descent->types, type);
        const char *name = dwarf_diename(&member);

        if (size && offset - start >= size)
            continue;
        if (name && !g_str_has_prefix(name, "_M_") && !g_str_has_prefix(name, "__"))
            g_string_append_printf(descent->members, ".%.100s", name);
        if (descend(descent, type, offset - start, depth + 1) || size >= sizeof(uint64_t))
            return true;
        g_string_truncate(descent->members, length);
    }
    return false;
}

/* A union is not entered, since nothing says which member is in use. */
static bool descend(struct descent *descent, Dwarf_Die type, uint64_t offset, int depth)
{
    Dwarf_Die inner;

    if (depth > MAX_DEPTH || !peel(descent->types, &type))
        return false;
    int tag = dwarf_tag(&type);
    if (is_record(tag))
        return is_container(descent->types, &type, &descent->pointee) ||
               descend_record(descent, &type, offset, depth);
    if (!type_of(descent->types, &type, &inner))
        return false;
    uint64_t element = tag == DW_TAG_array_type ? size_of(descent->types, inner) : 0;
    if (element) {
        g_string_append(descent->members, "[]");
        return descend(descent, inner, offset % element, depth + 1);
    }
    if (offset || (tag != DW_TAG_pointer_type && tag != DW_TAG_reference_type))
        return false;
    descent->pointee = (struct nmt_pointee){NMT_POINTEE_PLAIN, {inner}};
    return true;
}

struct nmt_pointee nmt_types_follow(const struct nmt_types *types, struct nmt_type type,
                                    uint64_t offset, GString *members)
{
    struct descent descent = {.types = types, .members = members};

    nmt_image_lock_dwarf(types->image);
    descend(&descent, type.die, offset, 0);
    nmt_image_unlock_dwarf(types->image);
    return descent.pointee;
}

static char *name_of(const struct nmt_types *types, Dwarf_Die type, int depth)
{
    const char *name = dwarf_diename(&type);
    int tag = dwarf_tag(&type);
    Dwarf_Die inner;

    if (name)
        return g_strndup(name, MAX_NAME_BYTES);
    if (depth > MAX_DEPTH || tag == DW_TAG_subroutine_type)
        return NULL;
    char *inner_name = type_of(types, &type, &inner) ? name_of(types, inner, depth + 1) : NULL;
    if (tag != DW_TAG_pointer_type)
        return inner_name;
    name = g_strconcat(inner_name ? inner_name : "void", "*", NULL);
    g_free(inner_name);
    return (char *)name;
}

static bool has_open_end(const struct nmt_types *types, Dwarf_Die record)
{
    Dwarf_Die member;
    Dwarf_Die last = {0};
    uint64_t offset;

    if (!peel(types, &record) || !is_record(dwarf_tag(&record)))
        return false;
    for (int ended = dwarf_child(&record, &member); !ended;
         ended = dwarf_siblingof(&member, &member))
        if (offset_of(&member, &offset))
            type_of(types, &member, &last);
    return peel(types, &last) && dwarf_tag(&last) == DW_TAG_array_type &&
           size_of(types, last) <= sizeof(uint64_t);
}

struct nmt_type_facts nmt_types_describe(const struct nmt_types *types, struct nmt_type type)
{
    struct nmt_type_facts facts = {0};

    if (!type.die.addr)
        return facts;
    nmt_image_lock_dwarf(types->image);
    facts.size = size_of(types, type.die);
    facts.name = facts.size == 1 ? NULL : name_of(types, type.die, 0);
    facts.has_open_end = has_open_end(types, type.die);
    nmt_image_unlock_dwarf(types->image);
    return facts;
}
