#include "binary/symbols.h"

#include "machine_code.h"

static void names_are_demangled(void)
{
    static const struct {
        const char *symbol, *bare, *full;
    } cases[] = {
        {"malloc@@GLIBC_2.2.5", "malloc", "malloc"},
        {"_Znwm@GLIBCXX_3.4", "operator new", "operator new(unsigned long)"},
        {"_ZNK3lru5Cache3getEPKc", "lru::Cache::get", "lru::Cache::get(char const*) const"},
        {"_ZN3BoxIiE4fillEv", "Box<int>::fill", "Box<int>::fill()"},
        {"_ZN5store5cache6insert17h0123456789abcdefE", "store::cache::insert",
         "store::cache::insert"},
        {"_ZN5store12Map$LT$T$GT$4grow17h0123456789abcdefE", "store::Map<T>::grow",
         "store::Map<T>::grow"},
        {"_RNvNtCs1234_5store5cache6insert", "store::cache::insert", "store::cache::insert"},
        {"_ZN3lru", "_ZN3lru", "_ZN3lru"},
        {"_RNv", "_RNv", "_RNv"},
        {"", "", ""},
    };

    FOR_EACH (row, cases) {
        assert_string_equal(freed_later(nmt_symbol_demangle(row->symbol, false)), row->bare);
        assert_string_equal(freed_later(nmt_symbol_demangle(row->symbol, true)), row->full);
    }
}

static void a_name_that_doubles_with_each_parameter_is_cut(void)
{
    g_autoptr(GString) symbol = g_string_new("_Z1f1PIiiE");

    for (const char *last = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *last; last++)
        g_string_append_printf(symbol, "S_IS%c_S%c_E", *last, *last);
    const char *name = freed_later(nmt_symbol_demangle(symbol->str, true));
    assert_true(g_str_has_prefix(name, "f(P<int, int>, P<P<int, int>, P<int, int> >, "));
    assert_true(g_str_has_suffix(name, "..."));
    assert_in_range(strlen(name), 1000, 5000);
}

static void an_address_is_named_only_by_the_function_that_covers_it(void)
{
    static const struct nmt_symbol table[] = {
        {0x200, "local_alias", 16, false, false, 0}, {0x200, "free", 16, true, false, 0},
        {0x200, "__libc_free", 16, true, false, 0},  {0x200, "cfree", 16, true, false, 0},
        {0x100, "first", 16, false, false, 0},       {0x300, "free", 16, false, false, 0}};
    static const struct {
        uint64_t address;
        const char *name;
    } cases[] = {{0xff, NULL}, {0x100, "first"}, {0x10f, "first"}, {0x110, NULL}, {0x208, "free"}};
    g_autoptr(GArray) symbols = g_array_append_vals(nmt_symbols_new(), table, G_N_ELEMENTS(table));

    nmt_symbols_seal(symbols);
    FOR_EACH (row, cases) {
        const struct nmt_symbol *symbol = nmt_symbols_at(symbols, row->address);

        assert_string_equal(or_none(symbol ? symbol->name : NULL), or_none(row->name));
    }
    assert_int_equal(nmt_symbols_named(symbols, "free")->address, 0x200);
    assert_null(nmt_symbols_named(symbols, "fre"));
}

static void a_binarys_functions_are_where_nm_says(void)
{
    struct nmt_image *image = open_image(WORKLOAD("stacks"));
    const char *listing = output_of("nm --portability " WORKLOAD("stacks"));

    assert_in_range(image->symbols->len, 20, 200);
    for (guint i = 0; i < image->symbols->len; i++) {
        const struct nmt_symbol *symbol = &g_array_index(image->symbols, struct nmt_symbol, i);

        assert_contains(listing, formatted("%s %c %lx ", symbol->name, symbol->global ? 'T' : 't',
                                           symbol->address));
    }
    nmt_image_unref(image);
}

int main(void)
{
    return RUN_TESTS(names_are_demangled, a_name_that_doubles_with_each_parameter_is_cut,
                     an_address_is_named_only_by_the_function_that_covers_it,
                     a_binarys_functions_are_where_nm_says);
}
