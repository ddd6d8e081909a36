#include "unit.h"

#include <ftw.h>
#include <inttypes.h>
#include <sanitizer/asan_interface.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define HANG_SECONDS 120

static struct running_test {
    GRand *random;
    GPtrArray *texts;
    char *scratch;
    size_t row; /* counted from 1, as is the round; 0 is none */
    uint64_t round;
    bool passed;
} running;

/* A corrupt file may ask for any amount of memory, and libelf expects to be told no. */
const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1";
}

static uint64_t setting(const char *name)
{
    const char *text = g_getenv(name);

    return text ? g_ascii_strtoull(text, NULL, 10) : 1;
}

static void say_where(void)
{
    if (running.row)
        fprintf(stderr, "In row %zu of the table.\n", running.row);
    if (running.round)
        fprintf(stderr, "In round %" PRIu64 " with NMT_TEST_SEED=%" PRIu64 ".\n", running.round,
                setting("NMT_TEST_SEED"));
}

static void run_one(void **test)
{
    running =
        (struct running_test){.random = g_rand_new_with_seed((guint32)setting("NMT_TEST_SEED")),
                              .texts = g_ptr_array_new_with_free_func(g_free)};
    alarm(HANG_SECONDS);
    (**(test_function *const *)*test)();
    running.passed = true;
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *position)
{
    return remove(path);
}

static int clean_up(G_GNUC_UNUSED void **test)
{
    int result = running.scratch ? nftw(running.scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS) : 0;

    if (!running.passed)
        say_where();
    g_free(running.scratch);
    g_ptr_array_unref(running.texts);
    g_rand_free(running.random);
    running = (struct running_test){0};
    return result;
}

/* Before 2.76 GLib pools its objects, which hides their leaks, unless told not to as it loads. */
static void restart_without_pools(void)
{
    if (g_getenv("G_SLICE"))
        return;
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_setenv("G_SLICE", "always-malloc", TRUE);
    execl(self, self, NULL);
}

int unit_run(const char *names, test_function *const *tests)
{
    restart_without_pools();
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    __sanitizer_set_death_callback(say_where);

    g_auto(GStrv) each_name = g_strsplit(names, ",", -1);
    size_t count = g_strv_length(each_name);
    g_autofree struct CMUnitTest *group = g_new0(struct CMUnitTest, count);
    for (size_t i = 0; i < count; i++)
        group[i] = (struct CMUnitTest){.name = g_strstrip(each_name[i]),
                                       .test_func = run_one,
                                       .teardown_func = clean_up,
                                       .initial_state = (void *)&tests[i]};
    return _cmocka_run_group_tests("unit", group, count, NULL, NULL) != 0;
}

void unit_note_row(size_t row)
{
    running.row = row + 1;
}

bool unit_start_round(uint64_t round, uint64_t count)
{
    alarm(HANG_SECONDS);
    running.round = round + 1;
    return round < count * MAX(1, setting("NMT_TEST_EFFORT"));
}

uint64_t random_word(void)
{
    uint64_t high = g_rand_int(running.random);

    return high << 32 | g_rand_int(running.random);
}

uint64_t random_below(uint64_t limit)
{
    return random_word() % limit;
}

uint64_t random_extreme(void)
{
    static const uint64_t limits[] = {0, 1 << 7, 1 << 8, 1 << 16, 1U << 31, 1UL << 32, 1UL << 63};
    uint64_t limit = RANDOM_ELEMENT(limits);

    return limit + random_below(5) - 2;
}

void mutate_bytes(uint8_t *bytes, size_t size)
{
    if (!size)
        return;
    size_t at = random_below(size);
    size_t width = (size_t)1 << random_below(4);
    size_t field = at & ~(width - 1);
    uint64_t extreme = random_extreme();

    switch (random_below(4)) {
    case 0:
        bytes[at] ^= 1U << random_below(8);
        break;
    case 1:
        bytes[at] = (uint8_t)random_word();
        break;
    case 2:
        bytes[at] = bytes[random_below(size)];
        break;
    default:
        memcpy(bytes + field, &extreme, MIN(width, size - field));
    }
}

GByteArray *mutated_copy(const void *bytes, size_t size)
{
    GByteArray *copy = g_byte_array_new();
    size_t cut = random_below(size + 1);
    size_t resume = random_below(4) ? cut : random_below(size + 1);

    g_byte_array_append(copy, bytes, cut);
    g_byte_array_append(copy, (const uint8_t *)bytes + resume, size - resume);
    for (uint64_t count = 1 + random_below(3); count; count--)
        mutate_bytes(copy->data, copy->len);
    return copy;
}

char *freed_later(char *text)
{
    g_ptr_array_add(running.texts, text);
    return text;
}

const char *formatted(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return freed_later(text);
}

const char *scratch_path(const char *name)
{
    if (!running.scratch)
        running.scratch = g_dir_make_tmp("nmtrace-unit-XXXXXX", NULL);
    assert_non_null(running.scratch);
    return freed_later(g_build_filename(running.scratch, name, NULL));
}

const char *scratch_file(const char *name, const char *contents)
{
    const char *path = scratch_path(name);

    assert_int_equal(g_mkdir_with_parents(freed_later(g_path_get_dirname(path)), 0700), 0);
    assert_true(
        g_file_set_contents_full(path, contents, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL));
    return path;
}

const char *file_contents(const char *path, size_t *size)
{
    char *contents = NULL;

    if (!g_file_get_contents(path, &contents, size, NULL))
        fail_msg("cannot read %s", path);
    return freed_later(contents);
}

struct command_result run_command(const char *command_line)
{
    char *output = NULL;
    char *errors = NULL;
    int status = -1;

    if (!g_spawn_command_line_sync(command_line, &output, &errors, &status, NULL))
        fail_msg("cannot run %s", command_line);
    return (struct command_result){status == 0, freed_later(output), freed_later(errors)};
}

const char *output_of(const char *command_line)
{
    struct command_result result = run_command(command_line);

    if (!result.succeeded)
        fail_msg("%s failed: %s", command_line, result.errors);
    return result.output;
}

void unit_check_text(const char *text, const char *part, bool wanted, const char *file, int line)
{
    if (text && (strstr(text, part) != NULL) == wanted)
        return;
    fprintf(stderr, "%s\n%s\nin\n%s\n", wanted ? "Expected" : "Did not expect", part,
            or_none(text));
    _fail(file, line);
}
