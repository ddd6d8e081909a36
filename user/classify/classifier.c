#include "classify/classifier.h"

#include <string.h>

#include "binary/symbols.h"

/* Modules past this many are Unknown Code. Rules cannot reach it. */
#define MAX_CATEGORIES 30000
#define KEY(name) (1U << NMT_KEY_##name)
#define WRAPPER UINT16_MAX
#define JVM_GROUPS 16

struct rule_set {
    GArray *rules;
    GArray *categories; /* uint16_t for each rule, or WRAPPER */
    unsigned keys;      /* those that it uses */
};

struct nmt_classifier {
    struct rule_set sets[NMT_RULE_SET_COUNT];
    struct rule_set jvm; /* read on first use; its categories are indices of jvm_categories */
    uint16_t jvm_categories[JVM_GROUPS];
    GPtrArray *names;
    GHashTable *ids;
};

static const char *const clone_marks[] = {".part.",      ".cold",      ".isra.",
                                          ".constprop.", ".lto_priv.", ".llvm."};

/* The texts that each key's globs are tried on. */
struct subject {
    const char *texts[NMT_KEY_COUNT][3];
};

static uint16_t category_id(struct nmt_classifier *classifier, const char *name)
{
    void *id;

    if (g_hash_table_lookup_extended(classifier->ids, name, NULL, &id))
        return (uint16_t)GPOINTER_TO_UINT(id);
    if (classifier->names->len == MAX_CATEGORIES)
        return NMT_CATEGORY_UNKNOWN_CODE;
    char *copy = g_strdup(name);
    g_hash_table_insert(classifier->ids, copy, GUINT_TO_POINTER(classifier->names->len));
    g_ptr_array_add(classifier->names, copy);
    return (uint16_t)(classifier->names->len - 1);
}

/* [cache] and [Cache] are one category, under its first spelling. */
static uint16_t group_id(struct nmt_classifier *classifier, const char *name)
{
    if (g_str_equal(name, NMT_WRAPPERS_GROUP))
        return WRAPPER;
    for (guint id = classifier->names->len; id-- > 0;)
        if (g_ascii_strcasecmp(classifier->names->pdata[id], name) == 0)
            return (uint16_t)id;
    return category_id(classifier, name);
}

static void adopt(struct nmt_classifier *classifier, enum nmt_rule_set which, GArray *rules)
{
    struct rule_set *set = &classifier->sets[which];

    set->rules = rules;
    set->categories = g_array_new(FALSE, FALSE, sizeof(uint16_t));
    for (guint i = 0; i < rules->len; i++) {
        const struct nmt_rule *rule = &g_array_index(rules, struct nmt_rule, i);
        uint16_t id = group_id(classifier, rule->category);

        g_array_append_val(set->categories, id);
        set->keys |= id == WRAPPER ? 0 : 1U << rule->key;
    }
}

struct nmt_classifier *nmt_classifier_new(GArray *user_rules)
{
    struct nmt_classifier *classifier = g_new0(struct nmt_classifier, 1);

    classifier->names = g_ptr_array_new_with_free_func(g_free);
    classifier->ids = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned id = 0; id < NMT_CATEGORY_FIXED_COUNT; id++)
        category_id(classifier, nmt_category_names[id]);
    adopt(classifier, NMT_BUILTIN_RULES, nmt_rules_builtin());
    adopt(classifier, NMT_USER_RULES,
          user_rules ? g_array_ref(user_rules) : nmt_rules_parse("", 0, "", NULL));
    return classifier;
}

void nmt_classifier_free(struct nmt_classifier *classifier)
{
    for (unsigned i = 0; i < NMT_RULE_SET_COUNT; i++) {
        g_array_unref(classifier->sets[i].rules);
        g_array_unref(classifier->sets[i].categories);
    }
    g_clear_pointer(&classifier->jvm.rules, g_array_unref);
    g_clear_pointer(&classifier->jvm.categories, g_array_unref);
    g_hash_table_unref(classifier->ids);
    g_ptr_array_unref(classifier->names);
    g_free(classifier);
}

const char *nmt_classifier_category_name(const struct nmt_classifier *classifier, uint16_t category)
{
    return classifier->names->pdata[category];
}

uint16_t nmt_classifier_runtime_category(struct nmt_classifier *classifier, const char *name)
{
    uint16_t id = category_id(classifier, name);

    return id < NMT_CATEGORY_FIXED_COUNT && id != NMT_CATEGORY_THREAD ? NMT_CATEGORY_UNKNOWN_CODE
                                                                      : id;
}

