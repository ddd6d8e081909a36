#include "base/families.h"

#include "unit.h"

static void generated_names_are_one_family(void)
{
    static const char *const cases[][3] = {{"/tmp/job-17.tmp", "/tmp/job-18.tmp", "/tmp/job-*.tmp"},
                                           {"/tmp/tmpXk3a9z", "/tmp/tmpqwerty", "/tmp/tmp*"},
                                           {"/run/ab12cd/out", "/run/9f00e1/out", "/run/*/out"},
                                           {"/memfd:frame", "/memfd:frame", "/memfd:frame"},
                                           {"/memfd:frame", "/memfd:audio", NULL},
                                           {"/dev/shm/cache", "/dev/shm/job-1", NULL}};

    FOR_EACH (row, cases) {
        assert_int_equal(g_str_equal(freed_later(nmt_family_key((*row)[0])),
                                     freed_later(nmt_family_key((*row)[1]))),
                         (*row)[2] != NULL);
        if ((*row)[2])
            assert_string_equal(freed_later(nmt_family_pattern((*row)[0], (*row)[1])), (*row)[2]);
    }
}

static void a_pattern_fits_every_name_that_went_into_it(void)
{
    FOR_ROUNDS (2000) {
        char names[4][8] = {0};
        g_autofree char *pattern = NULL;

        for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
            g_autofree char *narrower = pattern;

            for (size_t k = random_below(sizeof(names[i])); k-- > 0;)
                names[i][k] = "aab1."[random_below(5)];
            pattern = nmt_family_pattern(narrower ? narrower : names[i], names[i]);
        }
        for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
            assert_true(g_pattern_match_simple(pattern, names[i]));
    }
}

int main(void)
{
    return RUN_TESTS(generated_names_are_one_family, a_pattern_fits_every_name_that_went_into_it);
}
