#include "export/jfr_metadata.h"

#include <stdio.h>

#include "export/jfr_types.h"
#include "export/jfr_value.h"

struct tree {
    GPtrArray *texts;
    GString *elements;
};

struct type_id {
    char text[12];
};

static struct type_id id_of(enum nmt_jfr_type type)
{
    struct type_id id;

    snprintf(id.text, sizeof(id.text), "%u", type);
    return id;
}

static void put_index(const struct tree *tree, const char *text)
{
    guint index = tree->texts->len;

    if (!g_ptr_array_find_with_equal_func(tree->texts, text, g_str_equal, &index))
        g_ptr_array_add(tree->texts, g_strdup(text));
    nmt_jfr_put_number(tree->elements, index);
}

/* Its children come next. Attributes are names and values; one whose value is NULL is left out. */
static void put_element(const struct tree *tree, const char *name, unsigned children,
                        const char *const *attributes)
{
    unsigned count = 0;

    for (const char *const *pair = attributes; *pair; pair += 2)
        count += pair[1] != NULL;
    put_index(tree, name);
    nmt_jfr_put_number(tree->elements, count);
    for (const char *const *pair = attributes; *pair; pair += 2) {
        if (pair[1]) {
            put_index(tree, pair[0]);
            put_index(tree, pair[1]);
        }
    }
    nmt_jfr_put_number(tree->elements, children);
}

#define ATTRIBUTES(...) ((const char *const[]){__VA_ARGS__, NULL})

static void put_annotation(const struct tree *tree, enum nmt_jfr_type type, const char *value)
{
    put_element(tree, "annotation", 0, ATTRIBUTES("class", id_of(type).text, "value", value));
}

static void put_field(const struct tree *tree, const struct nmt_jfr_field *field)
{
    put_element(tree, "field", (field->label != NULL) + (field->meaning != 0),
                ATTRIBUTES("name", field->name, "class", id_of(field->type).text, "constantPool",
                           field->storage == NMT_JFR_POOLED ? "true" : NULL, "dimension",
                           field->storage == NMT_JFR_ARRAY ? "1" : NULL));
    if (field->label)
        put_annotation(tree, NMT_JFR_LABEL, field->label);
    if (field->meaning)
        put_annotation(tree, field->meaning, nmt_jfr_types[field->meaning].unit);
}

static void put_type(const struct tree *tree, enum nmt_jfr_type id)
{
    const struct nmt_jfr_declaration *type = &nmt_jfr_types[id];
    bool is_event = type->label;
    bool is_meaning = nmt_jfr_is_annotation(id) && id > NMT_JFR_CONTENT_TYPE;
    const char *other_parent = nmt_jfr_is_annotation(id) ? "java.lang.annotation.Annotation" : NULL;
    unsigned field_count = 0;

    while (type->fields && type->fields[field_count].name)
        field_count++;
    put_element(tree, "class", field_count + 2 * is_event + is_meaning,
                ATTRIBUTES("name", type->name, "id", id_of(id).text, "superType",
                           is_event ? "jdk.jfr.Event" : other_parent, "simpleType",
                           type->is_simple ? "true" : NULL));
    for (unsigned i = 0; i < field_count; i++)
        put_field(tree, &type->fields[i]);
    if (is_meaning)
        put_annotation(tree, NMT_JFR_CONTENT_TYPE, NULL);
    if (is_event) {
        put_annotation(tree, NMT_JFR_LABEL, type->label);
        put_element(tree, "annotation", 0,
                    ATTRIBUTES("class", id_of(NMT_JFR_CATEGORY).text, "value-0", "Native Memory"));
    }
}

void nmt_jfr_put_metadata(GString *value)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) elements = g_string_new(NULL);
    struct tree tree = {texts, elements};

    put_element(&tree, "root", 2, ATTRIBUTES(NULL));
    put_element(&tree, "metadata", NMT_JFR_TYPE_COUNT - NMT_JFR_BOOLEAN, ATTRIBUTES(NULL));
    for (enum nmt_jfr_type type = NMT_JFR_BOOLEAN; type < NMT_JFR_TYPE_COUNT; type++)
        put_type(&tree, type);
    put_element(&tree, "region", 0, ATTRIBUTES("locale", "en", "gmtOffset", "0"));

    nmt_jfr_put_number(value, texts->len);
    for (guint i = 0; i < texts->len; i++)
        nmt_jfr_put_text(value, texts->pdata[i]);
    g_string_append_len(value, elements->str, (gssize)elements->len);
}