bool nmt_classifier_wants_inlined(const struct nmt_classifier *classifier)
{
    return classifier->sets[NMT_USER_RULES].keys & KEY(FUNCTION);
}

static uint16_t first_match(const struct rule_set *set, const struct subject *subject,
                            bool among_wrappers)
{
    for (guint i = 0; i < set->rules->len; i++) {
        const struct nmt_rule *rule = &g_array_index(set->rules, struct nmt_rule, i);
        uint16_t category = g_array_index(set->categories, uint16_t, i);

        for (size_t text = 0; text < 3 && (category == WRAPPER) == among_wrappers; text++)
            if (nmt_rule_matches(rule, subject->texts[rule->key][text]))
                return category;
    }
    return NMT_CATEGORY_NONE;
}

static struct nmt_matches match(const struct nmt_classifier *classifier,
                                const struct subject *subject)
{
    return (struct nmt_matches){
        {first_match(&classifier->sets[NMT_USER_RULES], subject, false),
         first_match(&classifier->sets[NMT_BUILTIN_RULES], subject, false)}};
}

static void describe_module(const char **texts, const struct nmt_frame_facts *frame)
{
    const char *slash = frame->module_path ? strrchr(frame->module_path, '/') : NULL;

    texts[0] = frame->module_name;
    texts[1] = slash ? slash + 1 : NULL;
    texts[2] = frame->module_path;
}

/* A function goes by its bare name, by its name with parameters, and by its symbol. */
static struct nmt_frame_class classify_function(const struct nmt_classifier *classifier,
                                                const char *symbol,
                                                const struct nmt_frame_facts *frame)
{
    g_autofree char *bare = symbol ? nmt_symbol_demangle(symbol, false) : NULL;
    g_autofree char *full = symbol ? nmt_symbol_demangle(symbol, true) : NULL;
    struct subject subject = {.texts[NMT_KEY_FUNCTION] = {bare, full, symbol}};

    /* The compiler's copies of a C function, such as f.part.0 and f.cold, are still f. */
    for (size_t i = 0; bare && i < G_N_ELEMENTS(clone_marks); i++) {
        char *mark = strstr(bare, clone_marks[i]);

        if (mark)
            *mark = '\0';
    }
    describe_module(subject.texts[NMT_KEY_MODULE], frame);
    return (struct nmt_frame_class){
        .matches = match(classifier, &subject),
        .wrapper = first_match(&classifier->sets[NMT_USER_RULES], &subject, true) ||
                   first_match(&classifier->sets[NMT_BUILTIN_RULES], &subject, true)};
}

static void find_owner(struct nmt_classifier *classifier, const struct nmt_frame_facts *frame,
                       struct nmt_frame_class *class)
{
    struct subject subject = {0};

    describe_module(subject.texts[NMT_KEY_OWNER], frame);
    struct nmt_matches matches = match(classifier, &subject);
    if (matches.category[NMT_USER_RULES]) {
        class->owner_category = matches.category[NMT_USER_RULES];
        class->owner_origin = NMT_ORIGIN_RULE;
    } else if (matches.category[NMT_BUILTIN_RULES]) {
        class->owner_category = matches.category[NMT_BUILTIN_RULES];
        class->owner_origin = NMT_ORIGIN_BUILTIN;
    } else {
        uint16_t named = frame->module_name ? category_id(classifier, frame->module_name) : 0;

        /* A file that is named "Allocator" must not pass for that row. */
        class->owner_category =
            named < NMT_CATEGORY_FIXED_COUNT ? NMT_CATEGORY_UNKNOWN_CODE : named;
        class->owner_origin = NMT_ORIGIN_MODULE;
    }
}

struct nmt_frame_class nmt_classify_frame(struct nmt_classifier *classifier,
                                          const struct nmt_frame_facts *frame)
{
    struct nmt_frame_class class = classify_function(classifier, frame->symbol, frame);

    for (const char *const *name = frame->inlined; name && *name; name++) {
        uint16_t category =
            classify_function(classifier, *name, frame).matches.category[NMT_USER_RULES];

        if (category) {
            class.matches.category[NMT_USER_RULES] = category;
            break;
        }
    }
    /* The allocator's frames say that a mapping is its own, and nothing about who wanted a block.
     */
    if (class.matches.category[NMT_BUILTIN_RULES] == NMT_CATEGORY_ALLOCATOR) {
        class.matches.category[NMT_BUILTIN_RULES] = NMT_CATEGORY_NONE;
        class.allocator = class.wrapper = true;
    }
    find_owner(classifier, frame, &class);
    return class;
}

