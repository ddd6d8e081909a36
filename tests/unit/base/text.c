#include "base/text.h"

#include "unit.h"

static void only_what_could_steer_a_terminal_is_escaped(void)
{
    static const struct {
        const char *text, *printable;
    } cases[] = {{"", ""},
                 {"std::map<K, V> 100%", "std::map<K, V> 100%"},
                 {"caf\u00e9 \u65e5\u672c", "caf\u00e9 \u65e5\u672c"},
                 {"a\r\n\tb", "a\\x0d\\x0a\\x09b"},
                 {"\x1b]0;title\a\x7f", "\\x1b]0;title\\x07\\x7f"},
                 {"\xc2\x9bH", "\\x9bH"},
                 {"\u202eexe\u202c\u2028", "\\u202eexe\\u202c\\u2028"},
                 {"\x9bH\xc3", "\ufffdH\ufffd"}};

    FOR_EACH (row, cases)
        assert_string_equal(freed_later(nmt_text_printable(row->text)), row->printable);
}

int main(void)
{
    return RUN_TESTS(only_what_could_steer_a_terminal_is_escaped);
}
