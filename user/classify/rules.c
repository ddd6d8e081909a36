/* GKeyFile would drop a repeated key in silence, and cannot say on which line a fault is. */
#include "classify/rules.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#include "base/arithmetic.h"
#include "base/files.h"
#include "base/units.h"
#include "base/usage.h"

#define MAX_FILE_BYTES NMT_MIB
#define MAX_RULES 10000
#define MAX_CATEGORY_BYTES 100
#define MAX_GLOB_BYTES 1000
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

const char *const nmt_rule_key_names[] = {"function", "module",  "thread", "path",
                                          "owner",    "mapping", NULL};

struct parser {
    GArray *rules;
    char *category;
    char *file;
    unsigned line;
};

static void clear_rule(void *data)
{
    struct nmt_rule *rule = data;

    g_free(rule->category);
    g_free(rule->glob);
    g_ref_string_release(rule->file);
}

/* Unicode-aware, because text pasted from a page brings no-break spaces along. */
static char *trim(char *text)
{
    while (g_unichar_isspace(g_utf8_get_char(text)))
        text = g_utf8_next_char(text);
    char *end = text + strlen(text);
    while (end > text && g_unichar_isspace(g_utf8_get_char(g_utf8_prev_char(end))))
        end = g_utf8_prev_char(end);
    *end = '\0';
    return text;
}

static char *unquote(char *text)
{
    size_t length = strlen(text);

    if (length < 2 || !strchr("\"'", *text) || text[length - 1] != *text ||
        strchr(text + 1, *text) != text + length - 1)
        return text;
    text[length - 1] = '\0';
    return trim(text + 1);
}

static bool parse_group(struct parser *parser, char *line, GError **error)
{
    if (!g_str_has_suffix(line, "]"))
        return nmt_fail(error, EINVAL, "the category name lacks its closing ']'");
    line[strlen(line) - 1] = '\0';
    const char *name = trim(line + 1);
    if (!*name || strlen(name) > MAX_CATEGORY_BYTES)
        return nmt_fail(error, EINVAL, "a category name must have 1 to %d bytes",
                        MAX_CATEGORY_BYTES);
    if (*name == '.' && g_ascii_strcasecmp(name, NMT_WRAPPERS_GROUP) != 0)
        return nmt_fail(error, EINVAL, "[%s] is the only group that may start with a dot",
                        NMT_WRAPPERS_GROUP);
    g_free(parser->category);
    parser->category = g_strdup(*name == '.' ? NMT_WRAPPERS_GROUP : name);
    return true;
}

/* Commas belong to C++ templates and parameter lists; anywhere else one was meant as a ';'. */
static bool has_stray_comma(const char *glob)
{
    size_t plain = strcspn(glob, "<([\\");

    return memchr(glob, ',', plain) != NULL;
}

static bool add_rule(struct parser *parser, enum nmt_rule_key key, const char *glob, GError **error)
{
    unsigned kind;

    if (strlen(glob) > MAX_GLOB_BYTES || parser->rules->len == MAX_RULES)
        return nmt_fail(error, E2BIG, "the limit is %d patterns of %d bytes", MAX_RULES,
                        MAX_GLOB_BYTES);
    if (has_stray_comma(glob))
        return nmt_fail(error, EINVAL,
                        "'%s': separate patterns with ';', or write a comma as '\\,'", glob);
    if (strchr(glob, '"'))
        return nmt_fail(error, EINVAL, "%s has a stray quote", glob);
    if (key == NMT_KEY_MAPPING) {
        if (!nmt_parse_choice(glob, nmt_mapping_kind_names, &kind, error))
            return false;
        glob = nmt_mapping_kind_names[kind];
    }
    struct nmt_rule rule = {g_strdup(parser->category), g_strdup(glob), key,
                            g_ref_string_acquire(parser->file), parser->line};
    g_array_append_val(parser->rules, rule);
    return true;
}

static bool parse_entry(struct parser *parser, char *line, GError **error)
{
    char *value = strchr(line, '=');
    guint before = parser->rules->len;
    unsigned key;

    if (!value)
        return nmt_fail(error, EINVAL, "expected '[Category]' or 'key = patterns'");
    *value++ = '\0';
    if (!nmt_parse_choice(trim(line), nmt_rule_key_names, &key, error)) {
        g_prefix_error(error, "the key ");
        return false;
    }
    if (!parser->category)
        return nmt_fail(error, EINVAL, "'%s' comes before any [Category]", nmt_rule_key_names[key]);
    if (g_str_equal(parser->category, NMT_WRAPPERS_GROUP) && key > NMT_KEY_MODULE)
        return nmt_fail(error, EINVAL, "[%s] takes only function and module", NMT_WRAPPERS_GROUP);

    g_auto(GStrv) globs = g_strsplit(unquote(trim(value)), ";", -1);
    for (char **next = globs; *next; next++) {
        const char *glob = unquote(trim(*next));

        if (*glob && !add_rule(parser, key, glob, error))
            return false;
    }
    return parser->rules->len > before ||
           nmt_fail(error, EINVAL, "'%s' has no pattern", nmt_rule_key_names[key]);
}

static bool parse_line(struct parser *parser, const char *text, size_t length, GError **error)
{
    if (!g_utf8_validate_len(text, length, NULL))
        return nmt_fail(error, EILSEQ, "this is not UTF-8 text; save the file as UTF-8");

    g_autofree char *copy = g_strndup(text, length);
    for (char *hash = strchr(copy, '#'); hash; hash = strchr(hash + 1, '#')) {
        if (hash == copy || g_ascii_isspace(hash[-1])) {
            *hash = '\0';
            break;
        }
    }
    char *line = trim(copy);
    if (!*line || *line == ';' || *line == '#')
        return true;
    return *line == '[' ? parse_group(parser, line, error) : parse_entry(parser, line, error);
}

GArray *nmt_rules_parse(const char *text, size_t length, const char *name, GError **error)
{
    g_autoptr(GRefString) file = g_ref_string_new(name);
    struct parser parser = {.rules = g_array_new(FALSE, FALSE, sizeof(struct nmt_rule)),
                            .file = file};
    size_t at = length >= 3 && memcmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;

    g_array_set_clear_func(parser.rules, clear_rule);
    for (parser.line = 1; at < length; parser.line++) {
        size_t end = at;

        while (end < length && text[end] != '\n' && text[end] != '\r')
            end++;
        if (!parse_line(&parser, text + at, end - at, error)) {
            g_prefix_error(error, "%s:%u: ", name, parser.line);
            g_clear_pointer(&parser.rules, g_array_unref);
            break;
        }
        at = end + (end + 1 < length && text[end] == '\r' && text[end + 1] == '\n' ? 2 : 1);
    }
    g_free(parser.category);
    return parser.rules;
}

GArray *nmt_rules_load(const char *path, GError **error)
{
    size_t length;
    g_autofree char *text = nmt_file_read(AT_FDCWD, path, MAX_FILE_BYTES, &length, error);

    return text ? nmt_rules_parse(text, length, path, error) : NULL;
}

/* A name such as "operator new[]" or "[heap]" matches itself, although it reads as a glob. */
bool nmt_rule_matches(const struct nmt_rule *rule, const char *text)
{
    if (!text || (g_ascii_isalnum(*rule->glob) && *rule->glob != *text))
        return false;
    return g_str_equal(rule->glob, text) || fnmatch(rule->glob, text, 0) == 0;
}
