#include "classify/rulebook.h"

#include "base/usage.h"

static uint16_t add_name(struct nmt_rulebook *book, const char *name)
{
    char *copy = g_strdup(name);

    g_hash_table_insert(book->ids, copy, GUINT_TO_POINTER(book->names->len));
    g_ptr_array_add(book->names, copy);
    return (uint16_t)(book->names->len - 1);
}

/* [cache] and [Cache] are one category, under its first spelling. */
static uint16_t group_id(struct nmt_rulebook *book, const char *name)
{
    if (g_str_equal(name, NMT_WRAPPERS_GROUP))
        return NMT_WRAPPER;
    for (guint id = book->names->len; id-- > 0;)
        if (g_ascii_strcasecmp(book->names->pdata[id], name) == 0)
            return (uint16_t)id;
    return add_name(book, name);
}

static void adopt(struct nmt_rulebook *book, enum nmt_rule_set which, GArray *rules)
{
    struct nmt_rule_list *set = &book->sets[which];

    set->rules = rules;
    set->categories = g_array_new(FALSE, FALSE, sizeof(uint16_t));
    for (guint i = 0; i < rules->len; i++) {
        const struct nmt_rule *rule = &g_array_index(rules, struct nmt_rule, i);
        uint16_t id = group_id(book, rule->category);

        g_array_append_val(set->categories, id);
        set->keys |= id == NMT_WRAPPER ? 0 : 1U << rule->key;
    }
}

struct nmt_rulebook *nmt_rulebook_new(GArray *user_rules)
{
    struct nmt_rulebook *book = g_new0(struct nmt_rulebook, 1);

    book->names = g_ptr_array_new_with_free_func(g_free);
    book->ids = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned id = 0; id < NMT_CATEGORY_FIXED_COUNT; id++)
        add_name(book, nmt_category_names[id]);
    adopt(book, NMT_BUILTIN_RULES, nmt_rules_builtin());
    adopt(book, NMT_USER_RULES,
          user_rules ? g_array_ref(user_rules) : nmt_rules_parse("", 0, "", NULL));
    book->has_matched = g_new0(bool, book->sets[NMT_USER_RULES].rules->len);
    return book;
}

void nmt_rulebook_free(struct nmt_rulebook *book)
{
    for (unsigned i = 0; i < NMT_RULE_SET_COUNT; i++) {
        g_array_unref(book->sets[i].rules);
        g_array_unref(book->sets[i].categories);
    }
    g_hash_table_unref(book->ids);
    g_ptr_array_unref(book->names);
    g_free(book->has_matched);
    g_free(book);
}

static bool matches(const struct nmt_rule *rule, const struct nmt_subject *subject)
{
    for (size_t text = 0; text < NMT_SUBJECT_TEXTS; text++)
        if (nmt_rule_matches(rule, subject->texts[rule->key][text]))
            return true;
    return false;
}

void nmt_rulebook_note_matches(struct nmt_rulebook *book, const struct nmt_subject *subject)
{
    const GArray *rules = book->sets[NMT_USER_RULES].rules;

    for (guint i = 0; i < rules->len; i++)
        if (!book->has_matched[i])
            book->has_matched[i] = matches(&g_array_index(rules, struct nmt_rule, i), subject);
}

uint16_t nmt_rule_list_match(const struct nmt_rule_list *list, const struct nmt_subject *subject,
                             bool among_wrappers)
{
    for (guint i = 0; i < list->rules->len; i++) {
        uint16_t category = g_array_index(list->categories, uint16_t, i);

        if ((category == NMT_WRAPPER) == among_wrappers &&
            matches(&g_array_index(list->rules, struct nmt_rule, i), subject))
            return category;
    }
    return NMT_CATEGORY_NONE;
}
