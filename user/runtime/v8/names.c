/*
 * A function's name is KIND:TIER NAME SCRIPT:LINE, with no space after TIER, and from V8 11 with
 * :COLUMN. NAME may be empty, and both it and SCRIPT may have spaces.
 */
#include "runtime/v8/names.h"

#include <string.h>

#define MAX_LINE_DIGITS 9

static const char *const function_kinds[] = {
    "JS", "LazyCompile", "Function", "InterpretedFunction", "Script", "Eval", NULL};

/* Interpreted, baseline, Maglev or TurboFan; perhaps entered in a loop, or made for one closure. */
static const char *skip_tier(const char *text)
{
    const char *mark = text + (*text == 'o');

    if (!*mark || !strchr("~^+*", *mark))
        return text;
    return mark + 1 + (mark[1] == '\'');
}

/* Takes :NUMBER off the end. */
static bool cut_number(char *text, uint32_t *number)
{
    char *colon = strrchr(text, ':');
    size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;

    if (!digits || digits > MAX_LINE_DIGITS || colon[1 + digits])
        return false;
    *number = (uint32_t)g_ascii_strtoull(colon + 1, NULL, 10);
    *colon = '\0';
    return true;
}

static char *space_before_script(char *text)
{
    static const char *const starts[] = {" /", " node:", " file://"};
    char *first = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        char *found = strstr(text, starts[i]);

        if (found && (!first || found < first))
            first = found;
    }
    return first ? first : strrchr(text, ' ');
}

static char *path_of(const char *script)
{
    char *path =
        g_str_has_prefix(script, "file://") ? g_filename_from_uri(script, NULL, NULL) : NULL;

    return path || !*script ? path : g_strdup(script);
}

static void parse_function(const char *rest, struct nmt_managed_position *position)
{
    g_autofree char *text = g_strdup(skip_tier(rest));
    char *space = space_before_script(text);

    if (space && cut_number(space, &position->line)) {
        cut_number(space, &position->line);
        *space = '\0';
        position->file = path_of(space + 1);
    }
    if (*text) {
        position->function = g_steal_pointer(&text);
        return;
    }
    /* Causes go by the function, so two that have no name must not look like one. */
    g_autofree char *base = g_path_get_basename(position->file ? position->file : "eval");
    position->function = g_strdup_printf("<anonymous %s:%u>", base, position->line);
}

void nmt_v8_parse_name(const char *name, struct nmt_managed_position *position)
{
    g_autofree char *kind = g_strndup(name, strcspn(name, ":."));
    const char *rest = name + strlen(kind) + (name[strlen(kind)] == ':');

    if (g_strv_contains(function_kinds, kind))
        parse_function(rest, position);
    else /* The rest of other kinds, such as the source of a RegExp, may be the program's data. */
        position->function = g_strdup_printf(
            "<stub %s>",
            g_str_equal(kind, "Builtin") || g_str_equal(kind, "BytecodeHandler") ? rest : kind);
}

bool nmt_v8_is_interpreter(const char *name)
{
    return g_str_has_prefix(name, "Builtins_InterpreterEntryTrampoline") ||
           g_str_has_prefix(name, "Builtin:InterpreterEntryTrampoline");
}

bool nmt_v8_is_interpreter_copy(const char *name)
{
    const char *colon = strchr(name, ':');

    return colon && colon[1] == '~';
}

bool nmt_v8_is_optimised(const char *name)
{
    const char *colon = strchr(name, ':');
    size_t tier = colon ? (size_t)(skip_tier(colon + 1) - colon) : 0;

    return tier && (memchr(colon, '*', tier) || memchr(colon, '+', tier));
}
