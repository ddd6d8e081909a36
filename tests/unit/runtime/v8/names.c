#include "runtime/v8/names.h"

#include "unit.h"

static void names_of_each_release_are_taken_apart(void)
{
    static const struct {
        const char *name;
        const char *function;
        const char *file;
        uint32_t line;
    } rows[] = {
        {"LazyCompile:~EventEmitter.init node:events:341", "EventEmitter.init", "node:events", 341},
        {"Function:^hot /srv/a.js:7", "hot", "/srv/a.js", 7},
        {"JS:*hot /srv/a.js:7:112", "hot", "/srv/a.js", 7},
        {"JS:+'hot /srv/a.js:7:112", "hot", "/srv/a.js", 7},
        {"JS:o* /srv/a.js:7:1", "<anonymous a.js:7>", "/srv/a.js", 7},
        {"JS:open /srv/a.js:7:1", "open", "/srv/a.js", 7},
        {"JS:~get size /srv/my app/a.js:7:1", "get size", "/srv/my app/a.js", 7},
        {"JS:~f file:///srv/my%20app/a.mjs:7:1", "f", "/srv/my app/a.mjs", 7},
        {"JS:~f evalmachine.<anonymous>:7:1", "f", "evalmachine.<anonymous>", 7},
        {"Eval:~ :1:1", "<anonymous eval:1>", NULL, 1},
        {"JS:wasm-function[3]-3-liftoff", "wasm-function[3]-3-liftoff", NULL, 0},
        {"Builtin:JSEntry", "<stub JSEntry>", NULL, 0},
        {"RegExp:^secret /a.js:1", "<stub RegExp>", NULL, 0},
        {"RegExp.> src: 'secret' flags: ''", "<stub RegExp>", NULL, 0}};

    FOR_EACH (row, rows) {
        struct nmt_managed_position position = {0};

        nmt_v8_parse_name(row->name, &position);
        assert_string_equal(position.function, row->function);
        assert_string_equal(or_none(position.file), or_none(row->file));
        assert_int_equal(position.line, row->line);
        nmt_managed_position_clear(&position);
    }
}

static void any_name_gives_a_function(void)
{
    static const char sample[] = "JS:o+'get f file:///srv/a%20b.js:7:112";

    FOR_ROUNDS (5000) {
        g_autoptr(GByteArray) bytes = mutated_copy(sample, strlen(sample));
        g_autofree char *name = g_strndup(bytes->len ? (char *)bytes->data : "", bytes->len);
        struct nmt_managed_position position = {0};

        nmt_v8_parse_name(name, &position);
        assert_true(position.function && *position.function);
        nmt_managed_position_clear(&position);
    }
}

int main(void)
{
    return RUN_TESTS(names_of_each_release_are_taken_apart, any_name_gives_a_function);
}
