/*
 * What every unit test uses: a runner, tables, seeded randomness and a scratch directory.
 *
 * Random tests do the same on every run. NMT_TEST_SEED=N gives them other inputs, and
 * NMT_TEST_EFFORT=N runs N times as many rounds. A failure names its row, or its round and seed.
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>
#include <glib.h>

#include "base/arithmetic.h"

#define PAGES(count) ((uint64_t)(count)*NMT_PAGE_SIZE)

typedef void test_function(void);
int unit_run(const char *names, test_function *const *tests);
#define RUN_TESTS(...) unit_run(#__VA_ARGS__, (test_function *const[]){__VA_ARGS__, NULL})

void unit_note_row(size_t row);
#define FOR_EACH(row, table)                                                                       \
    for (const __typeof__(*(table)) *(row) = (table);                                              \
         unit_note_row((row) - (table)), (row) < (table) + G_N_ELEMENTS(table); (row)++)

/* A round that hangs ends the program. */
bool unit_start_round(uint64_t round, uint64_t count);
#define FOR_ROUNDS(count) for (uint64_t round_ = 0; unit_start_round(round_, count); round_++)

uint64_t random_word(void);
uint64_t random_below(uint64_t limit);
#define RANDOM_ELEMENT(table) ((table)[random_below(G_N_ELEMENTS(table))])

/* A number near a limit of some integer type, where checks tend to be wrong. */
uint64_t random_extreme(void);

/* One small corruption in place. */
void mutate_bytes(uint8_t *bytes, size_t size);
/* A copy with a few of those, and perhaps with a stretch cut out or repeated. */
GByteArray *mutated_copy(const void *bytes, size_t size);

/* These results last until the test ends. */
char *freed_later(char *text);
const char *formatted(const char *format, ...) G_GNUC_PRINTF(1, 2);
const char *scratch_path(const char *name);
const char *scratch_file(const char *name, const char *contents);
const char *file_contents(const char *path, size_t *size);

struct command_result {
    bool succeeded;
    const char *output;
    const char *errors;
};

struct command_result run_command(const char *command_line);
/* The output of a command that must succeed. */
const char *output_of(const char *command_line);

void unit_check_text(const char *text, const char *part, bool wanted, const char *file, int line);
#define assert_contains(text, part) unit_check_text(text, part, true, __FILE__, __LINE__)
#define assert_lacks(text, part) unit_check_text(text, part, false, __FILE__, __LINE__)

/* NULL as a text that can be compared. */
static inline const char *or_none(const char *text)
{
    return text ? text : "(none)";
}
