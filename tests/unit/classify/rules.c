#include "classify/rules.h"

#include <errno.h>

#include "unit.h"

/* The rules as "CATEGORY KEY GLOB|" each, or else the error. */
static const char *parsed(const char *text)
{
    static const char *const keys[] = {"function", "module", "thread", "path", "owner", "mapping"};
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) rules = nmt_rules_parse(text, strlen(text), "my.rules", &error);
    GString *result = g_string_new(error ? error->message : "");

    for (guint i = 0; rules && i < rules->len; i++) {
        const struct nmt_rule *rule = &g_array_index(rules, struct nmt_rule, i);

        g_string_append_printf(result, "%s %s %s|", rule->category, keys[rule->key], rule->glob);
    }
    return freed_later(g_string_free(result, FALSE));
}

static void the_way_a_file_was_typed_or_saved_does_not_matter(void)
{
    static const char *const spellings[] = {
        "[My Cache]\nfunction = cache_*; lru::*\n",
        "[My Cache]\r\nfunction = cache_*; lru::*\r\n",
        "[My Cache]\rfunction=cache_*;lru::*;",
        "\xef\xbb\xbf[My Cache]\nFUNCTION = cache_*; lru::*",
        "\n  [ My Cache ]\t\n\tfunction\t=\tcache_* ;; lru::*  \n\n",
        "[My Cache]\nfunction\xc2\xa0= cache_*;\xc2\xa0lru::*\n",
        "# one\n; two\n[My Cache] # three\nfunction = cache_*; lru::* # four\n",
        "[My Cache]\nfunction = \"cache_*\"; 'lru::*'\n",
        "[My Cache]\nfunction = \"cache_*; lru::*\"\n",
        "[My Cache]\nfunction = cache_*\n[Empty]\n[My Cache]\nfunction = lru::*\n",
    };

    FOR_EACH (text, spellings)
        assert_string_equal(parsed(*text), "My Cache function cache_*|My Cache function lru::*|");
    assert_string_equal(
        parsed("[A]\nfunction = map<a, b>::f; operator=\npath = /a#b\nmapping = ELF"),
        "A function map<a, b>::f|A function operator=|A path /a#b|A mapping elf|");
}

static void an_error_names_its_line(void)
{
    static const struct {
        const char *text, *place, *words;
    } cases[] = {
        {"function = f", "my.rules:1: ", "before any [Category]"},
        {"\r\n\r\n[A\r\n", "my.rules:3: ", "closing ']'"},
        {"# comment\n[ ]", "my.rules:2: ", "category name"},
        {"[A]\n\nfuncton = f", "my.rules:3: ", "'functon' is not one of function, module"},
        {"[A]\rfunction f", "my.rules:2: ", "key = patterns"},
        {"[A]\nmodule = ;", "my.rules:2: ", "no pattern"},
        {"[A]\nmodule = a, b", "my.rules:2: ", "separate patterns with ';'"},
        {"[A]\nmodule = \"a", "my.rules:2: ", "stray quote"},
        {"[A]\nmapping = heap", "my.rules:2: ", "anonymous"},
        {"[.wrapper]", "my.rules:1: ", "[.wrappers]"},
        {"[.Wrappers]\nthread = a", "my.rules:2: ", "only function and module"},
        {"[A]\n[Caf\xe9]", "my.rules:2: ", "UTF-8"},
        {"\xff\xfe[", "my.rules:1: ", "UTF-8"},
    };

    FOR_EACH (row, cases) {
        assert_contains(parsed(row->text), row->place);
        assert_contains(parsed(row->text), row->words);
    }
}

static void limits_hold_exactly(void)
{
    static const struct {
        const char *before, *repeated, *after;
        unsigned limit;
    } cases[] = {
        {"[", "a", "]", 100}, {"[A]\npath=", "a", "", 1000}, {"[A]\npath=", "a;", "", 10000}};
    g_autoptr(GError) error = NULL;

    FOR_EACH (row, cases) {
        g_autoptr(GString) text = g_string_new(row->before);

        for (unsigned i = 0; i < row->limit; i++)
            g_string_append(text, row->repeated);
        assert_lacks(parsed(formatted("%s%s", text->str, row->after)), "my.rules:");
        assert_contains(parsed(formatted("%s%s%s", text->str, row->repeated, row->after)),
                        formatted(" %u ", row->limit));
    }
    assert_null(
        nmt_rules_load(scratch_file("big", freed_later(g_strnfill(NMT_MIB + 1, '\n'))), &error));
    assert_int_equal(error->code, EFBIG);
}

static void a_glob_matches_the_whole_name_or_itself(void)
{
    static const struct {
        char *glob;
        const char *text;
        bool matches;
    } cases[] = {{"cache_*", "cache_put", true}, {"cache_*", "my_cache_put", false},
                 {"cache", "cache_put", false},  {"cache_*", "Cache_put", false},
                 {"/var/*", "/var/a/.b", true},  {"lib[a-c]?", "libb2", true},
                 {"[heap]", "[heap]", true},     {"operator new[]", "operator new[]", true},
                 {"a\\,b", "a,b", true},         {"*", NULL, false}};

    FOR_EACH (row, cases)
        assert_int_equal(nmt_rule_matches(&(struct nmt_rule){.glob = row->glob}, row->text),
                         row->matches);
}

static void a_mutated_file_gives_sound_rules_or_an_error(void)
{
    size_t size;
    const char *builtin = file_contents("user/classify/builtin.rules", &size);
    static const char syntax[] = "[]=;#\"'\\,*?.\r\n\t ";

    FOR_ROUNDS (4000) {
        const char *group = strstr(builtin + random_below(size * 9 / 10), "\n[");
        g_autoptr(GByteArray) text = mutated_copy(group, MIN(strlen(group), 300));
        g_autoptr(GError) error = NULL;

        for (uint64_t count = text->len ? random_below(4) : 0; count; count--)
            text->data[random_below(text->len)] = syntax[random_below(sizeof(syntax))];
        g_autofree char *exact_fit = g_memdup2(text->data, text->len);
        g_autoptr(GArray) rules = nmt_rules_parse(exact_fit, text->len, "f", &error);
        assert_true(rules ? !error : error && g_str_has_prefix(error->message, "f:"));
        for (guint i = 0; rules && i < rules->len; i++) {
            const struct nmt_rule *rule = &g_array_index(rules, struct nmt_rule, i);

            assert_true(*rule->category && g_utf8_validate(rule->category, -1, NULL));
            assert_true(*rule->glob && nmt_rule_matches(rule, rule->glob));
            assert_false(nmt_rule_matches(rule, "") && rule->glob[strspn(rule->glob, "*")]);
        }
    }
}

int main(void)
{
    return RUN_TESTS(the_way_a_file_was_typed_or_saved_does_not_matter, an_error_names_its_line,
                     limits_hold_exactly, a_glob_matches_the_whole_name_or_itself,
                     a_mutated_file_gives_sound_rules_or_an_error);
}
