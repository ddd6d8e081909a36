#include "classify/classifier.h"

#include <string.h>

#include "binary/symbols.h"

/* Every table of a process has a row for each category, so their number is limited. */
#define MAX_MODULE_CATEGORIES 4000
#define MAX_CATEGORIES 30000
#define KEY(name) (1U << NMT_KEY_##name)
#define RUNTIME_GROUPS 16

struct nmt_classifier {
    struct nmt_rulebook *book;
    struct nmt_rule_list runtime; /* its categories are indices of runtime_categories */
    uint16_t runtime_categories[RUNTIME_GROUPS];
    GPtrArray *names; /* of the categories that follow the rulebook's */
    GHashTable *ids;
    guint runtime_names; /* how many of `names` a runtime added; modules have their own limit */
};

/* Returns NMT_CATEGORY_OTHER_MODULES for a new name once the classifier has `limit` of its own. */
static uint16_t category_id(struct nmt_classifier *classifier, const char *name, guint limit)
{
    guint next = classifier->book->names->len + classifier->names->len;
    void *id;

    if (g_hash_table_lookup_extended(classifier->book->ids, name, NULL, &id) ||
        g_hash_table_lookup_extended(classifier->ids, name, NULL, &id))
        return (uint16_t)GPOINTER_TO_UINT(id);
    if (classifier->names->len >= limit)
        return NMT_CATEGORY_OTHER_MODULES;
    char *copy = g_strdup(name);
    g_hash_table_insert(classifier->ids, copy, GUINT_TO_POINTER(next));
    g_ptr_array_add(classifier->names, copy);
    return (uint16_t)next;
}

static uint16_t add_for_runtime(struct nmt_classifier *classifier, const char *name)
{
    guint before = classifier->names->len;
    uint16_t id = category_id(classifier, name, MAX_CATEGORIES);

    classifier->runtime_names += classifier->names->len - before;
    return id;
}

struct nmt_classifier *nmt_classifier_new(struct nmt_rulebook *book)
{
    struct nmt_classifier *classifier = g_new0(struct nmt_classifier, 1);

    classifier->book = book;
    classifier->names = g_ptr_array_new_with_free_func(g_free);
    classifier->ids = g_hash_table_new(g_str_hash, g_str_equal);
    return classifier;
}

void nmt_classifier_free(struct nmt_classifier *classifier)
{
    g_clear_pointer(&classifier->runtime.rules, g_array_unref);
    g_clear_pointer(&classifier->runtime.categories, g_array_unref);
    g_hash_table_unref(classifier->ids);
    g_ptr_array_unref(classifier->names);
    g_free(classifier);
}

const char *nmt_classifier_category_name(const struct nmt_classifier *classifier, uint16_t category)
{
    const GPtrArray *shared = classifier->book->names;

    return category < shared->len ? shared->pdata[category]
                                  : classifier->names->pdata[category - shared->len];
}

uint16_t nmt_classifier_runtime_category(struct nmt_classifier *classifier, const char *name)
{
    uint16_t id = add_for_runtime(classifier, name);

    return id < NMT_CATEGORY_FIXED_COUNT && id != NMT_CATEGORY_THREAD ? NMT_CATEGORY_UNKNOWN_CODE
                                                                      : id;
}

bool nmt_classifier_wants_inlined(const struct nmt_classifier *classifier)
{
    return classifier->book->sets[NMT_USER_RULES].keys & KEY(FUNCTION);
}

static struct nmt_matches match(const struct nmt_classifier *classifier,
                                const struct nmt_subject *subject)
{
    nmt_rulebook_note_matches(classifier->book, subject);
    return (struct nmt_matches){
        {nmt_rule_list_match(&classifier->book->sets[NMT_USER_RULES], subject, false),
         nmt_rule_list_match(&classifier->book->sets[NMT_BUILTIN_RULES], subject, false)}};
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
    struct nmt_subject subject = {.texts[NMT_KEY_FUNCTION] = {bare, full, symbol}};

    if (bare)
        nmt_symbol_cut_clone_mark(bare);
    describe_module(subject.texts[NMT_KEY_MODULE], frame);
    struct nmt_frame_class class = {
        .matches = match(classifier, &subject),
        .wrapper = nmt_rule_list_match(&classifier->book->sets[NMT_USER_RULES], &subject, true)};

    /* A script's own function may be called free or getline. */
    if (frame->is_managed)
        class.matches.category[NMT_BUILTIN_RULES] = NMT_CATEGORY_NONE;
    else
        class.wrapper |=
            nmt_rule_list_match(&classifier->book->sets[NMT_BUILTIN_RULES], &subject, true);
    return class;
}