static void adopt_jvm_rules(struct nmt_classifier *classifier)
{
    struct rule_set *set = &classifier->jvm;
    uint16_t group = 0;

    set->rules = nmt_rules_hotspot();
    set->categories = g_array_new(FALSE, FALSE, sizeof(uint16_t));
    for (guint i = 0; i < set->rules->len; i++) {
        uint16_t id =
            category_id(classifier, g_array_index(set->rules, struct nmt_rule, i).category);

        group += id != classifier->jvm_categories[group];
        g_assert(group < JVM_GROUPS);
        classifier->jvm_categories[group] = id;
        g_array_append_val(set->categories, group);
    }
}

void nmt_classify_jvm_frame(struct nmt_classifier *classifier, const char *symbol,
                            struct nmt_frame_class *class)
{
    g_autofree char *bare = symbol ? nmt_symbol_demangle(symbol, false) : NULL;

    if (!classifier->jvm.rules)
        adopt_jvm_rules(classifier);
    class->in_jvm = true;
    class->jvm_group = (uint8_t)first_match(
        &classifier->jvm, &(struct subject){.texts[NMT_KEY_FUNCTION] = {bare}}, false);
}

uint16_t nmt_classify_jvm_mapping(const struct nmt_classifier *classifier, union nmt_verdict stack)
{
    return classifier->jvm_categories[stack.jvm_group];
}

struct nmt_matches nmt_classify_thread(const struct nmt_classifier *classifier, const char *name)
{
    return match(classifier, &(struct subject){.texts[NMT_KEY_THREAD] = {name}});
}

struct nmt_matches nmt_classify_mapping(const struct nmt_classifier *classifier,
                                        enum nmt_mapping_kind kind, const char *path)
{
    return match(
        classifier,
        &(struct subject){
            .texts = {
                [NMT_KEY_MAPPING] = {nmt_mapping_kind_names[kind]}, [NMT_KEY_PATH] = {path}}});
}

static void follow_jvm(union nmt_verdict *verdict, const struct nmt_frame_class *frame)
{
    verdict->past_jvm |= !frame->in_jvm && (verdict->in_jvm || !frame->in_c_library);
    if (verdict->past_jvm || !frame->in_jvm)
        return;
    verdict->in_jvm = true;
    if (!verdict->jvm_group)
        verdict->jvm_group = frame->jvm_group;
}

void nmt_verdict_add(union nmt_verdict *verdict, const struct nmt_frame_class *frame)
{
    follow_jvm(verdict, frame);
    /* The JVM's own memory is not that of whichever library called into it. */
    for (unsigned set = 0; set < NMT_RULE_SET_COUNT; set++)
        if (!verdict->matches.category[set] && !(set == NMT_BUILTIN_RULES && verdict->in_jvm))
            verdict->matches.category[set] = frame->matches.category[set];
    if (!verdict->owner_category || (!verdict->owner_found && !frame->wrapper)) {
        verdict->owner_category = frame->owner_category;
        verdict->owner_origin = frame->owner_origin;
        verdict->owner_found = !frame->wrapper;
    }
    verdict->in_allocator |= frame->allocator;
}

bool nmt_verdict_is_final(const struct nmt_classifier *classifier, union nmt_verdict verdict)
{
    unsigned user_keys = classifier->sets[NMT_USER_RULES].keys;

    if (verdict.matches.category[NMT_USER_RULES])
        return true;
    if (user_keys & (KEY(FUNCTION) | KEY(MODULE)) ||
        (user_keys & KEY(OWNER) && !verdict.owner_found))
        return false;
    return verdict.matches.category[NMT_BUILTIN_RULES] || (verdict.in_jvm && verdict.owner_found);
}

struct nmt_placement nmt_classify(struct nmt_matches mapping, union nmt_verdict stack,
                                  struct nmt_matches thread)
{
    static const uint8_t origins[] = {NMT_ORIGIN_RULE, NMT_ORIGIN_BUILTIN};

    for (unsigned set = 0; set < NMT_RULE_SET_COUNT; set++) {
        const uint16_t answers[] = {mapping.category[set], stack.matches.category[set],
                                    thread.category[set],
                                    stack.owner_origin == origins[set] ? stack.owner_category : 0};

        for (size_t i = 0; i < G_N_ELEMENTS(answers); i++)
            if (answers[i])
                return (struct nmt_placement){answers[i], origins[set]};
    }
    return (struct nmt_placement){
        stack.owner_category ? stack.owner_category : NMT_CATEGORY_UNKNOWN_CODE, NMT_ORIGIN_MODULE};
}