static void find_owner(struct nmt_classifier *classifier, const struct nmt_frame_facts *frame,
                       struct nmt_frame_class *class)
{
    struct nmt_subject subject = {0};

    describe_module(subject.texts[NMT_KEY_OWNER], frame);
    struct nmt_matches matches = match(classifier, &subject);
    if (matches.category[NMT_USER_RULES]) {
        class->owner_category = matches.category[NMT_USER_RULES];
        class->owner_origin = NMT_ORIGIN_RULE;
    } else if (matches.category[NMT_BUILTIN_RULES]) {
        class->owner_category = matches.category[NMT_BUILTIN_RULES];
        class->owner_origin = NMT_ORIGIN_BUILTIN;
    } else {
        uint16_t named = frame->module_name
                             ? category_id(classifier, frame->module_name,
                                           MAX_MODULE_CATEGORIES + classifier->runtime_names)
                             : 0;

        /* A file that is named "Allocator" must not pass for that row. */
        class->owner_category =
            named < NMT_CATEGORY_FIXED_COUNT && named != NMT_CATEGORY_OTHER_MODULES
                ? NMT_CATEGORY_UNKNOWN_CODE
                : named;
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

void nmt_classifier_adopt_runtime_rules(struct nmt_classifier *classifier, GArray *rules)
{
    struct nmt_rule_list *set = &classifier->runtime;
    uint16_t group = 0;

    set->rules = rules;
    set->categories = g_array_new(FALSE, FALSE, sizeof(uint16_t));
    for (guint i = 0; i < set->rules->len; i++) {
        uint16_t id =
            add_for_runtime(classifier, g_array_index(set->rules, struct nmt_rule, i).category);

        group += id != classifier->runtime_categories[group];
        g_assert(group < RUNTIME_GROUPS);
        classifier->runtime_categories[group] = id;
        g_array_append_val(set->categories, group);
    }
}

void nmt_classify_runtime_frame(struct nmt_classifier *classifier, const char *symbol,
                                struct nmt_frame_class *class)
{
    g_autofree char *bare = symbol ? nmt_symbol_demangle(symbol, false) : NULL;

    class->in_runtime = true;
    class->runtime_group = (uint8_t)nmt_rule_list_match(
        &classifier->runtime, &(struct nmt_subject){.texts[NMT_KEY_FUNCTION] = {bare}}, false);
}

uint16_t nmt_classify_runtime_mapping(const struct nmt_classifier *classifier,
                                      union nmt_verdict stack)
{
    return classifier->runtime_categories[stack.runtime_group];
}

struct nmt_matches nmt_classify_thread(const struct nmt_classifier *classifier, const char *name)
{
    return match(classifier, &(struct nmt_subject){.texts[NMT_KEY_THREAD] = {name}});
}

struct nmt_matches nmt_classify_mapping(const struct nmt_classifier *classifier,
                                        enum nmt_mapping_kind kind, const char *path)
{
    return match(
        classifier,
        &(struct nmt_subject){
            .texts = {
                [NMT_KEY_MAPPING] = {nmt_mapping_kind_names[kind]}, [NMT_KEY_PATH] = {path}}});
}

static void follow_runtime(union nmt_verdict *verdict, const struct nmt_frame_class *frame)
{
    verdict->past_runtime |= !frame->in_runtime && (verdict->in_runtime || !frame->in_c_library);
    if (verdict->past_runtime || !frame->in_runtime)
        return;
    verdict->in_runtime = true;
    if (!verdict->runtime_group)
        verdict->runtime_group = frame->runtime_group;
}

void nmt_verdict_add(union nmt_verdict *verdict, const struct nmt_frame_class *frame)
{
    /* A handler that ends in a tail call has left no frame, and the one below stands in for it. */
    bool is_first = !verdict->owner_category;

    verdict->in_handler |= frame->returns_from_signal;
    if (verdict->in_handler && !is_first)
        return;
    follow_runtime(verdict, frame);
    /* A runtime's own memory is not that of whichever library called into it. */
    for (unsigned set = 0; set < NMT_RULE_SET_COUNT; set++)
        if (!verdict->matches.category[set] && !(set == NMT_BUILTIN_RULES && verdict->in_runtime))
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
    unsigned user_keys = classifier->book->sets[NMT_USER_RULES].keys;

    if (verdict.matches.category[NMT_USER_RULES] || verdict.in_handler)
        return true;
    if (user_keys & (KEY(FUNCTION) | KEY(MODULE)) ||
        (user_keys & KEY(OWNER) && !verdict.owner_found))
        return false;
    return verdict.matches.category[NMT_BUILTIN_RULES] ||
           (verdict.in_runtime && verdict.owner_found);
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
